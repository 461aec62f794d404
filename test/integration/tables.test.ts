import { describe, expect, test } from 'vitest';
import { LARGE, TYPES, typedRows } from '../support/every-type.ts';
import { firstOf } from '../support/extent.ts';
import { Flow, MODES } from '../support/flow.ts';

describe.each(MODES)('%s', (mode) => {
  test.each(firstOf(1, mode === 'broker' ? ['K', 'A'] : ['A', 'K']))(
    'values arrive exactly through load and stream, under rule %s, whatever the servers prefer',
    async (conflictRule) => {
      const flow = await Flow.create(mode, `${TYPES}; ${typedRows(0)}`);
      const prefer = (database, settings) =>
        database.each(...settings.map((setting) => `ALTER DATABASE ${database.name} SET ${setting}`));
      await prefer(flow.source, [
        "DateStyle = 'SQL, DMY'",
        'extra_float_digits = -3',
        "bytea_output = 'escape'",
        "IntervalStyle = 'sql_standard'",
      ]);
      await prefer(flow.target, [
        "DateStyle = 'SQL, MDY'",
        "TimeZone = 'Asia/Tokyo'",
        "xmloption = 'document'",
        'array_nulls = off',
      ]);
      flow.subscribe([{ table: 'every', conflictRule }]);
      await flow.start();
      await flow.expectSame();

      await flow.source.query(typedRows(10));
      await flow.wait();
      // Enough rows at once for COPY, then updates and deletes that must find every type.
      await flow.source.query(Array.from({ length: 30 }, (_, i) => typedRows(100 + i)).join(';'));
      await flow.wait();
      await flow.source.each('UPDATE every SET ok = NOT ok', 'DELETE FROM every WHERE id % 3 = 0');
      await flow.expectSame();
      expect(await flow.exceptions()).toEqual([]);
    },
  );
});

test('keyless tables change exactly one of several identical rows', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE notes (n numeric, body json, tag text); CREATE INDEX ON notes (tag);
     INSERT INTO notes VALUES (1.0, '{}', 'a'), (1.00, '{}', 'a'), (NULL, NULL, NULL), (NULL, NULL, NULL), (2, '[]', 'b'), (2, '[]', 'b'), (2, '[]', 'b')`,
  );
  await flow.start();
  const one = (condition: string) => `ctid = (SELECT min(ctid) FROM notes WHERE ${condition})`;
  await flow.source.each(
    `DELETE FROM notes WHERE ${one("n::text = '1.00'")}`,
    `UPDATE notes SET tag = 'was null' WHERE ${one('n IS NULL')}`,
    `INSERT INTO notes VALUES (3, '1', 'c'), (3, '1', 'c'); UPDATE notes SET n = 2, body = '[]', tag = 'b' WHERE n = 3;
     DELETE FROM notes WHERE ${one('n = 2')}; DELETE FROM notes WHERE ${one('n = 2')}`,
  );
  await flow.expectSame();
  expect(await flow.target.value('SELECT count(*) FROM notes WHERE n = 2')).toBe('3');
  expect(await flow.exceptions()).toEqual([]);
});

test('keys may be composite, change, be swapped, or be equal without being the same', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE EXTENSION citext;
     CREATE TABLE lines (order_id int, line int, sku text UNIQUE, PRIMARY KEY (order_id, line));
     CREATE TABLE prices (amount numeric PRIMARY KEY, note text);
     CREATE TABLE people (name citext PRIMARY KEY, note text);
     CREATE TABLE tags (tag text PRIMARY KEY);
     CREATE TABLE paths (path int[] PRIMARY KEY, note text);
     CREATE TABLE seats (id int PRIMARY KEY DEFERRABLE, who text);
     CREATE TABLE badges (code text NOT NULL UNIQUE, who text);
     INSERT INTO lines VALUES (1, 1, 'a'), (1, 2, 'b'); INSERT INTO prices VALUES (1.0, 'x'); INSERT INTO people VALUES ('Bob', 'x');
     INSERT INTO tags VALUES ('a'); INSERT INTO paths VALUES ('{1,2}', 'x'); INSERT INTO seats VALUES (1, 'a'), (2, 'b'); INSERT INTO badges VALUES ('a', 'x')`,
  );
  await flow.start();
  await flow.source.query(`
    UPDATE lines SET line = 9 WHERE line = 1; UPDATE lines SET line = 1 WHERE line = 2; UPDATE lines SET line = 2 WHERE line = 9;
    UPDATE lines SET sku = 't' WHERE sku = 'a'; UPDATE lines SET sku = 'a' WHERE sku = 'b'; UPDATE lines SET sku = 'b' WHERE sku = 't';
    UPDATE prices SET amount = 1.00; DELETE FROM prices; INSERT INTO prices VALUES (1.000, 'y'); UPDATE prices SET note = 'z';
    UPDATE people SET name = 'BOB'; DELETE FROM people; INSERT INTO people VALUES ('bob', 'y');
    UPDATE tags SET tag = tag; UPDATE tags SET tag = 'b'; UPDATE paths SET note = 'y'; UPDATE seats SET id = id + 1;
    UPDATE badges SET code = 'b', who = 'y'`);
  await flow.expectSame();
  expect(await flow.exceptions()).toEqual([]);
});

test('virtual columns are computed at the target, and never make the source refuse an update', async (context) => {
  const flow = await Flow.create('embedded');
  context.skip(Number(await flow.source.value('SHOW server_version_num')) < 180000, 'needs PostgreSQL 18');
  const columns = 'n int, next int GENERATED ALWAYS AS (n + 1) VIRTUAL, twice int GENERATED ALWAYS AS (n * 2) STORED';
  await flow.source.query(`CREATE TABLE keyed (id int PRIMARY KEY, ${columns}); CREATE TABLE loose (${columns});
    INSERT INTO keyed VALUES (1, 1); INSERT INTO loose VALUES (1)`);
  expect(await flow.cli('setup')).toMatchObject({ code: 1, stderr: expect.stringContaining('virtual column') });
  await flow.source.query('UPDATE loose SET n = 2; DROP TABLE loose');
  await flow.start();
  await flow.source.query('INSERT INTO keyed VALUES (2, 2); UPDATE keyed SET n = n + 10');
  await flow.source.query('ALTER TABLE keyed ADD less int GENERATED ALWAYS AS (n - 1); UPDATE keyed SET n = n + 1');
  await flow.expectSame();
  expect(await flow.target.column('SELECT concat(next, twice, less) FROM keyed ORDER BY id')).toEqual([
    '132411',
    '142612',
  ]);
});

test('identity and generated columns keep their values, in new tables and in existing ones', async () => {
  const table = (name: string) =>
    `CREATE TABLE ${name} (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, serial bigint GENERATED ALWAYS AS IDENTITY (START 500),
                           n int, twice int GENERATED ALWAYS AS (n * 2) STORED)`;
  const both = (sql: string) => ['made', 'given', 'checked'].map((name) => sql.replace('$', name)).join(';');
  const flow = await Flow.create('embedded', both(table('$')));
  await flow.source.query(both('INSERT INTO $ (n) SELECT generate_series(1, 5)'));
  await flow.target.each(table('given'), table('checked'));
  flow.subscribe([{ table: 'checked', conflictRule: 'A' }, { table: '*' }]);
  await flow.start();
  await flow.source.each(
    both('DELETE FROM $ WHERE id = 2'),
    both('INSERT INTO $ (n) VALUES (7)'),
    both('UPDATE $ SET n = n + 10'),
  );
  await flow.expectSame();
  expect(await flow.target.rows('given')).toContain('(6,505,17,34)');
  expect(await flow.exceptions()).toEqual([]);
});

test('a large value that an update leaves alone is kept, also across a key change', async () => {
  const flow = await Flow.create(
    'broker',
    `CREATE TABLE docs (id int PRIMARY KEY, hits int, body text); INSERT INTO docs VALUES (1, 0, ${LARGE(0)})`,
  );
  await flow.start();
  await flow.source.each(
    'UPDATE docs SET hits = 1',
    'UPDATE docs SET id = 2',
    `INSERT INTO docs VALUES (3, 0, ${LARGE(1)}); UPDATE docs SET hits = 2; UPDATE docs SET body = ${LARGE(2)} WHERE id = 2; UPDATE docs SET hits = 3`,
  );
  await flow.expectSame();
  expect(await flow.target.column('SELECT length(body) FROM docs')).toEqual(['12800', '12800']);
});

test('names are data, however they are spelt', async () => {
  const table = `"Ünï; --"."Or""der's \\ $1 ?.表"`;
  const flow = await Flow.create(
    'broker',
    `CREATE SCHEMA "Ünï; --"; CREATE TABLE ${table} ("I""d" int PRIMARY KEY, "select" text, "__proto__" text, n int, a1 int);
     CREATE INDEX "ix USING x" ON ${table} ("select"); INSERT INTO ${table} VALUES (1, 'a', 'p', 1, 1);
     CREATE TABLE "Mixed" (id int PRIMARY KEY); CREATE TABLE mixed (id int PRIMARY KEY); INSERT INTO "Mixed" VALUES (1); CREATE TABLE nothing ()`,
  );
  await flow.start();
  await flow.target.query(`INSERT INTO ${table} VALUES (3, 'local', 'q', 0, 0)`);
  await flow.source.each(
    `INSERT INTO ${table} VALUES (2, $$'); DROP TABLE mixed; --$$, 'p', 2, 2)`,
    `UPDATE ${table} SET n = 5`,
    'INSERT INTO nothing DEFAULT VALUES',
  );
  await flow.source.each(`INSERT INTO ${table} VALUES (3, 'x', 'p', 3, 3)`, `DELETE FROM ${table} WHERE n = 3`);
  await flow.expectSame();
  expect(await flow.exceptions(`reason, found_row ->> '__proto__' AS found`)).toEqual([
    { reason: 'DUPLICATE', found: 'q' },
  ]);
  expect(await flow.target.column("SELECT indexname FROM pg_indexes WHERE indexname LIKE 'ix%'")).toEqual([
    'ix USING x',
  ]);
});

test('partitions are recreated, and rows that move, new partitions and truncated ones all follow', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE sales (id int, year int, note text, PRIMARY KEY (id, year)) PARTITION BY RANGE (year);
     CREATE TABLE sales_old PARTITION OF sales FOR VALUES FROM (2000) TO (2020) PARTITION BY HASH (id);
     CREATE TABLE sales_even PARTITION OF sales_old FOR VALUES WITH (MODULUS 2, REMAINDER 0);
     CREATE TABLE sales_odd PARTITION OF sales_old FOR VALUES WITH (MODULUS 2, REMAINDER 1);
     CREATE TABLE sales_new (note text, year int NOT NULL, id int NOT NULL);
     ALTER TABLE sales ATTACH PARTITION sales_new FOR VALUES FROM (2020) TO (2030);
     INSERT INTO sales SELECT g, 2000 + g % 30, 'n' || g FROM generate_series(1, 90) g`,
  );
  await flow.start();
  await flow.expectSame('sales', 'sales_even', 'sales_odd');
  await flow.source.each(
    'UPDATE sales SET year = 2025 WHERE id < 10',
    "CREATE TABLE sales_next PARTITION OF sales FOR VALUES FROM (2030) TO (2040); INSERT INTO sales VALUES (1, 2035, 'later')",
    "TRUNCATE sales_odd; INSERT INTO sales SELECT g, 2001, 'after' FROM generate_series(100, 110) g",
  );
  await flow.expectSame('sales', 'sales_even', 'sales_odd');
  await flow.source.query("TRUNCATE sales; INSERT INTO sales VALUES (1, 2021, 'last')");
  await flow.wait();
  expect(await flow.target.rows('sales')).toEqual(['(1,2021,last)']);
});

test('a table that others inherit from keeps only its own rows', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (extra int) INHERITS (parent);
     INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2, 2)`,
  );
  flow.subscribe([{ table: 'parent' }]);
  await flow.start();
  await flow.source.query('UPDATE parent SET id = id + 10');
  await flow.wait();
  expect(await flow.target.rows('parent')).toEqual(['(11)']);
});

test("the target's foreign keys and triggers do not act again, and ALWAYS triggers see every change in order", async () => {
  const schema = `
    CREATE TABLE parent (id int PRIMARY KEY, n int); CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE);
    CREATE TABLE audit (id serial PRIMARY KEY, what text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
      $$BEGIN EXECUTE format('INSERT INTO %I (what) VALUES ($1)', TG_ARGV[0]) USING concat(TG_OP, ' ', TG_TABLE_NAME, NEW); RETURN NULL; END$$;
    CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON parent FOR EACH ROW EXECUTE FUNCTION note('audit')`;
  const flow = await Flow.create(
    'embedded',
    `${schema}; INSERT INTO parent VALUES (1, 0); INSERT INTO child VALUES (1, 1)`,
  );
  await flow.target.query(schema);
  await flow.target.query(`CREATE TABLE seen (LIKE audit INCLUDING ALL);
    CREATE TRIGGER see AFTER INSERT OR UPDATE OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION note('seen'); ALTER TABLE child ENABLE ALWAYS TRIGGER see`);
  await flow.start();
  await flow.source.query(
    'INSERT INTO parent VALUES (2, 0); INSERT INTO child VALUES (2, 2); UPDATE child SET parent = 1 WHERE id = 2; DELETE FROM parent WHERE id = 1',
  );
  await flow.expectSame();
  expect(await flow.target.column('SELECT what FROM seen ORDER BY id')).toEqual([
    'INSERT child(1,1)',
    'INSERT child(2,2)',
    'UPDATE child(2,1)',
    'DELETE child',
    'DELETE child',
  ]);
  expect(await flow.exceptions()).toEqual([]);
});

test('a TRUNCATE does not show an older snapshot an empty table', async () => {
  const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)');
  await flow.start();
  const reader = await flow.target.session();
  await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
  await flow.source.query('INSERT INTO t VALUES (3); TRUNCATE t; INSERT INTO t VALUES (1)');
  await flow.expectSame();
  expect((await reader.query('SELECT count(*) FROM t')).rows).toEqual([{ count: '2' }]);
  reader.release(true);
});

test('a source in another encoding arrives as the same characters', async () => {
  const flow = await Flow.create('embedded');
  const latin = await flow.addDatabase('SOURCE_URL', "ENCODING 'LATIN1' TEMPLATE template0");
  await latin.query(
    "SET client_encoding = 'UTF8'; CREATE TABLE t (name text PRIMARY KEY); INSERT INTO t VALUES (chr(233))",
  );
  await flow.start();
  await latin.query('INSERT INTO t VALUES (chr(252))');
  await flow.wait();
  expect(await flow.target.column('SELECT name FROM t ORDER BY 1')).toEqual(['é', 'ü']);
});
