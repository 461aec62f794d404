import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { drivers } from '../conformance/drivers.ts';
import { postgres } from '../conformance/postgres.ts';
import { uniqueName } from '../support/database.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';

const TOKEN = 'the-token-of-an-operator';

test('the API previews a rule, keeps within what the file allows, and refreshes what an edit makes stale', async () => {
  const flow = await Flow.create(
    'embedded',
    `CREATE TABLE kinds (k int PRIMARY KEY, label text); INSERT INTO kinds VALUES (1, 'one'), (2, 'two');
     CREATE TABLE staff (id int PRIMARY KEY, pay text); INSERT INTO staff VALUES (1, 'hush-pay');
     CREATE TABLE sales (id int PRIMARY KEY, k int, amount numeric(22,2), card text, pin text);
     INSERT INTO sales VALUES (1, 1, 12345678901234567890.01, 'hush-1234', '1'), (2, 2, 1, 'hush-5678', '2'),
       (3, 1, 5, NULL, 'hush'), (4, 1, 7, NULL, '4');
     CREATE TABLE big AS SELECT n AS id, repeat('x', 100) AS pad FROM generate_series(1, 200000) n`,
  );
  writeFileSync(join(flow.folder, 'odd.mjs'), 'export const row = (row) => (row.id % 2 ? row : null);');
  const masked = { table: 'staff', mask: { pay: 'redact' } };
  flow.subscribe([{ table: 'kinds' }, masked], {}, { exits: { odd: 'odd.mjs' } });
  const service = flow.spawn('run', { QRELAY_ADMIN_TOKEN: TOKEN });
  const { call, ok } = apiClient(await addressOf(service), TOKEN);
  await flow.wait();
  const list = `/maps/${flow.map}/subscriptions`;
  const preview = (rule: object, rows?: number) => ok(`POST /maps/${flow.map}/preview`, { rule, rows });

  const shown = await preview({
    table: 'sales',
    where: 'amount > 2 AND CAST(pin AS int) > 0',
    excludeColumns: ['pin'],
    mask: { card: { keepLast: 4 } },
    rename: { id: 'sale' },
    derive: { label: '%GETCOL(label, kinds, k, k)', share: 'CAST(14 / (amount - 7) AS int)' },
  });
  expect(shown.source.columns).toEqual(['id', 'k', 'amount']);
  expect(shown.source.rows.map(({ values, outcome, problem }) => [values[0], outcome, problem])).toEqual([
    ['1', 'sent', null],
    ['2', 'left-out', null],
    ['3', 'failed', expect.stringContaining('could not be filtered')],
    ['4', 'failed', expect.stringContaining('zero')],
  ]);
  expect(shown.target.columns.map(({ name }) => name)).toEqual(['sale', 'k', 'amount', 'card', 'label', 'share']);
  expect(shown.target.rows).toEqual([['1', '1', '12345678901234567890.01', '*****1234', 'one', '0']]);
  const totals = { table: 'sales', type: 'summary', summary: { groupBy: { k: 'k' }, sum: { total: 'amount' } } };
  expect((await preview(totals)).target.rows).toEqual([
    ['1', '12345678901234567902.01', '3'],
    ['2', '1', '1'],
  ]);
  const dropped = await preview({ table: 'sales', rename: { card: null, pin: null }, exits: ['odd'] });
  expect(dropped.target.rows.map(([id]) => id)).toEqual(['1', '3']);
  expect(JSON.stringify([shown, dropped, await preview(masked)])).not.toContain('hush');
  expect((await preview({ table: 'kinds', type: 'audit' })).target.rows).toHaveLength(2);

  expect((await preview({ table: 'big' }, 3)).target.rows.map(([id]) => id)).toEqual(['1', '2', '3']);
  await flow.source.query('ALTER TABLE big ADD PRIMARY KEY (id); UPDATE big SET id = 0 WHERE id = 200000');
  expect((await preview({ table: 'big' }, 3)).target.rows.map(([id]) => id).sort()).toEqual(['0', '1', '2']);

  const copy = { name: 'copy', target: 'copy' };
  for (const [rule, problem] of [
    [{ table: 'sales', where: 'amount > amont' }, '\n  amount > amont\n           ^\n'],
    [{ table: 'sales', cast: { k: 'int); DROP TABLE kinds; --' } }, 'cast.k'],
    [{ table: 'sales', exits: ['./odd.mjs'] }, 'There is no exit'],
    [{ table: 'sales', resolve: { exit: 'node:fs' } }, 'There is no exit'],
    [{ table: 'sales', sql: { insert: 'DELETE FROM kinds' } }, 'any statement'],
    [{ table: 'staff', ...copy }, 'cannot undo'],
    [{ ...masked, ...copy, where: "pay LIKE 'h%'" }, 'cannot undo'],
    [{ ...masked, ...copy, changeWhere: "pay LIKE 'h%'" }, 'cannot undo'],
  ] as const) {
    expect((await call(`POST /maps/${flow.map}/preview`, { rule })).body.problem).toContain(problem);
    expect((await call(`POST ${list}`, { rules: [rule] })).body.problem).toContain(problem);
  }
  expect((await call(`POST /maps/${flow.map}/preview`, { rule: { table: 's*' } })).status).not.toBe(200);
  expect(await flow.target.tables()).toEqual(['public.kinds', 'public.staff']);

  const few = { table: 'sales', name: 'few', target: 'few', columns: ['id'], where: 'id < 2' };
  await ok(`POST ${list}`, { rules: [{ table: 'sales' }, few, { ...masked, ...copy }] });
  expect((await call(`POST ${list}`, { rules: [{ ...few, table: 'kinds' }] })).body.problem).toContain('already');
  const read = async (name: string) => (await ok(`GET ${list}`)).find((one) => one.name === name);
  const edit = async (change: object, existingRows?: string) => {
    await flow.wait();
    const { rule, version } = await read('few');
    const answer = await call(`PUT ${list}/few`, { rule: { ...rule, ...change }, version, existingRows });
    await flow.wait();
    return [answer.body.remedy ?? answer.status, ...(await flow.target.rows('few'))];
  };
  expect(await edit({ name: 'other' })).toEqual(['Remove it, and add it again.', '(1)']);
  expect(await edit({ where: 'id < 3' })).toEqual([expect.stringContaining('existingRows'), '(1)']);
  expect(await edit({ where: 'id < 3', columns: ['id', 'k'] }, 'refresh')).toEqual([200, '(1,1)', '(2,2)']);
  expect(await edit({ where: 'id > 3' }, 'keep')).toEqual([200, '(1,1)', '(2,2)']);
  expect(await edit({ conflictAction: 'force' }, 'refresh')).toEqual([200, '(1,1)', '(2,2)']);
  await flow.source.query('INSERT INTO sales (id, k) VALUES (0, 0), (9, 9)');
  await flow.wait();
  expect(await flow.target.rows('few')).toEqual(['(1,1)', '(2,2)', '(9,9)']);

  await ok(`DELETE ${list}/few?version=${(await read('few')).version}`);
  await flow.source.query('DELETE FROM sales WHERE id = 9');
  await flow.expectSame('sales');
  expect(await flow.target.rows('copy')).toEqual(['(1,***)']);
  expect(service.stderr).toContain('admin asks for: preview');
  expect(service.stderr).not.toContain('hush');
});

test.for(IS_FULL_RUN ? drivers.filter((driver) => driver !== postgres) : [])(
  'a preview reads the first rows at a $name source, with a key or with none',
  { timeout: 300_000 },
  async (driver, { skip }) => {
    if (driver.unavailable) skip(driver.unavailable);
    const [from, to] = [await driver.start(), await postgres.start()];
    onTestFinished(async () => void (await Promise.all([from.stop(), to.stop()])));
    const controlSchema = uniqueName('asn');
    const source = await from.create(controlSchema);
    const flow = Flow.between('embedded', source, await to.create(controlSchema));
    await source.define(
      'CREATE TABLE filed (id int NOT NULL PRIMARY KEY)',
      'CREATE TABLE keyed (a int NOT NULL, b int NOT NULL, PRIMARY KEY (a, b))',
      'CREATE TABLE loose (a int, b int)',
    );
    await source.transaction([1, 2, 3, 4].map((n) => `INSERT INTO keyed VALUES (${n}, ${n})`));
    const many = 'keyed k1, keyed k2, keyed k3, keyed k4, keyed k5, keyed k6, keyed k7, keyed k8';
    await source.transaction([`INSERT INTO loose SELECT 2, 2 FROM ${many}`]);
    flow.subscribe([{ table: 'filed' }], {}, { controlSchema });
    await flow.ok('setup');
    const { ok } = apiClient(await addressOf(flow.spawn('admin', { QRELAY_ADMIN_TOKEN: TOKEN })), TOKEN);
    const preview = async (table: string) =>
      (await ok(`POST /maps/${flow.map}/preview`, { rule: { table, where: 'a > 1' }, rows: 2 })).target.rows.join(' ');
    expect([await preview('loose'), await preview('keyed')]).toEqual(['2,2 2,2', '2,2']);
  },
);
