import { join } from 'node:path';
import fc from 'fast-check';
import sql from 'sql-template-tag';
import { expect, test } from 'vitest';
import { readConfig } from '../../libs/config/read-file.ts';
import { Connections } from '../../libs/control/connections.ts';
import { planMigration } from '../../libs/control/migrate.ts';
import { ConnectionPool } from '../../libs/operations/connection-pool.ts';
import { readEvents } from '../../libs/operations/event-log.ts';
import { Flow } from '../support/flow.ts';

const configOf = (flow: Flow) => readConfig(join(flow.folder, 'qrelay.yaml'), flow.env);

test('pages of any size give each event once, newest first, though times tie and events arrive', async () => {
  const flow = await Flow.create('embedded');
  const sides = [
    { name: 'from', side: 'source', database: flow.source, table: 'asn.ibmqrep_captrace' },
    { name: 'to', side: 'target', database: flow.target, table: 'asn.ibmqrep_applytrace' },
  ] as const;
  const add = ({ database, table }, seconds: number[], texts: string[]) =>
    database.query(
      `INSERT INTO ${table} (trace_time, operation, description) SELECT to_timestamp(s), 'INFO', d FROM unnest($1::int[], $2::text[]) u (s, d)`,
      [seconds, texts],
    );
  await Connections.use(configOf(flow), async (connections) => {
    for (const { name, side } of sides) await (await planMigration(await connections.control(name), side)).run();
    const times = fc.array(fc.nat(4), { maxLength: 8 }).map((seconds) => seconds.sort());
    const property = fc.asyncProperty(
      fc.tuple(times, times),
      fc.integer({ min: 1, max: 6 }),
      async (seconds, limit) => {
        const texts = sides.map(({ name }, i) => seconds[i].map((_, n) => `${name} ${n}`));
        for (const [i, side] of sides.entries()) {
          await side.database.query(`DELETE FROM ${side.table}`);
          await add(side, seconds[i], texts[i]);
        }
        const seen = [];
        for (let cursor: string; cursor !== null; ) {
          const page = await readEvents(connections, 'info', { limit, cursor });
          seen.push(...page.items);
          cursor = page.next;
          for (const side of sides) await add(side, [9], ['later']);
        }
        expect(seen.map(({ text }) => text).sort()).toEqual(texts.flat());
        expect(seen.map(({ time }) => time)).toEqual(
          seen
            .map(({ time }) => time)
            .sort()
            .reverse(),
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });
});

test('readers that hang are given up, and leave room for the next', async () => {
  const pool = new ConnectionPool(configOf(await Flow.create('embedded')), 0.5);
  const hang = () =>
    pool
      .use(async (connections) => (await connections.control('to')).session.query(sql`SELECT pg_sleep(600)`))
      .catch((error) => error.message);
  const hung = Array.from({ length: 8 }, hang);
  expect(await pool.use(async () => 'answered')).toBe('answered');
  expect(await Promise.all(hung)).toEqual(Array(8).fill(expect.stringContaining('No answer came')));
});
