import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { MariaDbServer, UNSYNCED } from '../servers/mariadb.ts';
import { takeMessages } from '../support/consumers.ts';
import { administer, uniqueName } from '../support/database.ts';
import { examplesOf } from '../support/docs.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { MariaDatabase } from '../support/maria-database.ts';
import { until } from '../support/qrelay.ts';

const SHOP = `CREATE TABLE orders (id int PRIMARY KEY, n int); INSERT INTO orders VALUES (1, 0);
  CREATE TABLE parts (id int PRIMARY KEY); INSERT INTO parts VALUES (1);
  CREATE TABLE notes (id int PRIMARY KEY)`;
const SERVERS = 'SET SERVER CAPTURE TO DB SHOP; SET SERVER TARGET TO DB ODS;';
const DATABASES = { shop: '${SOURCE_URL}', ods: '${TARGET_URL}' };

function saved(flow: Flow, script: string): string {
  writeFileSync(join(flow.folder, 'script.in'), script);
  return 'script.in';
}
const run = (flow: Flow, script: string, ...flags: string[]) => flow.ok('asnclp', saved(flow, script), ...flags);
const targets = (flow: Flow, column: string) =>
  flow.target.column(`SELECT source_name || ' ' || ${column} FROM asn.ibmqrep_targets ORDER BY 1`);
const hasControlTables = async (flow: Flow) =>
  Promise.all(
    [flow.source, flow.target].map(async (side) => (await side.value("SELECT to_regnamespace('asn')::text")) === 'asn'),
  );
const slots = (flow: Flow) =>
  flow.source.column('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()');

test("the manual's script replicates and publishes, later scripts change that, and the export changes nothing", async () => {
  const flow = await Flow.create('broker', SHOP);
  flow.configure({ databases: DATABASES });
  const script = examplesOf('asnclp.md', 'asnclp')[0].replaceAll('"SHOP.', `"${flow.map}.`);

  const faulty = await flow.cli(
    'asnclp',
    saved(flow, `${script}CREATE QSUB USING REPLQMAP SHOP_TO_ODS (PUBLIC.ODRERS);`),
  );
  expect([faulty.code, faulty.stderr]).toEqual([
    2,
    expect.stringMatching(/^script.in:16:41: No table matches "PUBLIC.ODRERS"/),
  ]);
  expect(await run(flow, script, '--dry-run')).toMatch(/Create ods.orders .*nothing was changed/s);
  expect(await hasControlTables(flow)).toEqual([false, false]);
  await run(flow, script);
  expect(await run(flow, script.replace(/START.*/, ''))).toBe('Nothing to do.\n');

  flow.spawn('capture', { TARGET_URL: undefined });
  flow.spawn('apply', { SOURCE_URL: undefined });
  flow.spawn('jobs');
  await flow.source.each(
    'UPDATE orders SET n = 7',
    'CREATE TABLE partners (id int PRIMARY KEY)',
    'INSERT INTO partners VALUES (3)',
  );
  await flow.expectSame('parts', 'partners');
  expect(await flow.target.rows('ods.orders')).toEqual(['(1,7)']);
  expect(await targets(flow, 'defined_by || conflict_action')).toEqual([
    'orders asnclpF',
    'partners asnclpI',
    'parts asnclpI',
  ]);
  expect((await takeMessages(flow, `${flow.map}.EVENTQ`)).map(({ text }) => text).join()).toMatch(
    /<beforeVal>0<\/beforeVal><afterVal>7</,
  );

  await run(
    flow,
    `${SERVERS} alter qsub parts0001 replqmap shop_to_ods using options error action d;
    alter replqmap shop_to_ods using num apply agents 3; stop qsub for subname like "ORD%"; stop xml pub pubname orders0001;
    create qsub using replqmap shop_to_ods (notes has load phase e); start qsub subname notes0001;`,
  );
  expect(await targets(flow, 'state || error_action')).toEqual(['notes EQ', 'orders IQ', 'partners AQ', 'parts AD']);
  expect(await flow.target.value('SELECT num_apply_agents FROM asn.ibmqrep_recvqueues')).toBe('3');
  expect(await flow.source.column('SELECT state FROM asn.ibmqrep_sendqueues ORDER BY pubqmapname')).toEqual(['I', 'A']);
  await flow.source.each('UPDATE orders SET n = 8', 'INSERT INTO notes VALUES (5)');
  await run(flow, 'start qsub subname public.orders; start pub pubname orders0001; load done qsub subname notes0001');
  await flow.expectSame('notes');
  expect(await flow.target.rows('ods.orders')).toEqual(['(1,8)']);
  expect(await flow.ok('diff')).toContain('the same');

  const drop = saved(flow, 'DROP QSUB (SUBNAME NOTES0001 USING REPLQMAP SHOP_TO_ODS);');
  expect((await flow.cli('asnclp', drop)).stderr).toContain('Add --yes');
  expect(await targets(flow, 'state')).toContain('notes A');
  await flow.ok('asnclp', drop, '--yes');
  expect(await targets(flow, 'state')).toEqual(['orders A', 'partners A', 'parts A']);

  const exported = await flow.ok('export');
  expect(parse(exported).queueMaps.SHOP_TO_ODS).toMatchObject({ source: 'shop', target: 'ods', agents: 3 });
  writeFileSync(join(flow.folder, 'qrelay.yaml'), exported);
  expect(await flow.cli('setup', '--prune')).toMatchObject({
    stdout: 'Nothing to do.\n',
    stderr: expect.stringContaining('qrelay adopt'),
  });
  await flow.ok('adopt');
  expect(await targets(flow, 'defined_by')).toEqual(['orders file', 'partners file', 'parts file']);
  const { stdout, stderr } = await flow.cli('setup', '--prune');
  expect([stdout, stderr]).toEqual(['Nothing to do.\n', '']);
});

test("a script and the file each leave the other's definitions alone, and a script's login is used and not kept", async () => {
  const flow = await Flow.create('embedded', SHOP);
  const role = uniqueName('role');
  await administer(flow.target.server, `CREATE ROLE ${role} LOGIN SUPERUSER PASSWORD 'p@ss/w#rd'`);
  const configure = (table: string) =>
    flow.configure({
      databases: { ...DATABASES, idle: '${IDLE_URL}' },
      queueMaps: { filed: { source: 'shop', target: 'ods', subscriptions: [{ table }] } },
    });
  configure('orders');
  await flow.ok('setup');
  const login = (id: string) =>
    `SET SERVER CAPTURE TO DB SHOP; SET SERVER TARGET TO DB ODS ID ${id} PASSWORD "p@ss/w#rd";`;
  const script = `CREATE QSUB USING REPLQMAP FILED (PARTS); CREATE REPLQMAP scripted; CREATE QSUB USING REPLQMAP scripted (NOTES);`;
  const refused = await flow.cli('asnclp', saved(flow, login('no_such_role') + script));
  expect([refused.code, refused.output]).toEqual([1, expect.stringMatching(/ods: Cannot connect.*"\*\*\*"/)]);
  const { code, output } = await flow.cli('asnclp', saved(flow, login(role.toUpperCase()) + script));
  expect(code, output).toBe(0);
  expect(await flow.target.value("SELECT tableowner FROM pg_tables WHERE tablename = 'parts'")).toBe(role);
  const dumps = await Promise.all(
    [flow.source, flow.target].map((side) => side.tool('pg_dump', ['--data-only', '--schema=asn'])),
  );
  expect(dumps[0]).toContain('scripted');
  expect([output, refused.output, ...dumps].join()).not.toMatch(new RegExp(`p@ss|p%40ss|${role}|no_such_role`, 'i'));

  const foreign = await flow.cli('asnclp', saved(flow, 'DROP QSUB (SUBNAME ORDERS0001 USING REPLQMAP filed)'), '--yes');
  expect(foreign.stderr).toMatch(/^script.in:1:11: public.orders is defined by the configuration file/);
  expect(await flow.ok('setup', '--prune')).toBe('Nothing to do.\n');
  expect(await targets(flow, 'defined_by')).toEqual(['notes asnclp', 'orders file', 'parts asnclp']);
  writeFileSync(join(flow.folder, 'exported.yaml'), await flow.ok('export'));
  expect(await flow.ok('setup', '--prune', '-c', 'exported.yaml')).toBe('Nothing to do.\n');

  await flow.start();
  await flow.source.each('INSERT INTO notes VALUES (1)', 'INSERT INTO parts VALUES (2)');
  await flow.expectSame();
  await flow.stopServices();
  await run(flow, 'DROP QSUB ALL; DROP REPLQMAP scripted;', '--yes');
  expect(await targets(flow, 'defined_by')).toEqual(['orders file']);
  expect(await flow.source.column('SELECT pubqmapname FROM asn.ibmqrep_sendqueues')).toEqual(['filed']);
});

test('filters, mappings, target types and names take effect', async () => {
  const flow = await Flow.create(
    'broker',
    `${SHOP}; ALTER TABLE orders ADD secret text; INSERT INTO orders VALUES (200, 1, 's')`,
  );
  await flow.target.query(`CREATE SCHEMA log; CREATE TABLE log.calls (at serial, call text);
    CREATE PROCEDURE log.take(INOUT op int, sent text, lsn bytea, at timestamp, xid int, id int, n int) LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO log.calls (call) VALUES (format('%s %s %s %s', op, xid, id, n)); op := 0; END $$`);
  flow.configure({ databases: DATABASES });
  await run(
    flow,
    `${SERVERS} CREATE REPLQMAP m USING SENDQ "${flow.queue}";
    CREATE QSUB USING REPLQMAP m
      (SUBNAME SMALL ORDERS OPTIONS SEARCH CONDITION "WHERE :ID < 100" SUPPRESS DELETES Y
        TARGET NAME SMALL TRGCOLS EXCLUDE (SECRET) EXPRESSION (":N * 2" TARGET TWICE) KEYS (ID)),
      (SUBNAME HISTORY ORDERS OPTIONS CHANGE CONDITION "$OPERATION IN 'D'" TARGET NAME HISTORY TYPE CCD CONDENSED OFF COMPLETE OFF),
      (SUBNAME CALLED ORDERS HAS LOAD PHASE N TARGET NAME LOG.TAKE TYPE STOREDPROC TRGCOLS INCLUDE (ID, N)),
      (SRC NAME LIKE "%TS"), (SRC NAME LIKE "%S" TARGET TABLE OWNER REST);
    DROP QSUB (SUBNAME PUBLIC.ORDERS USING REPLQMAP m);
    CREATE PUBQMAP p USING SENDQ "${flow.map}.events"; CREATE PUB USING PUBQMAP p (PUBNAME ORDER-FEED ORDERS SEARCH CONDITION ":ID = 2");`,
    '--yes',
  );
  await flow.start();
  await flow.source.each("INSERT INTO orders VALUES (2, 4, 's'), (300, 1, 's')", 'DELETE FROM orders WHERE id = 1');
  await flow.source.query(
    "INSERT INTO asn.ibmqrep_signal (signal_subtype, signal_input_in) VALUES ('CAPSTOP', 'small')",
  );
  await until(
    async () => (await flow.target.value("SELECT subname FROM asn.ibmqrep_targets WHERE state = 'I'")) === 'SMALL',
  );
  await run(flow, 'START QSUB SUBNAME small');
  await flow.wait();
  expect(await flow.target.tables()).toEqual([
    'log.calls',
    'public.history',
    'public.parts',
    'public.small',
    'rest.notes',
  ]);
  expect(await flow.target.column('SELECT call FROM log.calls ORDER BY at')).toEqual([
    '16  2 4',
    '16  300 1',
    '64 1  ',
  ]);
  expect(await flow.target.rows('small')).toEqual(['(1,0,0)', '(2,4,8)']);
  expect(await flow.target.column('SELECT id || ibmsnap_operation FROM history')).toEqual(['1D']);
  const rows = (await takeMessages(flow, `${flow.map}.events`)).flatMap(
    ({ text }) => text.match(/<\w+Row subName="[^"]*"/g) ?? [],
  );
  expect(rows).toEqual(['<insertRow subName="ORDER-FEED"']);
  writeFileSync(join(flow.folder, 'qrelay.yaml'), await flow.ok('export'));
  await flow.ok('adopt');
  expect(await flow.ok('setup', '--prune')).toBe('Nothing to do.\n');
});

test.for(IS_FULL_RUN ? ['B', 'P'] : ['B'])(
  "the manual's group replicates both ways as SUBTYPE %s, until it is dropped",
  async (subtype) => {
    const flow = await Flow.create('embedded', SHOP);
    flow.configure({ databases: DATABASES });
    const script = examplesOf('asnclp.md', 'asnclp')[1];
    await run(flow, subtype === 'B' ? script : script.replace(/SUBTYPE B.*/s, 'SUBTYPE P;'));
    await flow.start();
    await Promise.all([
      flow.source.query('INSERT INTO parts VALUES (2)'),
      flow.target.query('INSERT INTO parts VALUES (3)'),
    ]);
    await flow.wait();
    for (const side of [flow.source, flow.target])
      expect(await side.column('SELECT id FROM parts ORDER BY 1')).toEqual(['1', '2', '3']);
    await flow.stopServices();
    await run(flow, 'STOP QSUB SUBNAME PARTS0001');
    for (const side of [flow.source, flow.target])
      expect(await side.value("SELECT state FROM asn.ibmqrep_targets WHERE source_name = 'parts'")).toBe('I');
    writeFileSync(join(flow.folder, 'exported.yaml'), await flow.ok('export'));
    expect(await flow.ok('setup', '--prune', '-c', 'exported.yaml')).toMatch(/^(Nothing to do.\n)+$/);
    await run(flow, 'SET SUBGROUP "stock"; DROP SUBGROUP;', '--yes');
    expect([await slots(flow), await targets(flow, 'state'), await flow.source.rows('parts')]).toEqual([
      [],
      [],
      ['(1)', '(2)', '(3)'],
    ]);
  },
);

test('a source keeps no log for what scripts have not begun or have dropped, and they leave nothing behind', async () => {
  const flow = await Flow.create('embedded', SHOP);
  flow.configure({ databases: DATABASES });
  await run(flow, `${SERVERS} CREATE REPLQMAP m;`);
  expect(await slots(flow)).toEqual([]);
  await run(flow, 'CREATE QSUB USING REPLQMAP m (ORDERS START AUTOMATICALLY NO);');
  expect([await slots(flow), await targets(flow, 'state')]).toEqual([[expect.any(String)], ['orders I']]);
  await run(flow, 'DROP QSUB ALL USING REPLQMAP m; DROP REPLQMAP m;', '--yes');
  expect([await slots(flow), await targets(flow, 'state')]).toEqual([[], []]);

  const again = `${SERVERS} CREATE REPLQMAP m; CREATE QSUB USING REPLQMAP m (SRC ALL);`;
  for (const remove of [
    () => run(flow, `${SERVERS} DROP CONTROL TABLES ON CAPTURE SERVER; DROP CONTROL TABLES ON APPLY SERVER;`, '--yes'),
    () => flow.ok('teardown', '--yes'),
  ]) {
    await run(flow, again);
    await remove();
    expect([await slots(flow), await hasControlTables(flow)]).toEqual([[], [false, false]]);
  }
});

test("signals work as IBM's users write them", async () => {
  const flow = await Flow.create('broker', SHOP);
  const publications = { events: { source: 'from', queue: `${flow.map}.events`, tables: [{ table: 'parts' }] } };
  flow.subscribe([{ table: 'orders', load: 'external' }], {}, { publications });
  await flow.ok('setup');
  const capture = flow.spawn('capture');
  flow.spawn('apply');
  const [example] = examplesOf('coming-from-ibm.md', 'sql');
  const signal = (subtype: string, input: string) =>
    example.replace("'CAPSTOP', 'ORDERS0001'", `'${subtype}', '${input}'`);
  const reaches = (state: string) => until(async () => (await targets(flow, 'state'))[0] === `orders ${state}`);
  const publishing = (state: string) =>
    until(
      async () =>
        (await flow.source.value("SELECT state FROM asn.ibmqrep_sendqueues WHERE pubqmapname = 'events'")) === state,
    );

  await flow.target.query('INSERT INTO orders VALUES (1, 0)');
  await flow.source.query(signal('LOADDONE', 'PUBLIC.ORDERS'));
  await reaches('A');
  await flow.source.query(example + signal('CAPSTOP', 'PARTS0001'));
  await Promise.all([reaches('I'), publishing('I')]);
  await flow.source.each(
    "INSERT INTO ASN.IBMQREP_SIGNAL VALUES (CURRENT_TIMESTAMP, 'cmd', 'capstart', 'Orders0001  ', 'p', NULL)",
    signal('CAPSTART', 'EVENTS'),
    signal('CAPSTART', 'NOTES0001'),
    signal('REINIT_SUB', 'ORDERS0001'),
  );
  await Promise.all([reaches('A'), publishing('A')]);

  // With capture held up, the rows and the STOP are both waiting when it goes on.
  capture.child.kill('SIGSTOP');
  await flow.source.query(`INSERT INTO orders SELECT i, i FROM generate_series(2, 50000) i; ${signal('STOP', '')}`);
  capture.child.kill('SIGCONT');
  expect(await capture.exited).toBe(0);
  await until(async () => (await flow.target.value('SELECT count(*) FROM orders')) === '50000');
  expect((await flow.source.column('SELECT signal_state FROM asn.ibmqrep_signal ORDER BY signal_id')).join('')).toBe(
    'CCCCCFFC',
  );
});

test.runIf(IS_FULL_RUN)('a script, a signal and the export work with MariaDB on both sides', async () => {
  const server = await MariaDbServer.start(UNSYNCED);
  onTestFinished(() => server.stop());
  const flow = Flow.between(
    'embedded',
    await MariaDatabase.create(server.port),
    await MariaDatabase.create(server.port),
  );
  flow.configure({ databases: DATABASES });
  await flow.source.query('CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)');
  await run(flow, `${SERVERS} CREATE REPLQMAP m; CREATE QSUB USING REPLQMAP m (ORDERS);`);
  const [service] = await flow.start();
  await flow.source.query('INSERT INTO orders VALUES (2)');
  const [example] = examplesOf('coming-from-ibm.md', 'sql');
  await flow.source.query(example.replace('ASN.IBMQREP_SIGNAL', 'asn.ibmqrep_signal').replace('CAPSTOP', 'STOP'));
  expect(await service.exited).toBe(0);
  expect(await flow.target.value('SELECT count(*) FROM orders')).toBe('2');
  writeFileSync(join(flow.folder, 'qrelay.yaml'), await flow.ok('export'));
  await flow.ok('adopt');
  expect(await flow.ok('setup', '--prune')).toBe('Nothing to do.\n');
});
