import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { uniqueName } from '../../support/database.ts';
import { Flow } from '../../support/flow.ts';
import { expectSameByName } from './checks.ts';

const SHOP = `
  CREATE TYPE status AS ENUM ('new', 'paid');
  CREATE TABLE users (id serial PRIMARY KEY, name varchar(20) NOT NULL, email text UNIQUE, legacy int NOT NULL DEFAULT 0);
  CREATE TABLE orders (id serial PRIMARY KEY, total numeric(8, 2) NOT NULL, status status DEFAULT 'new', placed date, rate real, at timestamp(0));
  CREATE TABLE clicks (page text, n int);
  CREATE TABLE events (id serial, day int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (10);
  INSERT INTO users (name, email) SELECT 'user ' || n, n || '@example.com' FROM generate_series(1, 50) n;
  INSERT INTO orders (total, placed, rate) SELECT n / 3.0, '2024-01-01', 0.1 FROM generate_series(1, 50) n;
  INSERT INTO clicks SELECT 'home', n % 5 FROM generate_series(1, 20) n;
  INSERT INTO events (day) VALUES (1), (2)`;

/** Each is one transaction. */
const MIGRATIONS = [
  "ALTER TABLE users ADD phone text, ADD plan text NOT NULL DEFAULT 'it''s free', ADD tags int[] DEFAULT '{1,2}'",
  "ALTER TABLE users ALTER plan SET DEFAULT 'trial'",
  'ALTER TABLE users ADD token uuid NOT NULL DEFAULT gen_random_uuid()',
  'ALTER TABLE orders ADD number bigint GENERATED ALWAYS AS IDENTITY, ADD created timestamptz DEFAULT now()',
  "UPDATE users SET name = 'before' WHERE id = 1; ALTER TABLE users RENAME name TO full_name; UPDATE users SET full_name = 'after' WHERE id = 2",
  "ALTER TABLE users ALTER full_name TYPE varchar(200); UPDATE users SET full_name = repeat('x', 150) WHERE id = 3",
  'ALTER TABLE orders ALTER id TYPE bigint, ALTER total TYPE numeric(14, 4), ALTER placed TYPE timestamp, ALTER rate TYPE float8, ALTER at TYPE timestamp',
  "INSERT INTO orders (id, total, placed, rate, at) VALUES (5e9, 1.2345, '2024-01-01 12:00', 0.1234567890123, '2024-01-01 00:00:00.5')",
  'ALTER TABLE orders ADD doubled numeric GENERATED ALWAYS AS (total * 2) STORED',
  "ALTER TYPE status ADD VALUE 'held' BEFORE 'paid'",
  "UPDATE orders SET status = 'held' WHERE id = 4",
  "ALTER TYPE status RENAME VALUE 'new' TO 'open'",
  'ALTER TABLE users ALTER full_name DROP NOT NULL; UPDATE users SET full_name = NULL WHERE id = 5',
  "ALTER TABLE users DROP CONSTRAINT users_email_key; UPDATE users SET email = 'same' WHERE id IN (6, 7)",
  'CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (10) TO (20); INSERT INTO events (day) VALUES (11)',
  'TRUNCATE events_2; INSERT INTO events (day) VALUES (12)',
  "ALTER TABLE events ADD kind text DEFAULT 'view'",
  "CREATE TYPE tone AS ENUM ('low', 'high'); CREATE TABLE notes (id int PRIMARY KEY, tone tone); INSERT INTO notes VALUES (1, 'low')",
  'CREATE TABLE audit AS SELECT n FROM generate_series(1, 5) n',
  'ALTER TABLE clicks ADD weight float8 DEFAULT random()',
  'ALTER TABLE users ADD level bigint',
  'UPDATE users SET level = id * 10',
  'ALTER TABLE users DROP legacy; ALTER TABLE users RENAME level TO legacy',
  'ALTER TABLE orders RENAME id TO order_id',
  'VACUUM FULL users',
  'CLUSTER orders USING orders_pkey',
  'ALTER TABLE clicks RENAME TO visits',
  "CREATE TABLE clicks (id int PRIMARY KEY); INSERT INTO clicks VALUES (1); INSERT INTO visits VALUES ('renamed', 1)",
  'UPDATE audit SET n = 0 WHERE n = 1',
  'ALTER TABLE users ADD last boolean NOT NULL DEFAULT true',
];

/** None of these names a column that a migration renames, and none may ever fail. */
const WRITES = [
  "INSERT INTO users VALUES (DEFAULT, 'someone')",
  'UPDATE users SET email = md5(random()::text) WHERE id = 10 + (random() * 30)::int',
  'INSERT INTO orders (total) VALUES (random() * 100)',
  'UPDATE orders SET total = total + 1 WHERE total < 3',
  'INSERT INTO events (day) VALUES (3)',
];

async function migrate(flow: Flow, pauseMs: number, between = async (_i: number) => {}) {
  for (const [i, migration] of MIGRATIONS.entries()) {
    await flow.source.query(migration);
    // The last is followed by no row at all.
    if (i === MIGRATIONS.length - 1) return;
    await flow.source.each(...WRITES);
    await Promise.all([between(i), setTimeout(pauseMs)]);
  }
}

async function expectMigrated(flow: Flow) {
  await expectSameByName(flow);
  expect(await flow.target.value('SELECT enum_range(NULL::status)')).toBe('{open,held,paid}');
  expect(await flow.target.value('SELECT count(legacy_dropped) >= 50 FROM users')).toBe('t');
  expect((await flow.json('status')).problems).toEqual([]);
}

test('migrations under writes are followed through the broker and across kills, with no superuser and no shared URL', async () => {
  const flow = await Flow.create('broker');
  const role = uniqueName('app');
  for (const database of [flow.source, flow.target]) {
    await database.query(`CREATE ROLE ${role} LOGIN REPLICATION; ALTER DATABASE ${database.name} OWNER TO ${role}`);
  }
  const { query } = flow.source;
  flow.source.query = (sql, values) =>
    query.call(flow.source, values || /^(VACUUM|CLUSTER)/.test(sql) ? sql : `SET LOCAL ROLE ${role}; ${sql}`, values);
  await flow.source.query(SHOP);
  Object.assign(flow.env, { SOURCE_URL: flow.source.urlAs(role), TARGET_URL: flow.target.urlAs(role) });
  flow.subscribe([{ table: 'users', conflictRule: 'A' }, { table: 'public.*' }]);
  await flow.start();
  await flow.stopServices();
  const starts = [
    () => flow.spawn('capture', { TARGET_URL: undefined }),
    () => flow.spawn('apply', { SOURCE_URL: undefined }),
  ];
  const services = starts.map((start) => start());
  await flow.wait();
  await migrate(flow, 150, async (i) => {
    if (i % 7 !== 6) return;
    await services[i % 2].kill();
    services[i % 2] = starts[i % 2]();
  });
  await expectMigrated(flow);

  // The file still has the old names, and setup finds nothing to mend.
  expect(await flow.ok('setup', '--prune')).toContain('Nothing to do');
  await flow.stopServices();
  await flow.ok('teardown', '--yes');
  const left = `SELECT nspname FROM pg_namespace WHERE nspname = 'asn' UNION ALL SELECT pubname FROM pg_publication
                UNION ALL SELECT relname FROM pg_class WHERE relreplident = 'f'`;
  expect(await flow.source.column(left)).toEqual([]);
});

test('migrations are followed when capture reads them all at once, long after', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.start();
  await flow.stopServices();
  await migrate(flow, 0);
  await flow.start();
  await expectMigrated(flow);
});

test('each migration is followed with no row after it, and a harmless one sends no rows', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.start();
  await flow.source.each(
    MIGRATIONS[0],
    "ALTER TYPE status ADD VALUE 'void'",
    'VACUUM FULL orders',
    'CLUSTER events_1 USING events_1_pkey',
  );
  const written = 'SELECT max(xmin::text::bigint) FROM (SELECT xmin FROM users UNION ALL SELECT xmin FROM orders) r';
  const before = await flow.target.value(written);
  await flow.expectSame();
  expect(await flow.target.value(written)).toBe(before);
  expect(await flow.target.value('SELECT enum_range(NULL::status)')).toBe('{new,paid,void}');

  await flow.source.query(`
    ALTER TABLE users ADD token uuid DEFAULT gen_random_uuid(); ALTER TABLE orders ALTER total TYPE numeric USING total * 100;
    ALTER TABLE users RENAME email TO swap; ALTER TABLE users RENAME phone TO email; ALTER TABLE users RENAME swap TO phone;
    CREATE SCHEMA old; ALTER TABLE clicks SET SCHEMA old;
    ALTER TABLE users RENAME TO swap; ALTER TABLE orders RENAME TO users; ALTER TABLE swap RENAME TO orders`);
  await flow.expectSame();
  await flow.ok('refresh', 'old.clicks', '--yes');
  await flow.source.query("INSERT INTO old.clicks VALUES ('moved', 1)");
  await flow.expectSame();
});

test('tables that are altered between setup and their first load are loaded as they have become', async () => {
  const flow = await Flow.create('embedded', SHOP);
  await flow.ok('setup');
  await migrate(flow, 0);
  flow.spawn('run');
  await expect.poll(async () => (await flow.cli('wait')).output, { timeout: 90_000 }).toContain('Up to date');
  await flow.source.each(...WRITES);
  await expectSameByName(flow);
});
