import { expect, test } from 'vitest';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { MASK_KEY, rulesFor } from '../support/reshaping.ts';

const ROWS = IS_FULL_RUN ? 20_000 : 1500;
const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, k int, n numeric(9,2), word text)';
const fill = (from: number, to: number) =>
  `INSERT INTO t SELECT i, i % 7, i / 4.0, md5(i::text) FROM generate_series(${from}, ${to}) i`;

test('each target type takes every row once, through kills in its load and a transaction in segments', async () => {
  const flow = await Flow.create('broker', `${TABLE}; ${fill(1, ROWS)}`);
  const { source, target } = flow;
  await target.query(`CREATE TABLE calls (op int, id int); CREATE TABLE ends (id text);
    CREATE PROCEDURE p(INOUT op int, sent text, lsn bytea, at timestamp, xid int, id int) LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO calls VALUES (op, coalesce(id, xid)); op := 0; END $$`);
  const merged = { target: 'joined', type: 'consolidate', consolidate: 'one-to-one' };
  const rules = {
    adaptive: { type: 'adaptive', sql: { transaction: 'INSERT INTO ends VALUES (&CCID)' } },
    trail: { type: 'audit', audit: { images: 'after' } },
    parked: { type: 'audit', audit: { images: 'after' } },
    latest: { type: 'ccd' },
    history: { type: 'ccd', ccd: { condensed: false } },
    totals: { type: 'summary', summary: { groupBy: { k: 'k' }, sum: { total: 'n' } } },
    p: { type: 'procedure', columns: ['id'], where: 'id % 10 = 0' },
    left: { ...merged, columns: ['id', 'k', 'n'] },
    right: { ...merged, columns: ['id', 'word'] },
  };
  flow.subscribe(rulesFor('t', rules), { maxMessageKb: 16, agents: 2 });
  await flow.ok('setup');
  flow.spawn('capture');

  // A chunk is recorded as done after its rows are written, and a table is handed over after that has committed.
  await target.query(`CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF NEW.loaded_rows > OLD.loaded_rows OR (NEW.load_lsn IS NOT NULL AND OLD.load_lsn IS NULL) THEN
        PERFORM pg_advisory_xact_lock_shared(CASE WHEN NEW.load_lsn IS NULL THEN 1 ELSE 2 END);
      END IF; RETURN NEW; END $$;
    CREATE TRIGGER gate BEFORE UPDATE ON asn.ibmqrep_targets FOR EACH ROW EXECUTE FUNCTION gate();
    ALTER TABLE asn.ibmqrep_targets ENABLE ALWAYS TRIGGER gate`);
  const holder = await target.session();
  await holder.query('SELECT pg_advisory_lock(1), pg_advisory_lock(2)');
  for (const gate of [1, 2]) {
    const apply = flow.spawn('apply');
    const waiting = `FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND objid = ${gate} AND classid = 0 AND NOT granted`;
    await until(() => target.value(`SELECT 1 ${waiting}`));
    await apply.kill();
    await target.query(`SELECT pg_terminate_backend(pid, 5000) ${waiting}`);
    await holder.query(`SELECT pg_advisory_unlock(${gate})`);
  }
  holder.release();
  flow.spawn('apply');
  await flow.wait();

  await flow.ok('stop', `${flow.map}/parked`);
  await source.query(
    `UPDATE t SET n = n + 1, k = (k + 1) % 5; ${fill(ROWS + 1, ROWS + 100)}; DELETE FROM t WHERE id <= 100`,
  );
  await until(() => target.value('SELECT 1 FROM ends'));
  await flow.ok('start', `${flow.map}/parked`);
  await flow.wait();

  const live = "(SELECT id, k, n, word FROM latest WHERE ibmsnap_operation <> 'D')";
  for (const table of ['adaptive', 'joined', live])
    expect(await target.digest(table), table).toBe(await source.digest('t'));
  expect(await target.rows('totals')).toEqual(await source.rows('(SELECT k, sum(n), count(*) FROM t GROUP BY k) s'));
  const runs = (kind: string, table: string, order: string) =>
    target.column(`SELECT concat_ws(' ', ${kind}, count(*), count(DISTINCT (${order})), max(at) - min(at) + 1)
      FROM (SELECT *, row_number() OVER (ORDER BY ${order}) AS at FROM ${table}) r GROUP BY ${kind} ORDER BY min(at)`);
  const run = (kind: string, count: number) => `${kind} ${count} ${count} ${count}`;
  for (const table of ['trail', 'parked'])
    expect(await runs('audtype', table, 'audposition, audsequence')).toEqual([
      run('RR', ROWS),
      run('UP', ROWS),
      run('PT', 100),
      run('DL', 100),
    ]);
  expect(await target.digest('history')).toMatch(`${2 * ROWS + 200} rows`);
  expect(await target.rows('(SELECT op, count(*), count(DISTINCT id) FROM calls GROUP BY op) c')).toEqual([
    `(16,${ROWS / 10 + 10},${ROWS / 10 + 10})`,
    `(32,${ROWS / 10},${ROWS / 10})`,
    '(64,10,10)',
  ]);
  expect(await target.digest('ends')).toMatch(/^1 rows/);
  expect(await flow.exceptions()).toEqual([]);
});

test('of two sources that share tables, each loads, repairs, refreshes and truncates only its own rows', async () => {
  const flow = await Flow.create('embedded', `${TABLE}; ${fill(1, 5)}`);
  const { source, target } = flow;
  const west = await flow.addDatabase('WEST_URL');
  await west.query(`${TABLE}; ${fill(101, 103)}`);
  const map = (from: string, value: string, lowest: number) => {
    const origin = { column: 'site', value };
    const subscriptions = rulesFor('t', {
      named: { origin },
      ranged: { origin: { column: 'id', from: lowest, to: lowest + 99 }, okSqlStates: ['23514'] },
      totals: { origin, type: 'summary', summary: { groupBy: { odd: 'id % 2' } } },
    });
    return { source: from, target: 'to', agents: 1, subscriptions };
  };
  flow.configure({
    databases: { from: '${SOURCE_URL}', west: '${WEST_URL}', to: '${TARGET_URL}' },
    queueMaps: { east: map('from', 'e', 1), west: map('west', 'w', 101) },
  });
  const counts = () =>
    target.value(`SELECT concat_ws(' ', (SELECT count(*) FROM named WHERE site = 'e'), (SELECT count(*) FROM ranged WHERE id <= 100),
      (SELECT sum(row_count) FROM totals WHERE site = 'e'), '|', (SELECT count(*) FROM named WHERE site = 'w'),
      (SELECT count(*) FROM ranged WHERE id > 100), (SELECT sum(row_count) FROM totals WHERE site = 'w'))`);
  await flow.start();
  expect(await counts()).toBe('5 5 5 | 3 3 3');

  await target.query(
    'DELETE FROM named WHERE id IN (1, 101); DELETE FROM ranged WHERE id IN (1, 101); UPDATE totals SET row_count = 1',
  );
  await flow.cli('diff', 'east', '--repair');
  expect(await counts()).toBe('5 5 5 | 2 2 2');
  await flow.ok('refresh', 'west', '--yes');
  await flow.wait();
  expect(await counts()).toBe('5 5 5 | 3 3 3');

  await source.each('TRUNCATE t', fill(101, 101));
  await flow.wait();
  expect(await counts()).toBe('1 0 1 | 3 3 3');
  expect(await flow.exceptions('subname, sqlstate')).toEqual([{ subname: 'ranged', sqlstate: '23514' }]);
});

test.runIf(IS_FULL_RUN)(
  'an audit trail keeps its order in a transaction that is more than a drain takes at once',
  async () => {
    const flow = await Flow.create('embedded', TABLE);
    flow.subscribe([{ table: 't', type: 'audit', rename: { word: null } }]);
    await flow.start();
    await flow.ok('stop', `${flow.map}/public.t`);
    await flow.source.query("INSERT INTO t SELECT i, 0, 0, repeat('x', 100000) FROM generate_series(1, 1600) i");
    await until(() => flow.target.value('SELECT 1 FROM asn.qrelay_spill'));
    await flow.ok('start', `${flow.map}/public.t`);
    await flow.wait();
    expect(await flow.target.column('SELECT id FROM t ORDER BY audposition, audsequence')).toEqual(
      await flow.source.column('SELECT id FROM t ORDER BY id'),
    );
  },
);

test('spread columns, forced calls, and tables with no key or a computed one, through a chunked repair', async () => {
  const flow = await Flow.create(
    'embedded',
    `${TABLE}; ${fill(1, 2500)}; CREATE TABLE kinds (k int PRIMARY KEY, label text); INSERT INTO kinds VALUES (1, 'one'), (2, 'two');
     CREATE TABLE loose (n int, word text); INSERT INTO loose VALUES (1, 'a'), (1, 'a'), (0, 'b'), (2, NULL); ANALYZE`,
  );
  const { source, target } = flow;
  await target.query(`CREATE TABLE calls (at serial, op int);
    CREATE PROCEDURE p(INOUT op int, sent text, lsn bytea, at timestamp, xk int, k int, label text) LANGUAGE plpgsql AS $$ BEGIN
      IF k = 3 THEN INSERT INTO calls VALUES (DEFAULT, op); END IF;
      op := CASE WHEN k = 3 AND op = 16 THEN -803 ELSE 0 END; END $$`);
  Object.assign(flow.settings, { maskKey: MASK_KEY, jobs: { chunkRows: 1000 } });
  flow.subscribe([
    { table: 'kinds' },
    ...rulesFor('t', {
      labelled: { rename: { id: 'tid' }, where: 'k < 4', derive: { label: '%GETCOL(label, kinds, k, k)' } },
      negated: { derive: { id: '-id' } },
      texts: { cast: { id: 'text' } },
      totals: { type: 'summary', summary: { groupBy: { k: 'k' }, sum: { total: 'n' } } },
    }),
    ...rulesFor('kinds', {
      spread: { target: 'labelled', type: 'consolidate', consolidate: 'one-to-many' },
      p: { type: 'procedure', conflictAction: 'force', operations: ['insert', 'update', 'delete'] },
    }),
    { table: 'loose', where: 'n > 0', mask: { word: 'hash' }, derive: { twice: '2 * n', at: '&TIMSTAMP' } },
  ]);
  const expectRight = async () => {
    await flow.wait();
    const queries = {
      labelled: '(SELECT t.*, label FROM t LEFT JOIN kinds USING (k) WHERE k < 4)',
      negated: '(SELECT -id, k, n, word FROM t)',
      texts: 't',
      totals: '(SELECT k, sum(n), count(*) FROM t GROUP BY k)',
      '(SELECT n, word IS NULL, twice FROM loose)': '(SELECT n, word IS NULL, 2 * n FROM loose WHERE n > 0)',
    };
    for (const [table, query] of Object.entries(queries))
      expect(await target.digest(table), table).toBe(await source.digest(query));
  };
  await flow.start();
  await expectRight();
  await source.query(`INSERT INTO kinds VALUES (3, 'three'); UPDATE t SET k = 3 WHERE id < 9; UPDATE kinds SET k = 0 WHERE k = 1;
    DELETE FROM kinds WHERE k = 2; UPDATE t SET id = 9999 WHERE id = 7;
    UPDATE loose SET n = 5 WHERE n = 0; DELETE FROM loose WHERE ctid = '(0,1)'; UPDATE loose SET n = 3 WHERE n = 2`);
  await expectRight();
  expect(await target.column('SELECT op FROM calls ORDER BY at')).toEqual(['16', '32']);

  await target.query(`DELETE FROM labelled WHERE tid % 500 = 0; INSERT INTO labelled (tid) VALUES (4000), (13); UPDATE negated SET n = 0 WHERE id % 700 = 0;
    DELETE FROM texts WHERE id LIKE '%99'; DELETE FROM totals WHERE k = 2; DELETE FROM loose WHERE n = 1; INSERT INTO loose VALUES (8)`);
  await flow.cli('diff', '--repair');
  await expectRight();
  await target.query("UPDATE labelled SET label = 'wrong'");
  await flow.ok('refresh', `${flow.map}/spread`, '--yes');
  await expectRight();
  await source.query('TRUNCATE kinds');
  await expectRight();
  expect(await flow.exceptions('subname, status')).toEqual([{ subname: 'p', status: 'forced' }]);
});
