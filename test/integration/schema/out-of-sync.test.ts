import { expect, test } from 'vitest';
import { uniqueName } from '../../support/database.ts';
import { Flow } from '../../support/flow.ts';
import { until } from '../../support/qrelay.ts';
import { expectSameByName, mendAsTold } from './checks.ts';

const plain = (...names: string[]) =>
  names
    .map(
      (name) =>
        `CREATE TABLE ${name} (id int PRIMARY KEY, v text NOT NULL); INSERT INTO ${name} VALUES (1, '1'), (2, '2');`,
    )
    .join('');

const partitioned = (name: string) => `
  CREATE TABLE ${name} (id int PRIMARY KEY) PARTITION BY RANGE (id);
  CREATE TABLE ${name}_1 PARTITION OF ${name} FOR VALUES FROM (0) TO (10); INSERT INTO ${name} VALUES (1);`;

test('what cannot be followed is named, and the command that is printed mends it', async () => {
  const tables = plain('rewritten', 'converted', 'readded', 'rekeyed', 'shifted', 'remade', 'gone', 'fine');
  const flow = await Flow.create('embedded', tables + ['attached', 'detached', 'grown'].map(partitioned).join(''));
  await flow.target.query(plain('taken'));
  await flow.start();
  await flow.source.each(
    "ALTER TABLE rewritten ALTER v TYPE text USING v || '!'",
    'ALTER TABLE converted ALTER v TYPE int USING v::int * 2; INSERT INTO converted VALUES (3, 3)',
    'ALTER TABLE readded DROP v; ALTER TABLE readded ADD v text',
    "ALTER TABLE rekeyed DROP CONSTRAINT rekeyed_pkey, ADD PRIMARY KEY (id, v); INSERT INTO rekeyed VALUES (1, 'again')",
    'ALTER TABLE shifted ALTER id TYPE bigint USING id + 100',
    "DROP TABLE remade; CREATE TABLE remade (code text PRIMARY KEY, v date); INSERT INTO remade VALUES ('a', '2024-01-01')",
    'DROP TABLE gone',
    `CREATE TABLE attached_2 (LIKE attached); INSERT INTO attached_2 VALUES (11);
     ALTER TABLE attached ATTACH PARTITION attached_2 FOR VALUES FROM (10) TO (20)`,
    'ALTER TABLE detached DETACH PARTITION detached_1',
    `CREATE TABLE grown_2 (LIKE grown); ALTER TABLE grown ATTACH PARTITION grown_2 FOR VALUES FROM (10) TO (20);
     INSERT INTO grown VALUES (11)`,
    plain('taken'),
    "INSERT INTO fine VALUES (3, 'flows')",
  );
  await mendAsTold(flow, {
    'public.rewritten': /the values of v were rewritten/,
    'public.converted': /v was converted from text to integer/,
    'public.readded': /the column v was dropped and added again/,
    'public.rekeyed': /its key \(id\) was dropped or changed/,
    'public.shifted': /the values of its key were rewritten/,
    'public.remade': /the source table was dropped.*refresh/,
    'public.gone': /the source table was dropped.*--prune/,
    'public.attached': /attached_2 was attached with rows/,
    'public.detached': /dropped or detached/,
    'public.taken': /public.taken already holds rows/,
  });
  await flow.source.each(
    "UPDATE rekeyed SET v = 'moved' WHERE v = 'again'",
    "UPDATE remade SET code = 'b'",
    'INSERT INTO attached VALUES (12)',
  );
  await expectSameByName(flow);
  expect(await flow.target.rows('gone')).toHaveLength(2);

  await flow.source.query('ALTER TABLE fine ALTER v TYPE int USING length(v); INSERT INTO fine VALUES (4, 4)');
  await expect
    .poll(() => flow.target.value("SELECT state FROM asn.ibmqrep_targets WHERE subname = 'public.fine'"), {
      timeout: 30_000,
    })
    .toBe('I');
  await flow.target.query('ALTER TABLE fine ALTER v TYPE int USING length(v)');
  await flow.ok('refresh', 'fine', '--keep-rows');
  await flow.expectSame('fine');
});

test('an attached partition is judged by whether the log has its rows, whoever wrote them and when', async () => {
  const filled = ['overtaken', 'saved', 'born', 'selected', 'renamed'];
  const names = [...filled, 'later', 'emptied'];
  const flow = await Flow.create('embedded', names.map(partitioned).join(''));
  flow.subscribe(names.map((table) => ({ table })));
  await flow.start();
  await flow.stopServices();
  const create = (name: string) => `CREATE TABLE ${name}_2 (LIKE ${name})`;
  const attach = (name: string) => `ALTER TABLE ${name} ATTACH PARTITION ${name}_2 FOR VALUES FROM (10) TO (20)`;
  const saved = (statement: string) => `SAVEPOINT s; ${statement}; RELEASE s`;
  await flow.source.each(...names.filter((name) => !/born|selected/.test(name)).map(create));

  const attacher = await flow.source.session();
  await attacher.query('BEGIN; SELECT txid_current()');
  await flow.source.query('INSERT INTO overtaken_2 VALUES (11)');
  await attacher.query(`${attach('overtaken')}; INSERT INTO overtaken VALUES (12); COMMIT`);
  await flow.source.each(
    `BEGIN; ${saved('INSERT INTO saved_2 VALUES (11)')}; ${attach('saved')}; COMMIT`,
    `BEGIN; ${create('born')}; ${saved('INSERT INTO born_2 VALUES (11)')}; ${attach('born')}; COMMIT`,
    `CREATE TABLE selected_2 AS SELECT 11 AS id; ALTER TABLE selected_2 ALTER id SET NOT NULL; ${attach('selected')}`,
    'ALTER TABLE renamed_2 RENAME TO staged; INSERT INTO staged VALUES (11)',
    `ALTER TABLE staged RENAME TO renamed_2; ${attach('renamed')}`,
    `BEGIN; ${attach('later')}; ${saved('INSERT INTO later VALUES (11), (12)')}; COMMIT`,
    'INSERT INTO later VALUES (13); DELETE FROM later WHERE id = 11; UPDATE later SET id = 14 WHERE id = 1',
    attach('emptied'),
    'INSERT INTO emptied VALUES (11); TRUNCATE emptied; INSERT INTO emptied VALUES (12)',
  );
  await attacher.query('BEGIN; INSERT INTO later VALUES (15)');

  flow.spawn('run');
  await until(() => flow.target.value('SELECT 1 FROM emptied WHERE id = 12'));
  await attacher.query('COMMIT').finally(() => attacher.release());
  await mendAsTold(flow, Object.fromEntries(filled.map((name) => [`public.${name}`, /_2 was attached with rows/])));
  await flow.expectSame(...names);
});

test('drops are opt-in, a refusal waits for start, and a refresh-only table is only loaded', async () => {
  const flow = await Flow.create(
    'embedded',
    `${plain('a', 'b', 'viewed', 'paused')} CREATE TABLE nightly (n int); INSERT INTO nightly VALUES (1)`,
  );
  const rules = [{ table: 'a', dropColumns: true }, { table: 'b', dropTables: true }, { table: 'public.*' }];
  flow.subscribe([{ table: 'nightly', refreshOnly: true }, ...rules]);
  await flow.start();
  await flow.target.query('CREATE VIEW seen AS SELECT id FROM viewed');
  await flow.ok('stop', 'paused');
  await flow.source.each(
    'ALTER TABLE a DROP v; DROP TABLE b',
    'UPDATE nightly SET n = 2; ALTER TABLE nightly ADD m int DEFAULT 3',
    "INSERT INTO paused VALUES (3, 'old'); ALTER TABLE paused RENAME v TO w; INSERT INTO paused VALUES (4, 'new')",
    "ALTER TABLE viewed ALTER id TYPE bigint; INSERT INTO viewed VALUES (5e9, 'big')",
  );
  await expect
    .poll(async () => (await flow.cli('wait')).stderr, { timeout: 60_000 })
    .toMatch(/viewed is stopped. The target refused a schema change: .* view/);
  await flow.target.query('DROP VIEW seen');
  for (const name of ['viewed', 'paused']) await flow.ok('start', name);
  await flow.expectSame('a', 'viewed', 'paused');
  expect(await flow.target.tables()).not.toContain('public.b');

  expect(await flow.target.rows('nightly')).toEqual(['(1)']);
  expect(await flow.source.column("SELECT relreplident FROM pg_class WHERE relname = 'nightly'")).toEqual(['d']);
  await flow.ok('refresh', 'nightly', '--yes');
  await flow.expectSame();
  expect(await flow.ok('setup')).toContain('Nothing to do');

  flow.subscribe(rules);
  expect((await flow.cli('setup')).stderr).toMatch(/has been refresh-only.*\n.*qrelay refresh/);
  await flow.ok('refresh', 'nightly', '--yes');
  await flow.source.query('UPDATE nightly SET n = 4');
  await flow.expectSame();
});

test('a new table that the role may not publish is reported, and taken once it may', async () => {
  const flow = await Flow.create('embedded', plain('own'));
  const role = uniqueName('reader');
  await flow.source.query(`CREATE ROLE ${role} LOGIN REPLICATION; ALTER TABLE own OWNER TO ${role};
                           GRANT CREATE ON DATABASE ${flow.source.name} TO ${role}`);
  flow.env.SOURCE_URL = flow.source.urlAs(role);
  await flow.start();
  await flow.source.query('CREATE TABLE foreign_rows AS SELECT 1 AS n');
  expect((await flow.cli('wait', '--timeout', '60')).stderr).toMatch(/foreign_rows is new, and cannot be captured/);
  await flow.source.query(`UPDATE foreign_rows SET n = 2; ALTER TABLE foreign_rows OWNER TO ${role}`);
  await expect.poll(async () => (await flow.cli('wait')).code, { timeout: 60_000 }).toBe(0);
  await flow.source.query('UPDATE foreign_rows SET n = 3');
  await flow.expectSame();
});
