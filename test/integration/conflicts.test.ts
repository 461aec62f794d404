import { describe, expect, test } from 'vitest';
import { firstOf } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

// Each case is a table that starts as (1,a,b) on both sides. `damage` is done at the target, then `change` at the source.
const CASES = {
  insert_duplicate: {
    damage: "INSERT INTO $ VALUES (2, 'x', 'y')",
    change: "INSERT INTO $ VALUES (2, 'A', 'B')",
    operation: 'INSERT',
    reason: 'DUPLICATE',
    rules: 'KCA',
    forced: ['(1,a,b)', '(2,A,B)'],
  },
  update_missing: {
    damage: 'DELETE FROM $',
    change: "UPDATE $ SET a = 'A'",
    operation: 'UPDATE',
    reason: 'NOTFOUND',
    rules: 'KCA',
    forced: ['(1,A,b)'],
  },
  update_changed_differs: {
    damage: "UPDATE $ SET a = 'x'",
    change: "UPDATE $ SET a = 'A'",
    operation: 'UPDATE',
    reason: 'CHECKFAILED',
    rules: 'CA',
    forced: ['(1,A,b)'],
    clean: { K: ['(1,A,b)'] },
  },
  update_other_differs: {
    damage: 'UPDATE $ SET b = NULL',
    change: "UPDATE $ SET a = 'A'",
    operation: 'UPDATE',
    reason: 'CHECKFAILED',
    rules: 'A',
    forced: ['(1,A,b)'],
    clean: { K: ['(1,A,b)'], C: ['(1,A,)'] },
  },
  move_missing: {
    damage: 'DELETE FROM $',
    change: 'UPDATE $ SET id = 2',
    operation: 'KEY UPDATE',
    reason: 'NOTFOUND',
    rules: 'KCA',
    forced: ['(2,a,b)'],
  },
  move_duplicate: {
    damage: "INSERT INTO $ VALUES (2, 'x', 'y')",
    change: 'UPDATE $ SET id = 2',
    operation: 'KEY UPDATE',
    reason: 'DUPLICATE',
    rules: 'KCA',
    forced: ['(2,a,b)'],
  },
  delete_missing: {
    damage: 'DELETE FROM $',
    change: 'DELETE FROM $',
    operation: 'DELETE',
    reason: 'NOTFOUND',
    rules: 'KCA',
    forced: [],
  },
  delete_differs: {
    damage: "UPDATE $ SET b = 'y'",
    change: 'DELETE FROM $',
    operation: 'DELETE',
    reason: 'CHECKFAILED',
    rules: 'A',
    forced: [],
    clean: { K: [], C: [] },
  },
};
const cases = Object.entries(CASES).map(([table, one]) => ({ table, clean: {}, ...one }));
const on = (table: string, sql: string) => sql.replaceAll('$', table);
const SCHEMA = cases
  .map(({ table }) =>
    on(table, "CREATE TABLE $ (id int PRIMARY KEY, a text, b text); INSERT INTO $ VALUES (1, 'a', 'b')"),
  )
  .join(';');

async function damagedFlow(conflictRule: string, conflictAction: string) {
  const flow = await Flow.create('embedded', SCHEMA);
  flow.subscribe([{ table: '*', conflictRule, conflictAction }]);
  const [service] = await flow.start();
  const damaged = {};
  for (const { table, damage } of cases) {
    await flow.target.query(on(table, damage));
    damaged[table] = await flow.target.rows(table);
  }
  return { flow, service, damaged };
}

describe.each(['K', 'C', 'A'])('rule %s', (rule) => {
  const conflicting = cases.filter(({ rules }) => rules.includes(rule));
  const expected = (fields: object) =>
    conflicting.map(({ table, operation, reason }) => ({
      subname: `public.${table}`,
      operation,
      reason,
      conflict_rule: rule,
      ...fields,
    }));
  const COLUMNS = 'subname, operation, reason, conflict_rule, is_applied, status';

  // Rule A finds every conflict that the others do, and a table is disabled the same way under all.
  test.each(firstOf(rule === 'A' ? 3 : 2, ['ignore', 'force', 'disable']))('%s', async (action) => {
    const { flow, damaged } = await damagedFlow(rule, action);
    await flow.source.each(
      ...cases.map(({ table, change }) => on(table, change)),
      "INSERT INTO insert_duplicate VALUES (9, 'later', '')",
    );
    if (action === 'disable') {
      await until(async () => (await flow.exceptions()).length === conflicting.length);
      expect(await flow.target.column("SELECT subname FROM asn.ibmqrep_targets WHERE state = 'I' ORDER BY 1")).toEqual(
        conflicting.map(({ table }) => `public.${table}`).sort(),
      );
      expect(await flow.cli('wait')).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`qrelay start ${flow.map}/public.insert_duplicate`),
      });
      expect(await flow.target.rows('insert_duplicate')).toEqual(damaged['insert_duplicate' as string]);
      await Promise.all(conflicting.map(({ table }) => flow.ok('start', table)));
    }
    await flow.wait();

    for (const { table, rules, forced, clean } of cases) {
      const rows = !rules.includes(rule) ? clean[rule] : action === 'force' ? forced : damaged[table];
      expect(await flow.target.rows(table), table).toEqual(
        table === 'insert_duplicate' ? [...rows, '(9,later,"")'] : rows,
      );
    }
    const outcome = action === 'force' ? { is_applied: 'Y', status: 'forced' } : { is_applied: 'N', status: 'open' };
    expect(await flow.exceptions(COLUMNS)).toEqual(expected(outcome));
  });

  // Which changes conflict is settled above for each rule, and a stop goes the same way under all.
  test.each(firstOf(rule === 'K' ? 2 : 0, ['stop-queue', 'stop']))('%s', async (action) => {
    const { flow, damaged, service: first } = await damagedFlow(rule, action);
    let service = first;
    // Each stop of the process takes a restart, and the next goes the same way.
    const stops = firstOf(action === 'stop' ? 2 : conflicting.length, conflicting);
    await flow.source.each(...stops.map(({ table, change }) => on(table, change)));
    let previous: string;
    for (const { table } of stops) {
      const stop = `SELECT stop_lsn FROM asn.ibmqrep_recvqueues WHERE state = 'I' AND state_info LIKE '%${table}%'`;
      const position = await until(() => flow.target.value(stop));
      expect(position).not.toBe(previous);
      previous = position;
      expect(await flow.target.rows(table), table).toEqual(damaged[table]);
      if (action === 'stop') expect(await service.exited).toBe(1);
      else expect(service.child.exitCode).toBe(null);
      await flow.ok('queue', 'skip', flow.map, '--position', position);
      if (action === 'stop') service = flow.spawn('run');
    }
    await flow.wait();
    const exceptions = await flow.exceptions(COLUMNS);
    expect(exceptions.filter(({ reason }) => reason !== 'SKIPPED')).toEqual(
      expected({ is_applied: 'N', status: 'retried' }).slice(0, stops.length),
    );
    expect(exceptions.filter(({ reason }) => reason === 'SKIPPED').map(({ subname }) => subname)).toEqual(
      stops.map(({ table }) => `public.${table}`),
    );
  });
});

test('an exception holds whole rows, is written with its transaction, and can be read and dismissed', async () => {
  const large = "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 400) g)";
  const flow = await Flow.create(
    'broker',
    `CREATE TABLE t (id bigint PRIMARY KEY, n numeric, body text); INSERT INTO t VALUES (9007199254740993, 1.10, ${large})`,
  );
  flow.subscribe([{ table: 't', conflictRule: 'A' }]);
  expect(await flow.ok('setup')).toContain('Log before images of public.t (REPLICA IDENTITY FULL), because rule A');
  await flow.start();
  await flow.target.query("UPDATE t SET n = NULL, body = ''");
  await flow.source.query('UPDATE t SET n = 2.20; INSERT INTO t VALUES (1, 1, NULL)');
  await flow.wait();

  const body = await flow.source.value('SELECT body FROM t WHERE id > 1');
  const id = '9007199254740993';
  const rows = { before: { id, n: '1.10', body }, after: { id, n: '2.20', body }, found: { id, n: null, body: '' } };
  expect(await flow.cli('exceptions', 'list', '--table', 'tt')).toMatchObject({ code: 2, stdout: '' });
  const [listed] = await flow.json('exceptions', 'list', '--table', 't');
  expect(listed).toMatchObject({ ...rows, subscription: 'public.t', reason: 'CHECKFAILED', applied: false });
  expect(await flow.ok('exceptions', 'show', listed.id)).toMatch(/n +"1.10" +"2.20" +NULL/);
  const sameCommit =
    'SELECT pg_xact_commit_timestamp(e.xmin) = pg_xact_commit_timestamp(t.xmin) FROM asn.ibmqrep_exceptions e, t WHERE id = 1';
  expect(await flow.target.value(sameCommit)).toBe('t');
  expect(await flow.cli('status')).toMatchObject({ code: 1, stdout: expect.stringContaining('open exceptions (1)') });
  await flow.ok('exceptions', 'dismiss', listed.id);
  await flow.ok('status');
});

test('force restores a missing row together with its unchanged large value', async () => {
  const flow = await Flow.create(
    'embedded',
    "CREATE TABLE t (id int PRIMARY KEY, n int, body text); INSERT INTO t SELECT 1, 0, string_agg(md5(g::text), '') FROM generate_series(1, 400) g",
  );
  flow.subscribe([{ table: 't', conflictAction: 'F' }]);
  await flow.start();
  await flow.target.query('DELETE FROM t');
  await flow.source.query('UPDATE t SET n = 1');
  await flow.expectSame();
  await flow.ok('status');
});

describe('a change that the target refuses', () => {
  async function refusing(rules = {}, map = {}) {
    const flow = await Flow.create(
      'broker',
      'CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE other (id int PRIMARY KEY)',
    );
    await flow.target.query('CREATE TABLE t (id int PRIMARY KEY, v varchar(3))');
    flow.subscribe([{ table: 't', ...rules }, { table: 'other' }], { pack: 100, ...map });
    const services = await flow.start();
    await flow.ok('stop', flow.map);
    await flow.source.each(
      "INSERT INTO t VALUES (1, 'a')",
      "INSERT INTO other VALUES (2); INSERT INTO t VALUES (2, 'private')",
      "INSERT INTO t VALUES (3, 'c'); INSERT INTO other VALUES (3)",
    );
    await flow.ok('start', flow.map);
    return { flow, services };
  }

  test('stops the queue after the last good transaction, across restarts, until it is mended', async () => {
    const { flow, services } = await refusing();
    const { code, stderr } = await flow.cli('wait');
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /INSERT of public.t failed with SQLERROR: value too long.*qrelay start .*qrelay queue skip \w+ --position [0-9a-f]{32}/,
    );
    expect([await flow.target.rows('t'), await flow.target.rows('other')]).toEqual([['(1,a)'], []]);
    expect(await flow.ok('queue', 'peek', flow.map)).toContain('INSERT public.t {"id":"2","v":"private"}');
    expect(await flow.cli('queue', 'skip', flow.map, '--position', '1')).toMatchObject({ code: 2 });

    await services[1].kill();
    await flow.spawn('apply').logged(/is stopped/);
    await flow.target.query('ALTER TABLE t ALTER v TYPE text');
    await flow.ok('start', flow.map);
    await flow.expectSame();
    await flow.ok('status');
    expect(services[1].stderr).not.toContain('private');
  });

  test('can be skipped whole', async () => {
    const { flow } = await refusing();
    const [, position] = (await flow.cli('wait')).stderr.match(/--position (\w+)/);
    await flow.ok('queue', 'skip', flow.map, '--position', position);
    await flow.wait();
    expect([await flow.target.rows('t'), await flow.target.rows('other')]).toEqual([['(1,a)', '(3,c)'], ['(3)']]);
    expect(await flow.exceptions('reason, after_row')).toEqual([
      { reason: 'SQLERROR', after_row: '{"v": "private", "id": "2"}' },
      { reason: 'SKIPPED', after_row: '{"id": "2"}' },
      { reason: 'SKIPPED', after_row: '{"v": "private", "id": "2"}' },
    ]);
  });

  test('is recorded and passed over when its SQLSTATE is listed', async () => {
    const { flow } = await refusing({ okSqlStates: [22001] });
    await flow.expectSame('other');
    expect(await flow.target.rows('t')).toEqual(['(1,a)', '(3,c)']);
    expect(await flow.exceptions('reason, sqlstate, is_applied')).toEqual([
      { reason: 'OKSQLSTATE', sqlstate: '22001', is_applied: 'N' },
    ]);
  });

  test('disables only its own table, whose later changes are kept', async () => {
    const { flow } = await refusing({ errorAction: 'disable' });
    await until(async () => (await flow.target.rows('other')).length === 2);
    expect(await flow.target.rows('t')).toEqual(['(1,a)']);
    await flow.ok('start', 'public.t');
    await flow.wait();
    expect(await flow.target.rows('t')).toEqual(['(1,a)', '(3,c)']);
  });

  test('ends the process when the error action is stop', async () => {
    const { services } = await refusing({ errorAction: 'S' });
    expect(await services[1].exited).toBe(1);
  });

  test('in a large transaction leaves none of it applied', async () => {
    const flow = await Flow.create('broker', 'CREATE TABLE t (id int PRIMARY KEY)');
    await flow.target.query('CREATE TABLE t (id int PRIMARY KEY CONSTRAINT small CHECK (id < 4000))');
    flow.subscribe([{ table: 't' }], { maxMessageKb: 8 });
    await flow.start();
    await flow.source.query('INSERT INTO t SELECT generate_series(1, 4000)');
    expect(await flow.cli('wait')).toMatchObject({ code: 1 });
    expect(await flow.target.rows('t')).toEqual([]);
    await flow.target.query('ALTER TABLE t DROP CONSTRAINT small');
    await flow.ok('start', flow.map);
    await flow.expectSame();
  });
});
