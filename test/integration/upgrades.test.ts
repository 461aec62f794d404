import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { Control } from '../../libs/control/control.ts';
import { readInstallation } from '../../libs/control/installations.ts';
import { MIGRATIONS, planMigration } from '../../libs/control/migrate.ts';
import { readSendQueues } from '../../libs/control/send-queues.ts';
import { connect } from '../../libs/engines/registry.ts';
import { QUORUM_QUEUE } from '../../libs/transport/rabbitmq.ts';
import { FORMAT_VERSION } from '../../libs/wire/envelope.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { CONFIG, FIXTURES, QUEUE, TABLES } from '../upgrades/fixtures.ts';

const LAYOUT = `SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable) FROM information_schema.columns WHERE table_schema = $1 ORDER BY 1`;

test("this build's formats have a fixture (if not: npx tsx test/upgrades/record.ts)", () => {
  expect(readdirSync(FIXTURES)).toContain(`messages-${FORMAT_VERSION}-tables-${MIGRATIONS.length}`);
});

test.for(readdirSync(FIXTURES))('the control tables and queued messages of %s open whole', async (version) => {
  const flow = await Flow.create('broker');
  const read = (name: string) => readFileSync(join(FIXTURES, version, name), 'utf8');
  const { messages, rows } = JSON.parse(read('queue.json'));
  flow.configure(CONFIG);
  for (const side of ['source', 'target'] as const) {
    await flow[side].query(read(`${side}.sql`));
    const db = await connect(flow[side].url);
    for (const schema of ['asn', 'fresh']) await (await planMigration(new Control(db, schema), side))?.run();
    expect(await flow[side].column(LAYOUT, ['asn']), 'a change of layout needs a migration').toEqual(
      await flow[side].column(LAYOUT, ['fresh']),
    );
    if (side === 'source') {
      const control = new Control(db, 'asn');
      const [sent] = await readSendQueues(control, (await readInstallation(control, 'default')).id);
      expect(sent.subscriptions.map(({ source }) => source.name)).toEqual(TABLES.toSorted());
    }
    await db.close();
  }

  await flow.withChannel(async (channel) => {
    await channel.assertQueue(QUEUE, QUORUM_QUEUE);
    await channel.purgeQueue(QUEUE);
    for (const body of messages) channel.sendToQueue(QUEUE, Buffer.from(body, 'base64'));
    await channel.waitForConfirms();
  });
  flow.spawn('apply', { SOURCE_URL: undefined });
  const applied = async () =>
    Object.fromEntries(await Promise.all(TABLES.map(async (table) => [table, await flow.target.rows(table)])));
  await until(async () => isDeepStrictEqual(await applied(), rows));
  expect(await flow.json('exceptions', 'list')).toMatchObject([
    { reason: 'NOTFOUND', status: 'open', before: { id: '3' } },
  ]);
});
