import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { addressOf, apiClient } from '../browser/api-client.ts';
import { TestDatabase } from '../support/database.ts';
import { Qrelay } from '../support/qrelay.ts';
import { percentile, printRows } from './report.ts';
import type { Rig } from './rig.ts';

const LIMIT_MS = 300;
const CALLS = 20;
const TOKEN = 'a-token-for-the-benchmark';

/** All open but the oldest few, which alone have the rare values: the worst case for a walk from the newest. */
const exceptions = (rows: number) => `
  INSERT INTO asn.ibmqrep_exceptions (exception_time, recvq, src_commit_lsn, subname, reason, operation, text,
                                      is_applied, before_row, after_row, found_row, status)
  SELECT now() - (${rows} - g) * interval '100 ms', 'qrelay.m', '0/1',
         CASE WHEN g <= 10 THEN 'public.rare' ELSE 'public.t' || g % 20 END,
         CASE WHEN g <= 10 THEN 'SKIPPED' WHEN g % 2 = 0 THEN 'NOTFOUND' ELSE 'DUPLICATE' END,
         CASE WHEN g <= 10 THEN 'DELETE' WHEN g % 2 = 0 THEN 'UPDATE' ELSE 'INSERT' END,
         'The row was not as expected.', 'N', r, r, r, CASE WHEN g <= 5 THEN 'dismissed' ELSE 'open' END
    FROM generate_series(1, ${rows}) g, jsonb_build_object('id', g::text, 'name', md5(g::text)) r`;

/** A day of history at the default interval, with 20 busy tables. */
const MONITOR_ROWS = `
  INSERT INTO asn.ibmqrep_applymon (monitor_time, recvq, rows_applied, trans_applied, capture_latency, qlatency, apply_latency)
  SELECT now() - g * interval '10 s', 'qrelay.m', g, g, 1, 2, 3 FROM generate_series(1, 8640) g;
  INSERT INTO asn.qrelay_tablemon (monitor_time, recvq, subname, rows_inserted, rows_updated, rows_deleted, truncates)
  SELECT now() - g * interval '10 s', 'qrelay.m', 'public.t' || t, g, t, 0, 0 FROM generate_series(1, 8640) g, generate_series(1, 20) t`;

function pages(secondPage: string): string[] {
  const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toJSON();
  const filters = [
    'openOnly=true',
    `openOnly=true&cursor=${secondPage}`,
    'limit=50',
    'status=dismissed',
    'status=forced',
    'openOnly=true&subscription=public.t7',
    'openOnly=true&subscription=public.rare',
    'subscription=public.rare',
    'openOnly=true&reason=SKIPPED',
    'reason=SQLERROR',
    'openOnly=true&operation=DELETE',
    'openOnly=true&reason=NOTFOUND&operation=INSERT',
    'openOnly=true&subscription=public.t7&reason=NOTFOUND',
    `openOnly=true&since=${hoursAgo(1)}`,
    `openOnly=true&since=${hoursAgo(-1)}`,
    `until=${hoursAgo(24)}`,
  ];
  const ofMap = ['exceptions/7', 'subscriptions', 'jobs', 'activity?minutes=1440', 'hot-tables?minutes=1440'];
  return [
    '/status',
    '/events',
    '/audit',
    ...[...ofMap, ...filters.map((filter) => `exceptions?${filter}`)].map((page) => `/maps/m/${page}`),
  ];
}

/** How long the console's requests take beside a million exceptions. */
export async function consolePages(rig: Pick<Rig, 'source' | 'target' | 'scale'>): Promise<void> {
  const rows = Math.round(1_000_000 * rig.scale);
  const [source, target] = await Promise.all(
    [rig.source, rig.target].map(({ address }) => TestDatabase.create(address)),
  );
  await source.query('CREATE TABLE t (id int PRIMARY KEY)');
  const cwd = mkdtempSync(join(tmpdir(), 'qrelay-bench-'));
  const queueMaps = { m: { source: 'from', target: 'to', subscriptions: [{ table: 't' }] } };
  writeFileSync(join(cwd, 'qrelay.yaml'), stringify({ databases: { from: source.url, to: target.url }, queueMaps }));
  const service = new Qrelay(['run'], { cwd, env: { QRELAY_ADMIN_TOKEN: TOKEN } });
  const { ok } = apiClient(await addressOf(service), TOKEN);
  await target.each(exceptions(rows), MONITOR_ROWS, 'ANALYZE');

  const results: string[][] = [];
  for (const page of pages((await ok('GET /maps/m/exceptions?openOnly=true')).next)) {
    const times: number[] = [];
    while (times.length < CALLS) {
      const startedAt = performance.now();
      await ok(`GET ${page}`);
      times.push(performance.now() - startedAt);
    }
    const slowest = Math.max(...times);
    if (slowest > LIMIT_MS) process.exitCode = 1;
    results.push([
      page.slice(0, 80),
      percentile(times, 0.5).toFixed(0),
      `${slowest.toFixed(0)}${slowest > LIMIT_MS ? ' TOO SLOW' : ''}`,
    ]);
  }
  printRows(
    `Console: ${rows.toLocaleString('en')} exceptions, ${CALLS} calls each, limit ${LIMIT_MS} ms`,
    ['', 'median ms', 'slowest ms'],
    results,
  );
  await service.kill();
  rmSync(cwd, { recursive: true });
  await Promise.all([source.drop(), target.drop()]);
}
