import { expect, test } from 'vitest';
import { uniqueName } from '../support/database.ts';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

const SHOP = `CREATE TABLE orders (id int PRIMARY KEY, total numeric(8, 2)); INSERT INTO orders VALUES (1, 9.99);
              CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('/')`;

const traces = async ({ source, target }: Flow) => ({
  slots: await source.column('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()'),
  publications: await source.column('SELECT pubname FROM pg_publication'),
  identities: await source.column("SELECT relname FROM pg_class WHERE relreplident = 'f'"),
  schemas: [
    ...(await source.column("SELECT 1 FROM pg_namespace WHERE nspname = 'asn'")),
    ...(await target.column("SELECT 1 FROM pg_namespace WHERE nspname = 'asn'")),
  ],
});
const NO_TRACES = { slots: [], publications: [], identities: [], schemas: [] };

test.for(firstOf(1, ['broker', 'embedded'] as const))(
  'setup is idempotent, a dry run changes nothing, and teardown leaves only the rows: %s',
  async (mode) => {
    const flow = await Flow.create(mode, SHOP);
    expect(await flow.ok('setup', '--dry-run')).toContain('Create public.orders');
    expect(await traces(flow)).toEqual(NO_TRACES);
    await Promise.all([flow.ok('setup'), flow.ok('setup')]);
    expect(await flow.ok('setup')).toBe('Nothing to do.\n');
    await flow.start();
    expect(await flow.cli('teardown', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('still running'),
    });
    await flow.stopServices();
    await until(async () => (await flow.cli('teardown', '--dry-run')).code === 0);
    expect(await flow.cli('teardown')).toMatchObject({ code: 2 });
    expect((await traces(flow)).identities).toEqual(['clicks']);

    await flow.ok('teardown', '--yes');
    expect(await traces(flow)).toEqual(NO_TRACES);
    expect(await flow.target.rows('orders')).toEqual(['(1,9.99)']);
    expect(await flow.ok('teardown', '--yes')).toBe('Nothing to do.\n');
  },
);

test('every fault is reported at once with its fix, and nothing is changed', async () => {
  const flow = await Flow.create(
    'embedded',
    `${SHOP}; CREATE UNLOGGED TABLE cache (id int); CREATE TABLE items (id int PRIMARY KEY, name text)`,
  );
  await flow.target.query(`CREATE TABLE orders (id int PRIMARY KEY, total numeric(8, 1)); CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('mine');
                           CREATE TABLE items (id int, extra int NOT NULL)`);
  flow.subscribe([{ table: 'cache' }, { table: 'absent' }, { table: '*' }]);
  const { code, stderr } = await flow.cli('setup');
  expect(code).toBe(1);
  for (const fault of [
    /No table matches "absent"/,
    /cache is unlogged.*\n.*SET LOGGED/,
    /total \(numeric\(8,1\)\) would change values/,
    /clicks already holds rows.*\n.*--replace-rows/,
    /lacks the column name/,
    /extra is NOT NULL/,
    /primary key on \(id\)/,
  ]) {
    expect(stderr).toMatch(fault);
  }
  expect(await traces(flow)).toEqual(NO_TRACES);
  expect(await flow.target.rows('clicks')).toEqual(['(mine)']);
});

test('rows at the target are replaced only on request, even if they arrive after setup', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.target.query("CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('old')");
  flow.subscribe([{ table: 'clicks' }]);
  await flow.ok('setup', '--replace-rows');
  flow.subscribe([{ table: '*' }]);
  await flow.ok('setup');
  await flow.target.query('INSERT INTO orders VALUES (7, 7)');
  flow.spawn('run');
  expect(await flow.cli('wait')).toMatchObject({ code: 1, stderr: expect.stringContaining('already holds rows') });
  expect(await flow.target.rows('orders')).toEqual(['(7,7.00)']);
  await flow.ok('refresh', 'orders', '--yes');
  await flow.expectSame();
});

test('a table is added to and removed from a running map while it is written', async () => {
  const flow = await Flow.create('broker', SHOP);
  flow.subscribe([{ table: 'orders' }]);
  await flow.start();
  const open = await flow.source.session();
  await open.query("BEGIN; INSERT INTO clicks VALUES ('in flight')");
  flow.subscribe([{ table: 'orders' }, { table: 'CLICKS', target: 'Web.*' }]);
  const setup = flow.spawn('setup');
  await until(() => setup.stdout.includes('before images'));
  // Setup is waiting for its lock, and the application does not wait with it.
  await flow.source.query("SET LOCAL lock_timeout = '2s'; UPDATE clicks SET page = '/home' WHERE page = '/'");
  await open.query('COMMIT');
  open.release();
  expect(await setup.exited).toBe(0);
  await flow.source.query("INSERT INTO clicks VALUES ('after')");
  await flow.wait();
  const copied = ['("in flight")', '(/home)', '(after)'];
  expect(await flow.target.rows('web.clicks')).toEqual(copied);

  flow.subscribe([{ table: 'orders' }]);
  expect((await flow.cli('setup')).stderr).toContain('--prune');
  await flow.ok('stop', flow.map);
  await flow.source.query("INSERT INTO clicks VALUES ('queued')");
  await flow.ok('setup', '--prune');
  await flow.ok('start', flow.map);
  await flow.source.query('DELETE FROM clicks; UPDATE orders SET total = 1');
  await flow.expectSame('orders');
  expect(await flow.target.rows('web.clicks')).toEqual(copied);
  expect((await traces(flow)).identities).toEqual([]);
});

async function roles(flow: Flow) {
  const [owner, reader, writer] = ['owner', 'reader', 'writer'].map(uniqueName);
  await flow.source.query(
    `CREATE ROLE ${owner}; CREATE ROLE ${reader} LOGIN; ALTER TABLE orders OWNER TO ${owner}; ALTER TABLE clicks OWNER TO ${owner}`,
  );
  await flow.target.query(`CREATE ROLE ${writer} LOGIN`);
  flow.env.SOURCE_URL = flow.source.urlAs(reader);
  flow.env.TARGET_URL = flow.target.urlAs(writer);
  return { owner, reader, writer };
}

async function expectReplication(flow: Flow) {
  await flow.start();
  await flow.source.query(
    "UPDATE orders SET total = 2; UPDATE clicks SET page = 'x'; INSERT INTO orders VALUES (2, 1)",
  );
  await flow.expectSame();
  await flow.ok('status');
  await flow.stopServices();
  await until(async () => (await flow.cli('teardown', '--yes')).code === 0);
  expect((await traces(flow)).slots).toEqual([]);
}

test('the documented grants are enough for a role that sets everything up', async () => {
  const flow = await Flow.create('broker', SHOP);
  const { owner, reader, writer } = await roles(flow);
  const { stderr } = await flow.cli('setup');
  expect(stderr).toContain(`ALTER ROLE "${reader}" REPLICATION;`);
  expect(stderr).toContain(`GRANT "${owner}" TO "${reader}";`);
  await flow.source.query(
    `ALTER ROLE ${reader} REPLICATION; GRANT CREATE ON DATABASE ${flow.source.name} TO ${reader}; GRANT ${owner} TO ${reader}`,
  );
  await flow.target.query(
    `GRANT CREATE ON DATABASE ${flow.target.name} TO ${writer}; GRANT USAGE, CREATE ON SCHEMA public TO ${writer}`,
  );
  await expectReplication(flow);
});

test.for([true, false])(
  "the documented grants are enough with a DBA's publication and tables (named in the file: %s)",
  async (named, { skip }) => {
    const flow = await Flow.create('embedded', SHOP);
    if (Number(await flow.target.value('SHOW server_version_num')) < 150000) skip('GRANT SET needs PostgreSQL 15');
    const { reader, writer } = await roles(flow);
    await flow.source.query(`ALTER ROLE ${reader} REPLICATION; CREATE SCHEMA asn AUTHORIZATION ${reader}; GRANT SELECT ON orders, clicks TO ${reader};
                           ALTER TABLE clicks REPLICA IDENTITY FULL; CREATE PUBLICATION "DBA's" FOR ALL TABLES`);
    await flow.target.query(`CREATE SCHEMA asn AUTHORIZATION ${writer}; CREATE TABLE clicks (page text);
    CREATE TABLE orders (id int PRIMARY KEY REFERENCES orders, total numeric(8, 2)); GRANT SELECT, INSERT, UPDATE, DELETE ON orders, clicks TO ${writer}`);
    if (named)
      flow.subscribe(
        [{ table: '*' }],
        {},
        { databases: { from: { url: '${SOURCE_URL}', publication: "DBA's" }, to: '${TARGET_URL}' } },
      );
    const grant = `GRANT SET ON PARAMETER session_replication_role TO "${writer}";`;
    expect((await flow.cli('setup')).stderr).toContain(grant);
    await flow.target.query(grant);
    await expectReplication(flow);
    expect((await traces(flow)).publications).toEqual(["DBA's"]);
  },
);

test('the printed SQL does what setup would have', async () => {
  const flow = await Flow.create('embedded', SHOP);
  const script = await flow.ok('setup', '--print-sql');
  expect(await traces(flow)).toEqual(NO_TRACES);
  for (const [place, database] of Object.entries({ from: flow.source, to: flow.target })) {
    const own = script.split(/^(?=-- )/m).filter((step) => step.startsWith(`-- ${place}:`));
    await database.tool('psql', ['-v', 'ON_ERROR_STOP=1'], own.join(''));
  }
  await flow.start();
  await flow.expectSame();
  expect((await traces(flow)).slots).toHaveLength(1);
});

test("each side can be set up without the other's URL", async () => {
  const flow = await Flow.create('broker', SHOP);
  await flow.target.query(
    'CREATE TABLE copies (id int PRIMARY KEY, total numeric(8, 2)); INSERT INTO copies VALUES (1, 9.99)',
  );
  flow.subscribe([{ table: 'orders', target: 'copies', load: 'none' }]);
  const [sourceOnly, targetOnly] = [{ TARGET_URL: undefined }, { SOURCE_URL: undefined }];
  expect(await flow.spawn(['setup', '--side', 'source'], sourceOnly).result()).toMatchObject({ code: 0 });
  await flow.source.query('UPDATE orders SET total = 5');
  expect(await flow.spawn(['setup', '--side', 'target'], targetOnly).result()).toMatchObject({ code: 0 });
  flow.spawn('capture', sourceOnly);
  flow.spawn('apply', targetOnly);
  await flow.wait();
  expect(await flow.target.rows('copies')).toEqual(['(1,5.00)']);
  expect(await flow.spawn('apply', sourceOnly).result()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('TARGET_URL is not set'),
  });
});

test('a lost slot is reported and never made again in silence', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.ok('setup');
  await flow.source.query(
    'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()',
  );
  for (const command of ['setup', 'run', 'wait', 'status']) {
    expect(await flow.cli(command), command).toMatchObject({
      code: 1,
      output: expect.stringContaining('slot is gone'),
    });
  }
  await flow.ok('teardown', '--yes');
  await flow.ok('setup', '--replace-rows');
  await flow.start();
  await flow.expectSame();
});

test('a table that was dropped and made again is out of sync until it is refreshed', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.start();
  await flow.source.query(
    'DROP TABLE orders; CREATE TABLE orders (id int PRIMARY KEY, total numeric(8, 2)); INSERT INTO orders VALUES (5, 5)',
  );
  await flow.ok('setup');
  expect(await flow.cli('wait')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/public.orders is out of sync: the source table was dropped/),
  });
  await flow.ok('refresh', 'public.orders', '--yes');
  await flow.source.query('INSERT INTO orders VALUES (6, 6)');
  await flow.expectSame();
});

test('a database is not replicated onto itself', async () => {
  const flow = await Flow.create('embedded', SHOP);
  flow.env.TARGET_URL = flow.source.url;
  expect(await flow.cli('run', '--replace-rows')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('both a source and a target'),
  });
  flow.subscribe([{ table: 'public.*', target: 'copy.*' }]);
  await flow.start();
  await flow.source.query('INSERT INTO orders VALUES (2, 2)');
  await flow.wait();
  expect(await flow.source.rows('copy.orders')).toEqual(['(1,9.99)', '(2,2.00)']);
});

test('run sets up again if it loses a connection on the way', async () => {
  const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
  await flow.ok('setup');
  const blocker = await flow.source.session();
  await blocker.query('BEGIN; LOCK asn.ibmqrep_subs');
  const service = flow.spawn('run');
  await until(() =>
    flow.source.value(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND wait_event = 'relation'`),
  );
  await blocker.query('ROLLBACK');
  blocker.release();
  await flow.wait();
  expect(service.stderr).toContain('Setup was cut short');
  expect(await flow.target.rows('t')).toEqual(['(1)']);
});
