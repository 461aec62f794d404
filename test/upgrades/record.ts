// Records what this build stores, as the fixture of its format version: tsx test/upgrades/record.ts
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'amqplib';
import { stringify } from 'yaml';
import { MIGRATIONS } from '../../libs/control/migrate.ts';
import { FORMAT_VERSION } from '../../libs/wire/envelope.ts';
import { PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';
import { TestDatabase } from '../support/database.ts';
import { Qrelay, until } from '../support/qrelay.ts';
import { CONFIG, FIXTURES, QUEUE, TABLES } from './fixtures.ts';

const [server, broker] = await Promise.all([PostgresServer.start(), RabbitServer.start()]);
const [source, target] = [await TestDatabase.create(server.address), await TestDatabase.create(server.address)];
const cwd = mkdtempSync(join(tmpdir(), 'qrelay-record-'));
writeFileSync(join(cwd, 'qrelay.yaml'), stringify(CONFIG));
const qrelay = (...args: string[]) =>
  new Qrelay(args, { cwd, env: { SOURCE_URL: source.url, TARGET_URL: target.url, BROKER_URL: broker.url } });

await source.query(`CREATE TABLE orders (id int PRIMARY KEY, total numeric, note text, at timestamptz, photo bytea);
  CREATE TABLE visits (page text); CREATE TABLE paused (id int PRIMARY KEY);
  INSERT INTO orders (id) VALUES (1), (2), (3); INSERT INTO visits VALUES ('gone')`);
await qrelay('setup').exited;
const [capture, apply] = [qrelay('capture'), qrelay('apply')];
await qrelay('wait').exited;

// An open exception and a spill for the control tables, then one of each kind of record for the queue.
await target.query('DELETE FROM orders WHERE id = 3');
await qrelay('stop', 'paused').exited;
await source.each('INSERT INTO paused VALUES (1)', 'DELETE FROM orders WHERE id = 3');
await until(() => target.value('SELECT 1 FROM asn.ibmqrep_exceptions'));
await apply.kill();
await source.each(
  "INSERT INTO orders VALUES (4, 1.50, 'é 😀', '2024-05-06 07:08:09.000001+00', '\\x00ff'); UPDATE orders SET id = 5 WHERE id = 1",
  "TRUNCATE visits; INSERT INTO visits SELECT 'page ' || g % 3 FROM generate_series(1, 150) g",
  "ALTER TABLE orders ADD state text DEFAULT 'new'; DELETE FROM orders WHERE id = 2",
  "INSERT INTO asn.ibmqrep_signal (signal_subtype, signal_input_in) VALUES ('CAPSTART', 'public.paused')",
);
await until(() =>
  source.value('SELECT 1 FROM asn.ibmqrep_signal, asn.ibmqrep_sendqueues WHERE confirmed_lsn >= signal_lsn'),
);
await capture.kill();

const channel = await (await connect(broker.url)).createChannel();
const messages = [];
for (let one = await channel.get(QUEUE); one; one = await channel.get(QUEUE))
  messages.push(one.content.toString('base64'));
const rows = Object.fromEntries(await Promise.all(TABLES.map(async (table) => [table, await source.rows(table)])));
const folder = join(FIXTURES, `messages-${FORMAT_VERSION}-tables-${MIGRATIONS.length}`);
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, 'queue.json'), JSON.stringify({ messages, rows }));
for (const [name, database] of Object.entries({ source, target })) {
  const dump = await database.tool('pg_dump', ['--no-owner', '--no-publications', '--inserts']);
  writeFileSync(join(folder, `${name}.sql`), dump.replace(/^(--|\\|SET |SELECT pg_catalog.set_config).*\n|^\n/gm, ''));
}
process.exit(0);
