import sql, { raw } from 'sql-template-tag';
import type { QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { type Control, instant } from '../control/control.ts';
import { openTarget } from '../control/lookup.ts';

const MOST_POINTS = 180;
const HOT_TABLES = 20;

function lately(control: Control, { queue }: QueueMapConfig, minutes: number) {
  return sql`recvq = ${queue} AND monitor_time > ${control.value(instant((Date.now() - minutes * 60_000) * 1000))}`;
}

/** Apply's monitor rows, oldest first, merged into steps. A step with no point is one in which apply did not run. */
export async function readActivity(connections: Connections, map: QueueMapConfig, minutes: number) {
  const { control } = await openTarget(connections, map);
  const { monitorSeconds } = connections.config;
  const stepSeconds = Math.ceil((minutes * 60) / MOST_POINTS / monitorSeconds) * monitorSeconds;
  const step = raw(`FLOOR(${control.session.dialect.micros('monitor_time')} / ${stepSeconds * 1e6})`);
  const mean = (column: string) => raw(`AVG(${column} * 1.0) AS ${column}`);
  const rows = await control.session.query(sql`
    SELECT ${step} AS step, ${mean('rows_applied')}, ${mean('trans_applied')}, ${mean('rows_not_applied')},
           ${mean('capture_latency')}, ${mean('qlatency')}, ${mean('apply_latency')}, MAX(qdepth) AS qdepth
      FROM ${control.name('ibmqrep_applymon')} WHERE ${lately(control, map, minutes)} GROUP BY ${step} ORDER BY 1`);
  const number = (text?: string | null) => (text ? Number(text) : null);
  const rate = (text?: string | null) => Number(text) / monitorSeconds;
  return {
    stepSeconds,
    points: rows.map((row) => ({
      time: new Date(Number(row.step) * stepSeconds * 1000).toISOString(),
      rowsPerSecond: rate(row.rows_applied),
      transactionsPerSecond: rate(row.trans_applied),
      notAppliedPerSecond: rate(row.rows_not_applied),
      captureMs: number(row.capture_latency),
      queueMs: number(row.qlatency),
      applyMs: number(row.apply_latency),
      depth: number(row.qdepth),
    })),
  };
}

/** The tables with the most changes, busiest first. */
export async function readHotTables(connections: Connections, map: QueueMapConfig, minutes: number) {
  const { control } = await openTarget(connections, map);
  const rows = await control.session.query(sql`
    SELECT subname, SUM(rows_inserted) AS inserted, SUM(rows_updated) AS updated, SUM(rows_deleted) AS deleted
      FROM ${control.name('qrelay_tablemon')} WHERE ${lately(control, map, minutes)} GROUP BY subname
     ORDER BY SUM(rows_inserted + rows_updated + rows_deleted) DESC, subname
     ${raw(control.session.dialect.limit(HOT_TABLES))}`);
  return rows.map((row) => ({
    name: row.subname!,
    inserts: Number(row.inserted),
    updates: Number(row.updated),
    deletes: Number(row.deleted),
  }));
}
