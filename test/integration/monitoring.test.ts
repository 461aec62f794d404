import { expect, test } from 'vitest';
import { OTHER_TABLES } from '../../libs/control/table-activity.ts';
import { TestDatabase } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { expectInStep, reaches, scrape } from '../support/metrics.ts';
import { until } from '../support/qrelay.ts';

test('metrics and monitor tables show rows, depth and where latency arises, and follow the lease', async () => {
  const small = Array.from({ length: 55 }, (_, i) => `small_${i}`);
  const flow = await Flow.create(
    'broker',
    ['hot', ...small].map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY, v int)`).join(';'),
  );
  flow.subscribe([{ table: '*.*', load: 'none' }], {}, { monitorSeconds: 1, heartbeatSeconds: 3600 });
  const { source, target } = flow;
  const map = `map="${flow.map}"`;
  await flow.ok('setup');
  await target.query('INSERT INTO hot VALUES (100, 0)');

  // Each stage is held back in turn, until the test has seen that much time pass.
  const started = Date.now();
  await source.query(`INSERT INTO hot SELECT g, 0 FROM generate_series(91, 100) g; UPDATE hot SET v = 1 WHERE id < 95;
    DELETE FROM hot WHERE id < 93; ${small.map((name) => `INSERT INTO ${name} VALUES (1, 1)`).join(';')}`);
  const committed = Date.now();
  await until(() => Date.now() > committed + 300);
  const capture = flow.spawn('capture');
  await reaches(capture, `qrelay_capture_queue_depth{${map}}`, (depth) => depth >= 1);
  const queued = Date.now();
  await until(() => Date.now() > queued + 300);
  const apply = flow.spawn('apply');
  await reaches(apply, `qrelay_apply_open_exceptions{${map}}`, (count) => count === 1);
  const elapsed = Date.now() - started;

  const [row] = await until(async () => {
    const rows = await target.query('SELECT * FROM asn.ibmqrep_applymon WHERE rows_applied > 0');
    return rows.length > 0 && (await target.query('SELECT 1 FROM asn.qrelay_tablemon')).length > 0 && rows;
  });
  const parts = [row.capture_latency, row.qlatency, row.apply_latency].map(Number);
  expect(parts[0]).toBeGreaterThanOrEqual(300);
  expect(parts[1]).toBeGreaterThanOrEqual(300);
  expect(parts[2]).toBeGreaterThan(0);
  expect(parts[0] + parts[1] + parts[2]).toBe(Number(row.end2end_latency));
  expect(Number(row.end2end_latency)).toBeLessThanOrEqual(elapsed);
  const tables =
    await target.query(`SELECT subname, concat_ws(' ', rows_inserted, rows_updated, rows_deleted, truncates) AS counts
    FROM asn.qrelay_tablemon ORDER BY rows_inserted DESC`);
  expect(tables).toHaveLength(51);
  expect(tables.slice(0, 2)).toEqual([
    { subname: 'public.hot', counts: '10 4 2 0' },
    { subname: OTHER_TABLES, counts: '6 0 0 0' },
  ]);

  await source.query(`UPDATE asn.ibmqrep_subs SET state = 'I' WHERE subname = 'public.small_1'`);
  await reaches(capture, `qrelay_capture_subscriptions_out_of_sync{${map}}`, (count) => count === 1);
  await reaches(apply, `qrelay_apply_queue_depth{${map}}`, (depth) => depth === 0);
  const samples = { ...(await scrape(capture)), ...(await scrape(apply)) };
  expect(samples).toMatchObject({
    [`qrelay_apply_rows_total{${map},table="public.hot",operation="UPDATE"}`]: 4,
    [`qrelay_apply_exceptions_total{${map},reason="DUPLICATE"}`]: 1,
    [`qrelay_apply_active{${map}}`]: 1,
    'qrelay_capture_active{source="from"}': 1,
    'qrelay_capture_retained_log_warning_bytes{source="from"}': 2 ** 30,
  });
  expect(samples[`qrelay_apply_stage_latency_seconds_sum{${map},stage="queue"}`]).toBeGreaterThanOrEqual(0.3);

  // Only two-way maps have those of conflicts, so the topologies' tests check them.
  expectInStep(samples, /^qrelay_(?!conflicts_)/);

  // Without its database, a process says so, and stops reporting what it no longer knows.
  for (const { server, name } of [source, target]) {
    const superuser = new TestDatabase(server);
    await superuser.each(
      `ALTER DATABASE ${name} ALLOW_CONNECTIONS false`,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`,
    );
    await superuser.close();
  }
  await reaches(capture, 'qrelay_capture_active{source="from"}', (active) => active === 0);
  await reaches(apply, `qrelay_apply_active{${map}}`, (active) => active === 0);
  const left = Object.keys({ ...(await scrape(capture)), ...(await scrape(apply)) });
  expect(left.filter((series) => !/_(total|bucket|sum|count|active)\{/.test(series))).toEqual([]);
});
