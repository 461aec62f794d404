import { createHmac } from 'node:crypto';
import { afterAll, expect, inject, test } from 'vitest';
import { db2StandIn } from '../conformance/db2.ts';
import { mariadb, mysql } from '../conformance/mariadb.ts';
import { oracleStandIn } from '../conformance/oracle.ts';
import { postgres } from '../conformance/postgres.ts';
import { evenOut } from '../conformance/values.ts';
import { TestDatabase, uniqueName } from '../support/database.ts';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { MASK_KEY, rulesFor, statesOf } from '../support/reshaping.ts';

const sites = new Map();
const siteOf = (driver) => sites.get(driver) ?? sites.set(driver, driver.start()).get(driver);
afterAll(() => Promise.all([...sites.values()].map(async (site) => (await site).stop())));

const PAIRS = [
  [mariadb, postgres],
  [postgres, mariadb],
  [mariadb, mariadb],
  [postgres, postgres],
  ...[mysql, oracleStandIn, db2StandIn].flatMap((other) => [
    [other, postgres],
    [postgres, other],
  ]),
].map(([from, to]) => ({ name: `${from.name} to ${to.name}`, from, to }));

const PARAMETERS = 'INOUT op int, sent varchar(9), lsn BYTES, at timestamp(6), xk int, k int, word varchar(20)';
const CALL = "INSERT INTO calls VALUES (concat_ws(' ', op, sent, xk, k, word))";
const MY_PROCEDURE = `CREATE PROCEDURE p(${PARAMETERS.replace('BYTES', 'varbinary(16)')}) BEGIN ${CALL}; SET op = 0; END`;
const PROCEDURES = new Map([
  [
    postgres,
    `CREATE PROCEDURE p(${PARAMETERS.replace('BYTES', 'bytea')}) LANGUAGE plpgsql AS $$ BEGIN ${CALL}; op := 0; END $$`,
  ],
  [mariadb, MY_PROCEDURE],
  [mysql, MY_PROCEDURE],
]);

const hash = (text: string) => createHmac('sha256', MASK_KEY).update(text).digest('hex');
const few = ['id', 'amount'];
const RULES = [
  { table: 'kinds' },
  ...rulesFor('sales', {
    big: { where: 'WHERE :AMOUNT > 10', excludeColumns: ['email'], conflictRule: 'A' },
    hidden: { columns: ['id', 'email', 'state'], mask: { id: 'hash', email: { keepLast: 2 }, state: 'null' } },
    mapped: {
      rename: { id: 'sale', email: null },
      cast: { id: 'integer', k: 'varchar(5)' },
      translate: { state: { o: 'open' } },
      defaults: { state: 'none', site: 'here' },
      byType: { decimal: { expression: 'VALUE * 100', type: 'bigint' } },
      derive: { gross: 'round(amount * 1.19, 2)', word: "%GETCOL(word, kinds, 'unknown', k, k)" },
    },
    keyed: { columns: ['email', 'amount'], key: ['email'], type: 'adaptive' },
    picky: { columns: few, operations: ['insert', 'update'], changeWhere: "$OPERATION = 'I' OR amount > :OLD.amount" },
    unmarked: { columns: few, ignoreMarked: ["it's a purge"] },
    trail: { columns: few, type: 'audit', skipUnchanged: true },
    latest: { columns: few, type: 'ccd', ccd: { beforePrefix: 'x' } },
    history: { columns: few, type: 'ccd', ccd: { condensed: false, complete: false } },
    totals: { type: 'summary', summary: { groupBy: { k: 'k' }, sum: { total: 'amount' } } },
    joined: { columns: few, defaults: { sold: 'y' }, type: 'consolidate', consolidate: 'one-to-one' },
    joined_too: {
      target: 'joined',
      columns: ['id', 'k'],
      where: 'k = 1',
      type: 'consolidate',
      consolidate: 'one-to-one',
    },
    pooled: { columns: few, origin: { column: 'site', value: "o'a" } },
    pooled_too: { target: 'pooled', columns: few, where: 'k = 2', origin: { column: 'site', value: 'b' } },
  }),
];

test.for(firstOf(2, PAIRS))(
  'filters, mappings and target types: $name',
  { timeout: 400_000 },
  async ({ from, to }, { skip }) => {
    if (from.unavailable ?? to.unavailable) skip(from.unavailable ?? to.unavailable);
    const controlSchema = uniqueName('asn');
    const [source, target] = [
      await (await siteOf(from)).create(controlSchema),
      await (await siteOf(to)).create(controlSchema),
    ];
    const flow = Flow.between('embedded', source, target);
    Object.assign(flow.settings, { controlSchema, maskKey: MASK_KEY });
    const shown = async (table: string, ...columns: string[]) => {
      const rows = await target.rows(table);
      const text = (value) => (/^-?[\d.]{1,40}$/.test(value) ? evenOut(value, 'decimal') : (value ?? '-'));
      const place = (row) =>
        (row.audposition ?? row.ibmsnap_commitseq ?? '') + (row.audsequence ?? row.ibmsnap_intentseq ?? '').padStart(9);
      const lines = rows.map((row) => [
        /trail|history/.test(table) ? place(row) : '',
        (columns.length > 0 ? columns : Object.keys(row)).map((name) => text(row[name])).join(' '),
      ]);
      return lines
        .sort()
        .map(([, line]) => line)
        .join(', ');
    };

    await source.define(
      'CREATE TABLE kinds (k INTEGER NOT NULL PRIMARY KEY, word VARCHAR(20))',
      'CREATE TABLE sales (id INTEGER NOT NULL PRIMARY KEY, k INTEGER, amount DECIMAL(8, 2), email VARCHAR(20), state CHAR(1))',
    );
    const sell = (...rows: string[]) => rows.map((row) => `INSERT INTO sales VALUES (${row})`);
    await source.transaction([
      "INSERT INTO kinds VALUES (1, 'one')",
      ...sell("1, 1, 5, 'a@x1', 'o'", "2, 1, 20, 'b@x2', 'c'", "3, 2, 30.5, 'c@x3', NULL"),
    ]);
    await target.define(
      'CREATE TABLE calls (entry VARCHAR(80))',
      'CREATE TABLE extra (word VARCHAR(80), n DECIMAL(8, 2))',
    );
    const procedure = PROCEDURES.get(to);
    if (procedure) await target.define(procedure);
    const sql = {
      update: `INSERT INTO extra VALUES (:word, :OLD.k)`,
      transaction: `INSERT INTO extra VALUES ('done? :k', NULL)`,
    };
    flow.subscribe([
      ...RULES,
      ...rulesFor('kinds', { noted: { sql }, ...(procedure && { p: { type: 'procedure' } }) }),
    ]);
    await flow.start();

    const marking = (await flow.ok('mark-sql', 'from', "it's a purge")).trim().split(/;\n?/).filter(Boolean);
    await source.transaction([
      'UPDATE sales SET amount = 15 WHERE id = 1',
      'UPDATE sales SET amount = 2, k = 2 WHERE id = 2',
    ]);
    await source.transaction(["UPDATE sales SET email = 'd@x4' WHERE id = 3"]);
    await source.transaction([
      "INSERT INTO kinds VALUES (3, 'three')",
      ...sell("4, 3, NULL, 'e@x5', 'o'"),
      "UPDATE kinds SET k = 4, word = 'it''s' WHERE k = 3",
    ]);
    await source.transaction(['UPDATE sales SET id = 5 WHERE id = 1']);
    await source.transaction([...marking, 'DELETE FROM sales WHERE id = 3']);
    await source.transaction(['DELETE FROM kinds WHERE k = 4']);
    await flow.wait();

    expect.soft(await shown('big')).toBe('5 1 15 o');
    expect
      .soft(await shown('hidden'))
      .toBe([`${hash('2')} **x2 -`, `${hash('4')} **x5 -`, `${hash('5')} **x1 -`].sort().join(', '));
    expect
      .soft(await shown('mapped'))
      .toBe('2 2 200 c 2.38 unknown here, 4 3 - open - three here, 5 1 1500 open 17.85 one here');
    expect.soft(await shown('keyed')).toBe('- e@x5, 15 a@x1, 2 b@x2');
    expect.soft(await shown('picky')).toBe('1 15, 2 20, 3 30.5, 4 -');
    expect.soft(await shown('unmarked')).toBe('2 2, 3 30.5, 4 -, 5 15');
    expect
      .soft(await shown('trail', 'audtype', ...few))
      .toBe('RR 1 5, RR 2 20, RR 3 30.5, UB 1 5, UP 1 15, UB 2 20, UP 2 2, PT 4 -, UB 1 15, UP 5 15, DL 3 30.5');
    const user =
      from === db2StandIn ? 'CLERK' : from === oracleStandIn ? new URL(source.url).username.toUpperCase() : null;
    expect.soft((await target.rows('trail')).find(({ audtype }) => audtype === 'PT').auduser).toBe(user);
    expect
      .soft(await shown('latest', ...few, 'xamount', 'ibmsnap_operation'))
      .toBe('1 15 15 D, 2 2 20 U, 3 30.5 30.5 D, 4 - - I, 5 15 - I');
    expect
      .soft(await shown('history', 'ibmsnap_operation', ...few))
      .toBe('U 1 15, U 2 2, U 3 30.5, I 4 -, U 5 15, D 3 30.5');
    expect.soft(await shown('totals')).toBe('1 15 1, 2 2 1, 3 0 1');
    expect.soft(await shown('joined', ...few, 'k')).toBe('2 2 -, 4 - -, 5 15 1');
    expect.soft(await shown('pooled')).toBe("2 2 b, 2 2 o'a, 4 - o'a, 5 15 o'a");
    expect.soft(await shown('extra')).toBe("done? :k -, done? :k -, it's 3");
    if (procedure) expect.soft(await shown('calls')).toBe("128 000 3 4 it's, 16 100 1 one, 16 100 3 three, 64 011 4");
    expect(await target.rows(`${controlSchema}.ibmqrep_exceptions`)).toEqual([]);

    const mendable = ['big', 'hidden', 'mapped', 'keyed', 'totals', 'pooled'];
    const all = () =>
      Promise.all(mendable.map((table) => shown(table, ...(table === 'mapped' ? ['sale', 'gross'] : []))));
    const right = await all();
    await target.transaction([
      'DELETE FROM big',
      "UPDATE hidden SET email = 'x'",
      'UPDATE mapped SET gross = 0',
      "INSERT INTO keyed VALUES (1, 'stray')",
      'UPDATE totals SET total = 7',
      'DELETE FROM pooled WHERE id = 2',
    ]);
    await flow.cli('diff', '--repair');
    expect(await all()).toEqual(right);
    await flow.ok('refresh', flow.map, '--yes');
    await flow.wait();
    expect(await all()).toEqual(right);
    expect.soft(await shown('trail', 'audtype', 'id')).toMatch(/DL 3, RS -(, RR [245]){3}$/);
    expect.soft(await shown('latest', 'id', 'ibmsnap_operation')).toBe('1 D, 2 I, 3 D, 4 I, 5 I');
    expect.soft(await shown('joined', ...few, 'k')).toBe('2 2 -, 4 - -, 5 15 1');
    expect.soft(await shown('history', 'ibmsnap_operation')).toBe('U, U, U, I, U, D, T, I, I, I');
    if (!from.logsTruncate) return;

    await source.define('TRUNCATE TABLE sales');
    await flow.wait();
    for (const table of [...mendable, 'joined']) expect.soft(await shown(table), table).toBe('');
    expect.soft(await shown('picky', 'id')).toBe('2, 4, 5');
    expect.soft(await shown('trail', 'audtype', 'id')).toMatch(/, CR -$/);
    expect.soft(await shown('latest', 'ibmsnap_operation')).toBe('D, D, D, D, D');
  },
);

test('from MariaDB, a cascade or a swap of names takes a reshaped table out of sync', async () => {
  const [source, target] = [
    await (await siteOf(mariadb)).create(),
    await TestDatabase.create(inject('servers').target),
  ];
  const flow = Flow.between('embedded', source, target);
  await source.define(
    'CREATE TABLE parents (id int PRIMARY KEY, a text, b text)',
    'CREATE TABLE children (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE)',
  );
  await source.transaction(["INSERT INTO parents VALUES (1, 'a', 'SECRET')", 'INSERT INTO children VALUES (1, 1)']);
  flow.subscribe([
    ...rulesFor('parents', { parents: { mask: { b: 'redact' } } }),
    ...rulesFor('children', { children: { where: 'id > 0' } }),
  ]);
  const [service] = await flow.start();
  await source.transaction(['DELETE FROM parents']);
  await service.logged(/children is out of sync: a foreign key/);
  await source.define(
    'ALTER TABLE parents CHANGE a b text, CHANGE b a text',
    "INSERT INTO parents VALUES (2, 'b', 'SECRET')",
    'INSERT INTO children VALUES (2, 2)',
  );
  await until(() => target.value('SELECT 1 FROM children WHERE id = 2'));
  expect((await statesOf(flow)).parents).toMatch(/no longer fits, since . was renamed/);
  expect(await target.tool('pg_dump', ['--data-only'])).not.toMatch(/SECRET|534543524554/);
});
