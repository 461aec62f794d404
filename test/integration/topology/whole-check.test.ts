import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readConfig } from '../../../libs/config/read-file.ts';
import { Connections } from '../../../libs/control/connections.ts';
import { tableFrom } from '../../../libs/setup/foreseen-tables.ts';
import { MariaDbServer, UNSYNCED } from '../../servers/mariadb.ts';
import { administer, uniqueName } from '../../support/database.ts';
import { IS_FULL_RUN } from '../../support/extent.ts';
import { Network } from '../../support/network.ts';

const ITEMS = "CREATE TABLE items (id int PRIMARY KEY, n int, secret text); INSERT INTO items VALUES (1, 1, 's')";

/** Whatever setup could leave in each database. */
const traces = (network: Network) =>
  network.rows(`SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
    UNION ALL SELECT pubname FROM pg_publication
    UNION ALL SELECT nspname FROM pg_namespace WHERE nspname = 'asn'
    UNION ALL SELECT tgname FROM pg_trigger
    UNION ALL SELECT concat_ws(' ', relname, relnatts, relreplident) FROM pg_class WHERE relnamespace = 'public'::regnamespace`);

const faultsOf = ({ stderr }: { stderr: string }) => stderr.slice(stderr.indexOf('Nothing was changed'));

test("a script's cascade is checked against the tables that it will create", async () => {
  const network = await Network.create('embedded', ['pg', 'pg', 'pg']);
  const { flow, nodes } = network;
  await nodes.a.query(ITEMS);
  await nodes.c.query('CREATE TABLE narrow (id int PRIMARY KEY)');
  flow.configure({});
  const before = await traces(network);
  const run = (downstream: string, ...flags: string[]) => {
    writeFileSync(
      join(flow.folder, 's.in'),
      `SET SERVER CAPTURE TO DB A; SET SERVER TARGET TO DB B; CREATE REPLQMAP ab;
      CREATE QSUB USING REPLQMAP ab (ITEMS TARGET NAME MIDDLE TRGCOLS EXCLUDE (SECRET) EXPRESSION (":N * 2" TARGET TWICE));
      SET SERVER CAPTURE TO DB B; SET SERVER TARGET TO DB C; CREATE REPLQMAP bc;
      CREATE QSUB USING REPLQMAP bc ${downstream};`,
    );
    return flow.cli('asnclp', 's.in', ...flags);
  };

  const faulty = `(SUBNAME S1 MIDDLE TARGET NAME T1 TRGCOLS INCLUDE (ID, SECRET)),
    (SUBNAME S2 MIDDLE SEARCH CONDITION ":THRICE > 1" TARGET NAME T2),
    (SUBNAME S3 MIDDLE TARGET NAME T3 KEYS (NOPE)), (SUBNAME S4 MIDDLE TARGET NAME NARROW)`;
  const refused = await run(faulty);
  expect(refused.code).toBe(1);
  for (const fault of [/bc\/S1: .*SECRET/, /bc\/S2: .*THRICE/, /bc\/S3: .*NOPE/, /narrow lacks the column twice/])
    expect(faultsOf(refused)).toMatch(fault);
  expect(faultsOf(await run(faulty, '--dry-run'))).toBe(faultsOf(refused));
  const sound = '(MIDDLE SEARCH CONDITION ":TWICE > 1" START AUTOMATICALLY NO)';
  expect((await run(sound, '--dry-run')).stdout).toMatch(/b: Create public.middle.*c: Create public.middle/s);
  expect(await traces(network)).toEqual(before);

  expect(await run(sound)).toMatchObject({ code: 0 });
  expect(await nodes.c.column('SELECT subname || state FROM asn.ibmqrep_targets')).toEqual(['public.middleI']);
});

test('two-way groups and peers are refused whole for what their second node lacks', async () => {
  const network = await Network.create('embedded', ['pg', 'pg']);
  const { flow, nodes } = network;
  await nodes.a.query(ITEMS);
  const role = uniqueName('role');
  await administer(nodes.b.server, `CREATE ROLE ${role} LOGIN PASSWORD 'p'`);
  const databases = flow.settings.databases;
  const limited = { ...databases, b: Object.assign(new URL(databases.b), { username: role, password: 'p' }).href };
  await nodes.b.query('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
  const before = await traces(network);
  const groups = {
    bidirectional: { g: { nodes: ['a', 'b'], winner: 'a', subscriptions: [{ table: 'items' }] } },
    peers: { g: { nodes: { a: 1, b: 2 }, subscriptions: [{ table: 'items' }] } },
  };
  for (const [kind, group] of Object.entries(groups)) {
    flow.configure({ databases: limited, [kind]: group });
    const refused = await flow.cli('setup');
    expect(refused.code).toBe(1);
    expect(faultsOf(refused)).toMatch(/b: The role .* may not read the log/);
    expect(faultsOf(refused)).toMatch(/b: The role .* may not create tables in the schema "public"/);
    expect(faultsOf(refused)).not.toMatch(/No table matches|lacks/);
    expect(faultsOf(await flow.cli('setup', '--dry-run'))).toBe(faultsOf(refused));
  }
  expect(await traces(network)).toEqual(before);

  // Each node is both a source and a target, and yet the SQL makes each thing once.
  flow.configure({ peers: groups.peers });
  await nodes.b.query(ITEMS);
  const steps = (await flow.ok('setup', '--print-sql')).split(/^(?=-- [ab]:)/m);
  for (const [name, node] of Object.entries(nodes))
    await node.tool('psql', ['-v', 'ON_ERROR_STOP=1'], steps.filter((sql) => sql.startsWith(`-- ${name}:`)).join(''));
  await flow.ok('setup');
  await network.expectEverywhere('SELECT count(*) FROM pg_replication_slots WHERE database = current_database()', [
    '1',
  ]);
});

test.runIf(IS_FULL_RUN)('a table is foreseen as another engine comes to describe it', async () => {
  const server = await MariaDbServer.start(UNSYNCED);
  onTestFinished(() => server.stop());
  const network = await Network.create('embedded', ['pg', server.port, 'pg']);
  const { flow, nodes } = network;
  await nodes.a.query(`CREATE TABLE kinds (id int PRIMARY KEY, flag boolean, u uuid, j jsonb, at timestamptz, d date,
    amount numeric, price numeric(8, 2), code char(3), bytes bytea, ratio real, list int[])`);
  flow.configure({
    queueMaps: network.maps({ ab: [{ table: 'kinds' }], bc: [{ table: 'kinds', where: "flag = 1 AND u LIKE 'a%'" }] }),
  });
  await flow.ok('setup');
  await Connections.use(readConfig(join(flow.folder, 'qrelay.yaml')), async (connections) => {
    const [a, b] = [(await connections.control('a')).session, (await connections.control('b')).session];
    const name = { schema: b.dialect.defaultSchema, name: 'kinds' };
    const [[source], [made]] = [await a.describe([{ ...name, schema: 'public' }]), await b.describe([name])];
    const shapeOf = ({ columns }) => columns.map(({ name, kind, padded }) => [name, kind, padded ?? false]);
    expect(shapeOf(tableFrom(await a.source.blueprint(source), name, b.dialect))).toEqual(shapeOf(made));
  });
});
