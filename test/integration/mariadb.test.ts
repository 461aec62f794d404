import { readFileSync } from 'node:fs';
import { raw } from 'sql-template-tag';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { connect } from '../../libs/engines/registry.ts';
import { evenOut } from '../conformance/values.ts';
import { findMySql, MariaDbServer, mysqlUrl, UNSYNCED } from '../servers/mariadb.ts';
import { parseEvent, takeMessages, xmlValidator } from '../support/consumers.ts';
import { TestDatabase, uniqueName } from '../support/database.ts';
import { firstOf } from '../support/extent.ts';
import { Flow, type Mode } from '../support/flow.ts';
import { MariaDatabase, withKnownTypes } from '../support/maria-database.ts';
import { chinook, outsideFile } from '../support/outside-data.ts';
import { until } from '../support/qrelay.ts';
import { seededIntegers } from '../support/random.ts';
import { keepWriting } from '../support/writer.ts';

let server: MariaDbServer;
beforeAll(async () => {
  server = await MariaDbServer.start();
});
let mysqlServer: Promise<MariaDbServer> | undefined;
const realMySql = () => (mysqlServer ??= MariaDbServer.start(UNSYNCED, 'mysql'));
afterAll(() => Promise.all([server.stop(), mysqlServer?.then((one) => one.stop())]));

const create = {
  maria: () => MariaDatabase.create(server.port),
  postgres: () => TestDatabase.create(inject('servers').target),
};

async function flowOf(from: keyof typeof create, to: keyof typeof create, schema = '', mode: Mode = 'embedded') {
  const flow = Flow.between(mode, (await create[from]()) as MariaDatabase, (await create[to]()) as MariaDatabase);
  flow.settings.controlSchema = uniqueName('asn');
  flow.subscribe([{ table: '*.*' }]);
  if (schema) await flow.source.query(schema);
  return flow;
}

const exceptionsOf = (flow, columns: string) =>
  flow.target.query(`SELECT ${columns} FROM ${flow.settings.controlSchema}.ibmqrep_exceptions ORDER BY exception_id`);

const mariaChinook = {
  async load(context, database: MariaDatabase) {
    const script = readFileSync(outsideFile(context, 'chinook/Chinook_MySql.sql'), 'utf8');
    await database.query(script.slice(script.indexOf('CREATE TABLE')).trim());
  },
  work: (n: number) => `BEGIN;
    INSERT INTO Invoice (InvoiceId, CustomerId, InvoiceDate, Total) VALUES (1000 + ${n}, 1 + ${n} % 59, now(), 0.99);
    INSERT INTO InvoiceLine VALUES (10000 + ${n}, 1000 + ${n}, 1 + ${n} % 3500, 0.99, 1);
    UPDATE Track SET UnitPrice = UnitPrice + 0.01, Composer = 'Dvořák ${n}' WHERE AlbumId = 1 + ${n} % 340;
    DELETE FROM PlaylistTrack WHERE TrackId = ${n}; COMMIT`,
};

test.for(
  firstOf(1, [
    ['maria', 'postgres', 'broker'],
    ['postgres', 'maria', 'embedded'],
    ['maria', 'maria', 'broker'],
  ] as const),
)('Chinook goes from %s to an empty %s under writes and kills: %s', async ([from, to, mode], context) => {
  const flow = await flowOf(from, to, '', mode);
  const sample = from === 'maria' ? mariaChinook : chinook;
  await sample.load(context, flow.source as never);
  const writer = keepWriting(flow.source as never, sample.work);
  await flow.ok('setup');
  const launch = () => (mode === 'broker' ? [flow.spawn('capture'), flow.spawn('apply')] : [flow.spawn('run')]);
  for (const moment of [/Loading/, /is active/, /Applying/]) {
    await launch().at(-1).logged(moment);
    const count = writer.count;
    if (moment.source === 'Applying') await until(() => writer.count > count + 20);
    await flow.stopServices();
  }
  launch();
  await writer.stop();
  await flow.wait();

  const tables = (await flow.source.tables()).map((name) => name.replace(/^public\.|`/g, ''));
  expect(tables).toHaveLength(11);
  const values = async (database, table: string) =>
    (await database.query(`SELECT * FROM ${table}`))
      .map((row) =>
        JSON.stringify(
          Object.entries(row).map(([name, value]) => [
            name.toLowerCase(),
            evenOut(value as string, /date$/i.test(name) ? 'date' : ''),
          ]),
        ),
      )
      .sort();
  for (const table of tables) expect(await values(flow.target, table), table).toEqual(await values(flow.source, table));
  expect(await flow.json('status')).toMatchObject({ healthy: true, problems: [] });
});

test('what only MariaDB has arrives exactly, by load and by stream', async () => {
  const flow = await flowOf(
    'maria',
    'maria',
    await withKnownTypes(
      server.port,
      `
    CREATE TABLE odd (
      id int AUTO_INCREMENT PRIMARY KEY, d date, dt datetime(3), ts timestamp(1) NULL, t time(4), z int(6) zerofill, bits bit(64),
      f float(7, 3), u uuid, ip inet6, ip4 inet4, g geometry, body text, big longblob, words longtext, cjk char(200) CHARACTER SET gbk,
      e enum('é', 'b') CHARACTER SET latin1, virt int AS (z + 1) VIRTUAL, kept int AS (z * 2) STORED, secret int INVISIBLE DEFAULT 7,
      touched timestamp(6) NOT NULL DEFAULT now(6) ON UPDATE now(6), UNIQUE (body), KEY (d));
    CREATE TABLE \`we\`\`ird ? tåble\` (\`a ?\`\`b\` varchar(20) PRIMARY KEY, \`select\` int);
    CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3`,
    ),
  );
  const insert = (
    id: number,
  ) => `INSERT INTO odd (id, d, dt, ts, t, z, bits, f, u, ip, ip4, g, body, big, words, cjk, e) VALUES
    (${id}, '0000-00-00', '2024-00-00 00:00:00.12', 0, '-838:59:58.9999', 42, ~0, 1234.567, '123e4567-e89b-12d3-a456-426614174000', '::ffff:1.2.3.4',
     '10.0.0.0', ST_GeomFromText('POINT(1 2)'), 'a\\0b${id}', repeat(x'00ff27', 3000000), repeat('😀''', 300000), '汉字', 'é'),
    (${id + 1}, '2024-02-29', NULL, NULL, '-00:00:00.0001', NULL, 0, -0.001, 'f0000000-0000-7000-0000-000000000000', '2001:db8:0:1:1:1:1:0', NULL, NULL, NULL, '', '', '', NULL);
    INSERT INTO \`we\`\`ird ? tåble\` VALUES ('Key ${id}', 1); INSERT INTO parts VALUES (${id})`;
  await flow.source.query(insert(0));
  flow.subscribe([
    { table: 'odd', conflictRule: 'A' },
    { table: '*.*', conflictRule: 'C' },
  ]);
  await flow.start();
  const expectSame = async () => {
    await flow.wait();
    for (const table of await flow.source.tables()) {
      const sums =
        table === '`odd`'
          ? `(SELECT id, d, dt, ts, t, z, bits, f + 0e0, u, ip, ip4, hex(g), body, md5(big), md5(words), hex(cjk), e, virt, kept, secret, touched FROM odd) o`
          : table;
      expect(await flow.target.rows(sums)).toEqual(await flow.source.rows(sums));
    }
  };
  await expectSame();
  await flow.source.query(`${insert(10)}; UPDATE odd SET z = 5, secret = 8 WHERE id IN (1, 10, 11);
    UPDATE \`we\`\`ird ? tåble\` SET \`a ?\`\`b\` = upper(\`a ?\`\`b\`); UPDATE \`we\`\`ird ? tåble\` SET \`select\` = 2; /* why */ TRUNCATE parts`);
  await expectSame();
  expect(await exceptionsOf(flow, 'reason, sqlerrmc')).toEqual([]);
  const definition = async (database) =>
    (await database.query('SHOW CREATE TABLE odd'))[0]['Create Table'].replace(/ AUTO_INCREMENT=\d+/, '');
  expect(await definition(flow.target)).toBe(await definition(flow.source));
});

// Which of them a log has, and in which changes, differs from one version of each server to the next.
test.for([
  ['maria', 'postgres', 'twice int AS (n * 2) STORED, next int AS (n + 1) VIRTUAL, body text, UNIQUE (body)'],
  ['postgres', 'maria', 'twice int GENERATED ALWAYS AS (n * 2) STORED, body text UNIQUE'],
] as const)('from %s to %s, a computed column is kept right or left out', async ([from, to, columns]) => {
  const flow = await flowOf(from, to, `CREATE TABLE t (id int PRIMARY KEY, n int, ${columns}, last int)`);
  const insert = (id: number) => `INSERT INTO t (id, n, body, last) VALUES (${id}, ${id}, 'b${id}', NULL)`;
  await flow.source.query(insert(1));
  flow.subscribe([{ table: 't', conflictRule: 'A' }]);
  await flow.start();
  await flow.source.query(`${insert(2)}; ${insert(3)}; UPDATE t SET n = n + 10, last = 7; DELETE FROM t WHERE id = 2`);
  await flow.wait();
  const rows = await flow.target.query('SELECT * FROM t ORDER BY id');
  expect(rows.map(({ id, n, body, last }) => `${id} ${n} ${body} ${last}`)).toEqual(['1 11 b1 7', '3 13 b3 7']);
  const expected = `SELECT ${Object.keys(rows[0])} FROM t ORDER BY id`;
  expect(rows.map(Object.values).join()).toBe((await flow.source.query(expected)).map(Object.values).join());
  expect(await flow.cli('diff')).toMatchObject({ code: 0 });
  expect(await exceptionsOf(flow, 'reason')).toEqual([]);
});

test('a value that PostgreSQL cannot hold is an exception with its whole row, and the reverse', async () => {
  const down = await flowOf(
    'maria',
    'postgres',
    'CREATE TABLE t (id int PRIMARY KEY, d date, ts timestamp NULL, t time, word text)',
  );
  const up = await flowOf(
    'postgres',
    'maria',
    'CREATE TABLE t (id int PRIMARY KEY, n numeric, f float8, d date, ts timestamp, word text); CREATE TABLE k (name text PRIMARY KEY)',
  );
  await up.target.query(
    'CREATE TABLE t (id int PRIMARY KEY, n decimal(5, 2), f double, d date, ts datetime, word varchar(3) CHARACTER SET latin1)',
  );
  const okSqlStates = ['22000', '22001', '22003', '22007', '22008', '22009', '22021'];
  for (const flow of [down, up]) flow.subscribe([{ table: '*.*', okSqlStates }]);
  await Promise.all([down.start(), up.start()]);
  const misfits = {
    down: [
      ['d', '0000-00-00'],
      ['d', '2024-00-10'],
      ['ts', '0000-00-00 00:00:00'],
      ['t', '25:00:00'],
      ['t', '-01:00:00'],
      ['word', 'a\0b'],
    ],
    up: [
      ['n', '1.005'],
      ['n', '1000'],
      ['n', 'NaN'],
      ['f', 'Infinity'],
      ['d', '0044-03-15 BC'],
      ['d', 'infinity'],
      ['ts', '2024-01-01 00:00:00.5'],
      ['word', 'abc '],
      ['word', '😀'],
    ],
  };
  for (const [flow, values, mark] of [
    [down, misfits.down, '?'],
    [up, misfits.up, '$1'],
  ] as const) {
    for (const [id, [column, value]] of values.entries())
      await flow.source.query(`INSERT INTO t (id, ${column}) VALUES (${id}, ${mark})`, [value]);
    await flow.source.query("INSERT INTO t (id, word) VALUES (99, 'ok')");
    await flow.wait();
    expect(await flow.target.column('SELECT id FROM t')).toEqual(['99']);
    const listed = (await flow.json('exceptions', 'list')).reverse();
    expect(listed.map(({ after }, i) => after[values[i][0]].replace('+00', ''))).toEqual(
      values.map(([, value]) => value),
    );
  }
  await up.source.query("INSERT INTO k VALUES ('a'), ('A'), ('a ')");
  await up.wait();
  expect(await up.target.column('SELECT name FROM k ORDER BY 1')).toEqual(['A', 'a', 'a ']);
});

test('only what is committed arrives: XA across a restart, and rollbacks that the log holds', async () => {
  const flow = await flowOf(
    'maria',
    'maria',
    'CREATE TABLE t (id int PRIMARY KEY, note text); CREATE TABLE scratch (n int) ENGINE = MyISAM',
  );
  flow.subscribe([{ table: 't' }], {}, { heartbeatSeconds: 1 });
  await flow.start();
  const [first, second] = [await flow.source.session(), await flow.source.session()];
  const prepare = (name: string, id: number) =>
    `XA START '${name}'; INSERT INTO t VALUES (${id}, 'xa'); XA END '${name}'; XA PREPARE '${name}'`;
  await first.query(prepare('kept', 1));
  await second.query(prepare('undone', 2));
  await flow.source.query(`BEGIN; INSERT INTO t VALUES (3, 'kept'); SAVEPOINT \`a b\`; INSERT INTO t VALUES (4, 'undone');
    INSERT INTO scratch VALUES (1); ROLLBACK TO \`A b\`; COMMIT`);
  for (let i = 0; i < 2; i++) await flow.wait();
  expect(await flow.target.column('SELECT id FROM t')).toEqual(['3']);
  await flow.stopServices();
  await first.query("XA COMMIT 'kept'");
  await second.query("XA ROLLBACK 'undone'");
  for (const session of [first, second]) session.release();
  await flow.source.query(`SET GLOBAL log_bin_compress = ON; INSERT INTO t VALUES (5, repeat('compressed', 100)); SET GLOBAL log_bin_compress = OFF;
    BEGIN; INSERT INTO t SELECT seq, repeat('x', 10000) FROM seq_100_to_4000; COMMIT`);
  await flow.start();
  await flow.expectSame('t');
  expect(await flow.target.column('SELECT id FROM t WHERE id < 100')).toEqual(['1', '3', '5']);
});

test.for([
  ["binlog_format = 'STATEMENT'", 'logged as a statement'],
  ["binlog_row_image = 'MINIMAL'", 'logged in part'],
])('a session with %s takes its table out of sync until it is refreshed', async ([setting, reason]) => {
  const flow = await flowOf(
    'maria',
    'maria',
    'CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE other (id int PRIMARY KEY); INSERT INTO t VALUES (1, 1)',
  );
  flow.subscribe([{ table: 't' }]);
  await flow.start();
  const session = await flow.source.session();
  await session.query(`SET SESSION ${setting}; INSERT INTO other SELECT id FROM t`);
  await flow.wait();
  await session.query('UPDATE t SET n = 2');
  session.destroy();
  expect(await flow.cli('wait')).toMatchObject({ code: 1, output: expect.stringContaining(reason) });
  await flow.ok('refresh', 't', '--yes');
  await flow.expectSame('t');
});

test('a MySQL session that logs JSON in part takes its table out of sync', { timeout: 400_000 }, async ({ skip }) => {
  if (!findMySql()) skip('it needs Docker, or QRELAY_TEST_MYSQLD to name a mysqld');
  const mysql = await realMySql();
  const flow = Flow.between('embedded', await MariaDatabase.create(mysql.port), await create.postgres());
  flow.subscribe([{ table: 't' }]);
  await flow.source.query(`CREATE TABLE t (id int PRIMARY KEY, doc json);
    INSERT INTO t VALUES (1, JSON_OBJECT('n', 1, 'padding', REPEAT('x', 200)))`);
  await flow.start();
  const session = await flow.source.session();
  await session.query(
    "SET SESSION binlog_row_value_options = 'PARTIAL_JSON'; UPDATE t SET doc = JSON_SET(doc, '$.n', 2)",
  );
  session.destroy();
  expect(await flow.cli('wait')).toMatchObject({ code: 1, output: expect.stringContaining('JSON was logged in part') });
});

const FAMILY = `
  CREATE TABLE users (id int PRIMARY KEY, code varchar(9) UNIQUE, boss int, FOREIGN KEY (boss) REFERENCES users (id) ON DELETE CASCADE);
  CREATE TABLE posts (id int PRIMARY KEY, user int, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE likes (post int, FOREIGN KEY (post) REFERENCES posts (id) ON DELETE CASCADE);
  CREATE TABLE tags (id int PRIMARY KEY, code varchar(9), FOREIGN KEY (code) REFERENCES users (code) ON DELETE SET NULL ON UPDATE CASCADE)`;

test.for(['maria', 'postgres'] as const)('what foreign keys do unlogged is done at the target too: %s', async (to) => {
  const flow = await flowOf('maria', to, FAMILY);
  await flow.start();
  const below = seededIntegers(5);
  const id = () => 1 + below(12);
  const statements = [
    () => `INSERT IGNORE INTO users VALUES (${id()}, 'c${id()}', nullif(${below(4) * below(4)}, 0))`,
    () => `INSERT IGNORE INTO users VALUES (${id()}, 'c${id()}', NULL)`,
    () => `INSERT IGNORE INTO posts SELECT seq + ${below(40)}, ${id()} FROM seq_1_to_5`,
    () => `INSERT INTO likes SELECT id FROM posts WHERE id % 5 = ${below(5)}`,
    () => `REPLACE INTO tags SELECT id, code FROM users WHERE id = ${id()}`,
    () => `UPDATE IGNORE users SET id = ${id()}, code = 'c${id()}' WHERE id = ${id()}`,
    () => `DELETE FROM users WHERE id IN (${id()}, ${id()})`,
  ];
  const values = async (database, table: string) =>
    (await database.query(`SELECT * FROM ${table}`)).map((row) => JSON.stringify(row)).sort();
  for (let round = 0; round < 3; round++) {
    await flow.source.query(Array.from({ length: 200 }, () => statements[below(statements.length)]()).join(';'));
    if (round === 1)
      await flow.source.query(`DELETE FROM tags; ALTER TABLE tags ADD FOREIGN KEY (id) REFERENCES users (id) ON DELETE CASCADE;
      INSERT INTO tags SELECT id, code FROM users; DELETE FROM users ORDER BY id DESC LIMIT 1`);
    if (round === 2)
      await flow.source.query('SET foreign_key_checks = 0; DELETE FROM users; SET foreign_key_checks = 1');
    await flow.wait();
    for (const table of ['users', 'posts', 'likes', 'tags'])
      expect(await values(flow.target, table), table).toEqual(await values(flow.source, table));
  }
  expect(await flow.target.value('SELECT count(*) > 0 FROM likes')).toMatch(/1|t/);
  expect(await exceptionsOf(flow, 'reason, sqlerrmc')).toEqual([]);
});

test('a cascade waits with a stopped table, and one that cannot be followed is never silent', async () => {
  const flow = await flowOf(
    'maria',
    'postgres',
    `${FAMILY}; ALTER TABLE users DROP FOREIGN KEY users_ibfk_1; INSERT INTO users (id) VALUES (1), (2); INSERT INTO posts VALUES (1, 1), (2, 2); INSERT INTO likes VALUES (1), (2)`,
  );
  flow.subscribe([{ table: 'posts' }, { table: 'likes' }]);
  await flow.start();
  await flow.ok('stop', 'posts');
  await flow.source.query('DELETE FROM users WHERE id = 1');
  await until(() => flow.target.value(`SELECT 1 FROM ${flow.settings.controlSchema}.qrelay_spill`));
  await flow.ok('start', 'posts');
  await flow.wait();
  expect(await flow.target.rows('posts')).toEqual(['(2,2)']);
  expect(await exceptionsOf(flow, 'sqlerrmc')).toEqual([{ sqlerrmc: expect.stringMatching(/likes.*diff --repair/) }]);
  await flow.cli('diff', '--repair');
  expect(await flow.target.rows('likes')).toEqual(['(2)']);

  flow.subscribe([{ table: 'likes' }]);
  await flow.ok('setup', '--prune');
  await flow.source.query('DELETE FROM users');
  expect(await flow.cli('wait')).toMatchObject({
    code: 1,
    output: expect.stringContaining('a foreign key may have changed'),
  });
});

test('keys that differ only in case, blanks or accents keep their order', async () => {
  const flow = await flowOf(
    'maria',
    'maria',
    'CREATE TABLE t (name varchar(9) PRIMARY KEY, mail varchar(9) UNIQUE, n int)',
  );
  await flow.start();
  await flow.stopServices();
  const below = seededIntegers(3);
  const word = () => `'${['e', 'E', 'e ', 'é', 'ab', 'Ab', 'aB ', 'z'][below(8)]}'`;
  const statements = [
    () => `REPLACE INTO t VALUES (${word()}, ${word()}, ${below(99)})`,
    () => `UPDATE IGNORE t SET name = ${word()} WHERE name = ${word()}`,
    () => `UPDATE t SET n = n + 1 WHERE name = ${word()}`,
    () => `DELETE FROM t WHERE name = ${word()}`,
  ];
  await flow.source.query(Array.from({ length: 1500 }, () => statements[below(4)]()).join(';'));
  await flow.start();
  await flow.expectSame();
  expect(await exceptionsOf(flow, 'reason')).toEqual([]);
});

test('every fault is reported with SQL that mends it', async () => {
  const flow = await flowOf(
    'maria',
    'maria',
    'CREATE TABLE t (id int PRIMARY KEY) ENGINE = MyISAM; CREATE TABLE made (id int PRIMARY KEY); INSERT INTO t VALUES (1)',
  );
  const user = uniqueName('user');
  await flow.target.query(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE audit (id int);
    CREATE TRIGGER again AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (new.id);
    CREATE USER ${user}@localhost IDENTIFIED BY 'p@ss'; GRANT SELECT ON ${flow.source.name}.* TO ${user}@localhost;
    GRANT INSERT, TRIGGER ON ${flow.target.name}.t TO ${user}@localhost; SET GLOBAL binlog_row_metadata = 'NO_LOG'`);
  onTestFinished(async () => void (await flow.source.query("SET GLOBAL binlog_row_metadata = 'FULL'")));
  flow.env.SOURCE_URL = mysqlUrl(server.port, flow.source.name, `${user}:p%40ss`);
  flow.env.TARGET_URL = mysqlUrl(server.port, flow.target.name, `${user}:p%40ss`);
  const { code, output } = await flow.cli('setup');
  expect(code).toBe(1);
  expect(output).toContain('IF @qrelay_apply IS NULL');
  const remedies = [...output.matchAll(/Run: (.*?;)/g)].map(([, statement]) => statement);
  expect(remedies.map((statement) => statement.split(' ', 2).join(' ')).sort()).toEqual([
    'ALTER TABLE',
    'GRANT ALL',
    'GRANT ALL',
    'GRANT ALL',
    'GRANT REPLICATION',
    'GRANT SELECT,',
    'SET GLOBAL',
  ]);
  await flow.target.query(`${remedies.join(' ')} CREATE OR REPLACE TRIGGER again AFTER INSERT ON t FOR EACH ROW
    IF @qrelay_apply IS NULL THEN INSERT INTO audit VALUES (new.id); END IF`);
  await flow.start();
  await flow.source.query('INSERT INTO t VALUES (2)');
  await flow.expectSame();
  expect(await flow.target.rows('audit')).toEqual([]);
});

const FLAVOURS = firstOf(1, ['mariadb', 'mysql'] as const);

async function databaseOn(flavour: (typeof FLAVOURS)[number], skip: (why: string) => void) {
  if (flavour === 'mariadb') return create.maria();
  if (!findMySql()) skip('it needs Docker, or QRELAY_TEST_MYSQLD to name a mysqld');
  return MariaDatabase.create((await realMySql()).port);
}

test.for(FLAVOURS)(
  'a privilege counts only where it was granted: %s',
  { timeout: 400_000 },
  async (flavour, { skip }) => {
    const database = await databaseOn(flavour, skip);
    const [user, { name }] = [uniqueName('user'), database];
    await database.query(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY);
    CREATE USER ${user}@localhost; GRANT SELECT, INSERT, UPDATE, DELETE ON ${name}.t TO ${user}@localhost;
    GRANT ALL ON ${name}_asn.* TO ${user}@localhost; GRANT ALL ON ${name}.other TO ${user}@localhost`);
    const faults = async () => {
      const db = await connect(mysqlUrl(database.port, name, user));
      onTestFinished(() => db.close());
      const [table] = await db.describe([{ schema: name, name: 't' }]);
      const reader = { id: 'trial', publication: null, controlSchema: `${name}_asn`, released: null };
      const { problems } = await db.source.planCapture(reader, [{ table, key: ['id'] }]);
      return [...problems, ...(await db.target.check([table]))].flatMap(
        ({ problem }) => /snapshot|triggers/.exec(problem) ?? [],
      );
    };
    const locking = flavour === 'mysql' ? ['snapshot'] : [];
    expect(await faults()).toEqual([...locking, 'triggers']);
    for (const [scope, left] of [
      [`${name}.t`, locking],
      [`\`${name.replaceAll('_', '\\_')}\`.*`, []],
      [`\`${name.slice(0, -1)}%\`.*`, []],
      ['*.*', []],
    ] as const) {
      const privileges = scope.endsWith('*') ? 'TRIGGER, LOCK TABLES' : 'TRIGGER';
      await database.query(`GRANT ${privileges} ON ${scope} TO ${user}@localhost`);
      expect(await faults(), scope).toEqual(left);
      await database.query(`REVOKE ${privileges} ON ${scope} FROM ${user}@localhost`);
    }
    if (flavour === 'mariadb') return;
    await database.query(`SET GLOBAL partial_revokes = ON; GRANT TRIGGER, LOCK TABLES ON *.* TO ${user}@localhost;
    REVOKE TRIGGER ON ${name}.* FROM ${user}@localhost`);
    expect(await faults()).toEqual(['triggers']);
  },
);

test.for(FLAVOURS)(
  'only the detail of an error quotes a value: %s',
  { timeout: 400_000 },
  async (flavour, { skip }) => {
    const database = await databaseOn(flavour, skip);
    await database.query(`CREATE TABLE t (id int PRIMARY KEY, day date)
    PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5000)); INSERT INTO t (id) VALUES (4711)`);
    const db = await connect(database.url);
    onTestFinished(() => db.close());
    for (const [statement, state] of [
      ['INSERT INTO t (id) VALUES (4711)', '23505'],
      ['INSERT INTO t (id) VALUES (47110)', '23514'],
      ["INSERT INTO t (id) VALUES ('x4711')", '22'],
      ['UPDATE t SET id = 4711 * 9223372036854775807', '22'],
      ["UPDATE t SET day = STR_TO_DATE('x4711', '%Y')", '22'],
      ["SELECT DATE 'x4711'", '22'],
      ['SELECT 4711e999', '22'],
      ["SELECT _utf8mb4 x'FF4711'", '22'],
      ['SELECT FROM 4711', '42'],
    ]) {
      expect.soft(await db.execute(raw(statement)).catch((error) => error), statement).toMatchObject({
        sqlState: expect.stringMatching(`^${state}`),
        message: expect.not.stringContaining('4711'),
        detail: expect.stringContaining('4711'),
      });
    }
  },
);

test('capture follows a failover by GTID, and stops when log that it needs is purged', async () => {
  const [primary, standby] = await Promise.all([
    MariaDbServer.start(),
    MariaDbServer.start({ ...UNSYNCED, log_slave_updates: 1 }),
  ]);
  onTestFinished(async () => void (await Promise.all([primary.stop(), standby.stop()])));
  const source = await MariaDatabase.create(primary.port);
  const flow = Flow.between('embedded', source, await create.postgres());
  await source.query('CREATE TABLE t (n int)');
  const admin = new MariaDatabase(standby.port);
  await admin.query(
    `FLUSH LOGS; CHANGE MASTER TO master_host = '127.0.0.1', master_port = ${primary.port}, master_user = 'root', master_use_gtid = slave_pos; START SLAVE`,
  );
  await flow.start();
  await source.query('INSERT INTO t VALUES (1)');
  await flow.wait();
  await flow.stopServices();
  await source.query('INSERT INTO t VALUES (2)');
  await admin.query(
    `SELECT MASTER_GTID_WAIT('${await source.value('SELECT @@gtid_binlog_pos')}'); STOP SLAVE; INSERT INTO ${source.name}.t VALUES (3)`,
  );
  await primary.kill();
  flow.env.SOURCE_URL = mysqlUrl(standby.port, source.name);
  await flow.start();
  expect(await flow.target.rows('t')).toEqual(['(1)', '(2)', '(3)']);

  await flow.stopServices();
  await admin.query(`INSERT INTO ${source.name}.t VALUES (4); FLUSH LOGS`);
  await until(async () => {
    await admin.query(`PURGE BINARY LOGS TO '${await admin.value('SHOW MASTER STATUS')}'`);
    return (await admin.query('SHOW BINARY LOGS')).length === 1;
  });
  await admin.close();
  expect((await flow.json('status')).problems.join()).toContain('discarded log');
  await flow.spawn('run').logged(/discarded log/);
});

test('changes are published as XML, CSV, JSON and Debezium events', async (context) => {
  const flow = await flowOf(
    'maria',
    'postgres',
    `CREATE TABLE t (id int PRIMARY KEY, name varchar(20), price decimal(6, 2), d date, span time, pic blob);
    INSERT INTO t (id, d, span) VALUES (1, '0000-00-00', '-100:00:00')`,
    'broker',
  );
  const validate = xmlValidator(context, flow as never);
  const formats = ['xml', 'csv', 'json', 'debezium'];
  const publication = (format: string) => ({ source: 'from', format, snapshot: true, tables: [{ table: 't' }] });
  flow.configure({
    publications: Object.fromEntries(formats.map((format) => [flow.map + format, publication(format)])),
  });
  await flow.ok('setup');
  flow.spawn('capture');
  await flow.wait();
  await flow.source.query(`BEGIN; INSERT INTO t VALUES (2, 'é <"x">', 1.5, '2024-02-30', '01:02:03', x'00ff'); UPDATE t SET d = '1970-01-03' WHERE id = 2;
    DELETE FROM t WHERE id = 1; COMMIT`);
  await flow.wait();
  const [xml, csv, json, debezium] = await Promise.all(
    formats.map((format) => takeMessages(flow as never, flow.queue + format)),
  );
  await validate(xml);
  expect(xml.map(({ text }) => text).join()).toContain('<varchar>é &lt;"x"&gt;</varchar>');
  expect(csv.map(({ text }) => text).join()).toContain('2,"é <""x"">",1.50,"1970-01-03","01:02:03","00ff"');
  const changes = json.map(parseEvent).flatMap((event) => event.changes ?? []);
  expect(changes.flatMap(({ after }) => after ?? []).map(({ id, d, span }) => [id, d, span])).toEqual([
    [1, '0000-00-00', '-100:00:00'],
    [2, '0000-00-00', '01:02:03'],
    [2, '1970-01-03', '01:02:03'],
  ]);
  expect(debezium.map(({ text }) => JSON.parse(text)).map(({ op, after }) => [op, after?.d, after?.span])).toEqual([
    ['r', '0000-00-00', -360_000_000],
    ['c', '0000-00-00', 3_723_000],
    ['u', 2, 3_723_000],
    ['d', undefined, undefined],
  ]);
});
