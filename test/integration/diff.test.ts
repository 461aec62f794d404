import { expect, test } from 'vitest';
import { LARGE, TYPES, typedRows } from '../support/every-type.ts';
import { Flow } from '../support/flow.ts';
import { PGBENCH_TABLES, startPgbench } from '../support/pgbench.ts';
import { until } from '../support/qrelay.ts';

const listed = ({ differences }) =>
  differences
    .map(({ subscription, kind, key, copies, status }) => {
      const [first] = Object.values('delta' in key ? { delta: key.delta } : key);
      return `${subscription.replace('public.', '')} ${first} ${kind}${copies > 1 ? ` ×${copies}` : ''} ${status}`;
    })
    .sort();

test('under pgbench, damage is found exactly and repaired with replication running, hot rows included', async () => {
  const flow = await Flow.create('embedded');
  const { source, target } = flow;
  await source.tool('pgbench', ['-i', '-q', '-s', '1']);
  // pgbench never draws these, so their damage stays as it is made.
  await source.query(`INSERT INTO pgbench_accounts SELECT n, 1, 0, 'cold' FROM generate_series(100001, 100003) n;
    INSERT INTO pgbench_history (tid, delta) VALUES (1, 70001), (1, 70001), (1, 70001), (NULL, 70002)`);
  // Under rule C, the stream does not heal a column that it leaves alone.
  flow.subscribe([{ table: '*.*', conflictRule: 'C' }], {}, { jobs: { chunkRows: 30_000 } });
  await flow.start();
  const bench = startPgbench(source, 150);
  await until(async () => Number(await target.value('SELECT count(*) FROM pgbench_history')) > 50);

  // A diff takes a snapshot only to settle suspects, so one row differs until it has been scanned.
  await target.query('UPDATE pgbench_accounts SET abalance = 1 WHERE aid = 100003');
  // The diff's snapshot must wait for this transaction, and apply must not.
  const long = await source.session();
  await long.query('BEGIN; SELECT txid_current()');
  const comparing = flow.json('diff');
  const applied = async () => Number(await target.value('SELECT count(*) FROM pgbench_history'));
  await until(() =>
    source.value('SELECT 1 FROM pg_replication_slots WHERE temporary AND database = current_database()'),
  );
  await target.query('UPDATE pgbench_accounts SET abalance = 0 WHERE aid = 100003');
  const written = Number(await source.value('SELECT count(*) FROM pgbench_history'));
  await until(async () => (await applied()) > written + 10);
  await long.query('COMMIT').finally(() => long.release());
  const [clean] = await comparing;
  expect(listed(clean)).toEqual([]);
  expect(clean.progress.chunks).toBeGreaterThan(PGBENCH_TABLES.length);

  await target.each(
    'DELETE FROM pgbench_accounts WHERE aid = 100001',
    "UPDATE pgbench_accounts SET filler = 'by hand' WHERE aid = 100002",
    'INSERT INTO pgbench_accounts VALUES (-5, 1, 0), (2000000, 1, 0)',
    "UPDATE pgbench_branches SET filler = 'by hand'",
    'DELETE FROM pgbench_tellers WHERE tid = 3',
    'DELETE FROM pgbench_history WHERE ctid IN (SELECT ctid FROM pgbench_history WHERE delta = 70001 LIMIT 2)',
    'INSERT INTO pgbench_history (tid, delta) VALUES (NULL, 70002)',
  );
  const damage = [
    'pgbench_accounts -5 extra',
    'pgbench_accounts 100001 missing',
    'pgbench_accounts 100002 changed',
    'pgbench_accounts 2000000 extra',
    'pgbench_branches 1 changed',
    'pgbench_history 70001 missing ×2',
    'pgbench_history 70002 extra',
    'pgbench_tellers 3 missing',
  ];
  const found = await flow.cli('diff', '--json');
  const [job] = JSON.parse(found.stdout);
  expect([found.code, listed(job)]).toEqual([1, damage.map((one) => `${one} open`)]);
  // The balance changes with every transaction, and still only the damaged column shows.
  const branch = job.differences.find(({ key }) => key.bid === '1' && !key.tid);
  expect([branch.source, branch.target.filler.trim()]).toEqual([{ filler: null }, 'by hand']);

  await until(async () => (await flow.exceptions()).length > 0);
  const [repair] = JSON.parse(await flow.ok('diff', '--repair', '--json'));
  expect(listed(repair)).toEqual(damage.map((one) => `${one} repaired`));
  // Under rule C, a repair out of order would make the next change of a hot row an exception.
  const missed = (await flow.exceptions()).length;
  expect(await flow.ok('diff')).toMatch(/the same, in [\d,]+ rows/);
  expect(await flow.ok('exceptions', 'retry', '--all')).toContain(`Retried: ${missed}. Left open: 0.`);
  await bench.stop();
  await flow.expectSame(...PGBENCH_TABLES);
  expect(await flow.exceptions('subname, status')).toEqual(
    Array(missed).fill({ subname: 'public.pgbench_tellers', status: 'retried' }),
  );
  await flow.ok('status');
});

test('refreshes by difference, by subset and from outside; retries; and says what it cannot know', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE parts (shop text, id int, code text UNIQUE, note text, PRIMARY KEY (shop, id));
     INSERT INTO parts SELECT E'a\\t''b', n, 'c' || n, repeat('é', n % 7) FROM generate_series(1, 2500) n;
     CREATE TABLE prices (id int PRIMARY KEY, amount numeric(8, 1), at date);
     INSERT INTO prices VALUES (1, 1.5, '2020-01-02'), (2, 2, NULL), (3, 3, NULL);
     CREATE TABLE rates AS SELECT 1 AS n`,
  );
  const { source, target } = flow;
  await target.query('CREATE TABLE prices (id numeric PRIMARY KEY, amount numeric(12, 4), at timestamp, own text)');
  flow.subscribe([{ table: 'rates', refreshOnly: true }, { table: '*.*' }]);
  await flow.start();

  await target.query(`DELETE FROM parts WHERE id > 10; UPDATE prices SET own = 'kept', amount = amount + (id = 2)::int;
    UPDATE parts SET code = 'x' WHERE id = 1; UPDATE parts SET code = 'c1' WHERE id = 2; UPDATE parts SET code = 'c2' WHERE id = 1;
    INSERT INTO prices VALUES (9.5)`);
  const logged = await flow.cli('refresh', 'prices', '--differential', 'log');
  expect([logged.code, logged.stdout]).toEqual([
    1,
    expect.stringMatching(/changed +open +id="2" +amount="2.0" +amount="3.0000"/),
  ]);
  expect((await flow.cli('refresh', 'prices', '--differential')).stderr).toContain('--yes');
  await flow.ok('refresh', 'prices', '--differential', 'fix-and-log', '--yes');
  expect(await target.rows('prices')).toEqual([
    '(1,1.5000,"2020-01-02 00:00:00",kept)',
    '(2,2.0000,,kept)',
    '(3,3.0000,,kept)',
  ]);

  await flow.ok('refresh', 'parts', '--where', 'id <= 2400', '--yes');
  expect(await target.value('SELECT count(*) || min(code) FILTER (WHERE id = 1) FROM parts')).toBe('2400c1');
  expect(await target.column("SELECT DISTINCT subname FROM asn.qrelay_differences WHERE status = 'repaired'")).toEqual([
    'public.prices',
  ]);
  expect((await flow.cli('diff', 'parts', '--where', 'true) TO STDOUT; DROP TABLE parts; --')).code).toBe(2);
  const mistyped = await flow.cli('diff', 'parts', '--where', 'idd < 3');
  expect([mistyped.code, mistyped.stdout]).toEqual([
    1,
    expect.stringContaining('not compared: column "idd" does not exist'),
  ]);

  // The first exception's row has been overtaken, and the second's deleted.
  await source.each(
    "UPDATE parts SET note = 'old' WHERE id IN (2401, 2402)",
    "UPDATE parts SET note = 'new' WHERE id = 2401",
    'DELETE FROM parts WHERE id = 2402',
  );
  await until(async () => (await flow.exceptions()).length === 4);
  await flow.ok('exceptions', 'retry', '1');
  expect(
    await flow.ok('exceptions', 'dismiss', '--all', '--operation', 'DELETE', '--since', '2020-01-01T00:00Z'),
  ).toContain('Dismissed: 1');
  await flow.ok('exceptions', 'retry', '--all', '--table', 'public.parts');
  expect(await target.column('SELECT id || note FROM parts WHERE id > 2400')).toEqual(['2401new']);

  await flow.ok('refresh', 'parts', '--external');
  await source.query("UPDATE parts SET note = 'during' WHERE id IN (5, 2500)");
  await target.tool(
    'psql',
    ['-c', 'TRUNCATE parts; COPY parts FROM STDIN'],
    await source.tool('psql', ['-c', 'COPY parts TO STDOUT']),
  );
  await source.query(
    "UPDATE parts SET note = 'after' WHERE id = 6; INSERT INTO asn.ibmqrep_signal (signal_subtype, signal_input_in) VALUES ('LOADDONE', 'public.parts')",
  );
  await flow.expectSame('parts');

  await flow.stopServices();
  expect(await flow.ok('diff')).toContain('the same');
  await source.query('UPDATE prices SET amount = 7 WHERE id = 1; INSERT INTO rates VALUES (2)');
  const blind = await flow.cli('diff', '--repair');
  expect([blind.code, blind.stdout]).toEqual([
    1,
    expect.stringMatching(/Since apply is not running.*were not repaired/),
  ]);
  expect(await target.value('SELECT amount FROM prices WHERE id = 1')).toBe('1.5000');
  expect(await target.rows('rates')).toEqual(['(1)', '(2)']);
});

test('repairs every type, with a key and without, and says why a row is refused', async () => {
  const flow = await Flow.create(
    'embedded',
    `${TYPES}; ${typedRows(0)}; ${typedRows(5)}; UPDATE every SET t = ${LARGE(1)} WHERE id = 5;
     CREATE TABLE loose AS SELECT * FROM every;
     CREATE TABLE parted (name citext, n int GENERATED ALWAYS AS IDENTITY, PRIMARY KEY (name)) PARTITION BY HASH (name);
     CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
     INSERT INTO parted VALUES ('Ann'), ('Bob'), ('Cy')`,
  );
  await flow.start();
  await flow.target.query(`DELETE FROM every WHERE id IN (9223372036854775807, -1);
    UPDATE every SET n = n * 1.0, j = '{}', name = upper(name), f4 = abs(f4), t = 'cut' WHERE id <> 0;
    DELETE FROM loose WHERE id % 2 = 0; INSERT INTO loose SELECT * FROM loose;
    UPDATE parted SET name = 'ANN' WHERE n = 1; DELETE FROM parted WHERE n = 3;
    ALTER TABLE parted ADD CONSTRAINT no_cy CHECK (name <> 'Cy')`);
  const { code, stdout } = await flow.cli('diff', '--repair');
  expect([code, stdout]).toEqual([1, expect.stringMatching(/refused a repair: .*no_cy/)]);
  expect(stdout).toContain('14 rows differed among 15 rows compared; repaired: 13.');
  expect(await flow.target.rows('parted')).toEqual(['(Ann,1)', '(Bob,2)']);
  await flow.expectSame('every', 'loose');
});
