import sql, { raw } from 'sql-template-tag';
import type { Logger } from '../runtime/log.ts';
import { type Control, instant, NOW } from './control.ts';
import { EXCEPTIONS } from './exceptions.ts';
import { CHUNKS, DIFFERENCES, JOBS } from './job-layout.ts';
import type { Side } from './layout.ts';
import { TABLE_MONITOR } from './table-activity.ts';

export const TRACES = { source: 'ibmqrep_captrace', target: 'ibmqrep_applytrace' };
const OPERATIONS = { info: 'INFO', warn: 'WARNING', error: 'ERROR' };

export const PRUNE_INTERVAL_MS = 300_000;

/** Records an event in the log and in the side's trace table. */
export type Trace = (level: keyof typeof OPERATIONS, description: string) => Promise<void>;

export function tracer(control: Control, side: Side, log: Logger): Trace {
  return (level, description) => {
    log[level](description);
    return storeTrace(control, side, level, description);
  };
}

export function storeTrace(control: Control, side: Side, level: keyof typeof OPERATIONS, description: string) {
  return control.insert(TRACES[side], [{ trace_time: NOW, operation: OPERATIONS[level], description }]);
}

/** What may go once it is old: the table, its time column, and which of its rows. */
const PRUNABLE: Record<Side, [table: string, time: string, condition?: string][]> = {
  source: [
    ['ibmqrep_capmon', 'monitor_time'],
    ['ibmqrep_capqmon', 'monitor_time'],
    [TRACES.source, 'trace_time'],
    ['ibmqrep_signal', 'signal_time', "signal_state IN ('C', 'F')"],
  ],
  target: [
    ['ibmqrep_applymon', 'monitor_time'],
    [TABLE_MONITOR, 'monitor_time'],
    [TRACES.target, 'trace_time'],
    [EXCEPTIONS, 'exception_time', "status IN ('forced', 'overruled', 'retried', 'dismissed') AND unsettled IS NULL"],
    [JOBS, 'ended_time'],
  ],
};

export async function pruneHistory(control: Control, side: Side, keepDays: number): Promise<void> {
  const limit = control.value(instant((Date.now() - keepDays * 86_400_000) * 1000));
  for (const [table, time, condition = '1 = 1'] of PRUNABLE[side]) {
    await control.delete(table, sql`${raw(time)} < ${limit} AND ${raw(condition)}`);
  }
  for (const table of side === 'target' ? [CHUNKS, DIFFERENCES] : []) {
    const owners = await control.select(table, sql`job_id NOT IN (SELECT job_id FROM ${control.name(JOBS)})`, {
      columns: 'DISTINCT job_id',
    });
    for (const { job_id } of owners) await control.delete(table, { job_id });
  }
}
