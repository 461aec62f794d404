import sql, { type Sql } from 'sql-template-tag';
import { RUNS, SCHEDULES } from '../control/alert-layout.ts';
import { type Control, type Fields, instant } from '../control/control.ts';
import type { Schedule } from './schedule.ts';

const RUNS_KEPT = 1000;

export interface Run {
  number: number;
  state: 'running' | 'succeeded' | 'failed' | 'missed';
  /** The occurrence that it is for. Null if it was asked for by hand. */
  due: string | null;
  started: string;
  ended: string | null;
  /** The step that it has come to, from 1. */
  step: number;
  reason: string | null;
}

const rowOf = ({ queue, name }: Schedule) => ({ qname: queue, schedule_name: name });
const rowsWhere = ({ queue, name }: Schedule, condition: Sql) =>
  sql`qname = ${queue} AND schedule_name = ${name} AND ${condition}`;
const at = (ms: number | undefined) => instant(ms === undefined ? undefined : ms * 1000);
const timetable = ({ cron, timeZone }: Schedule) => `${cron} ${timeZone}`;

async function newestRun(control: Control, schedule: Schedule, match: Fields | Sql): Promise<Run | undefined> {
  const times = ['due', 'started', 'ended'].map(
    (name) => `${control.session.dialect.micros(`${name}_time`)} AS ${name}`,
  );
  const columns = `run_number, state, step_number, state_info, ${times.join(', ')}`;
  const [row] = await control.select(RUNS[schedule.side], match, { columns, order: 'run_number DESC', limit: 1 });
  const iso = (micros?: string | null) => (micros ? new Date(Number(micros) / 1000).toISOString() : null);
  return (
    row && {
      number: Number(row.run_number),
      state: row.state as Run['state'],
      due: iso(row.due),
      started: iso(row.started)!,
      ended: iso(row.ended),
      step: Number(row.step_number),
      reason: row.state_info ?? null,
    }
  );
}

export const lastRun = (control: Control, schedule: Schedule) => newestRun(control, schedule, rowOf(schedule));

export const lastOutcome = (control: Control, schedule: Schedule) =>
  newestRun(control, schedule, rowsWhere(schedule, sql`state <> 'running'`));

// Those below are for the holder of the schedule's lease.

/** Every occurrence up to this time is dealt with. A schedule that is new, or has new times, starts from `now`. */
export async function handledUntil(control: Control, schedule: Schedule, now: number): Promise<number> {
  const columns = `cron, ${control.session.dialect.micros('handled_time')} AS handled`;
  const [row] = await control.select(SCHEDULES[schedule.side], rowOf(schedule), { columns });
  if (row?.cron === timetable(schedule)) return Number(row.handled) / 1000;
  await markHandled(control, schedule, now);
  return now;
}

export async function markHandled(control: Control, schedule: Schedule, until: number): Promise<void> {
  const fields = { cron: timetable(schedule), handled_time: at(until) };
  await control.upsert(SCHEDULES[schedule.side], fields, rowOf(schedule));
}

/** Returns the run's number. */
export async function beginRun(control: Control, schedule: Schedule, due: number | undefined): Promise<number> {
  const number = ((await lastRun(control, schedule))?.number ?? 0) + 1;
  const times = { due_time: at(due), started_time: at(Date.now()) };
  await control.insert(RUNS[schedule.side], [
    { ...rowOf(schedule), run_number: number, ...times, state: 'running', step_number: 0 },
  ]);
  await control.delete(RUNS[schedule.side], rowsWhere(schedule, sql`run_number <= ${number - RUNS_KEPT}`));
  return number;
}

export async function recordStep(control: Control, schedule: Schedule, number: number, step: number): Promise<void> {
  await control.update(RUNS[schedule.side], { step_number: step }, { ...rowOf(schedule), run_number: number });
}

/** Returns whether there was a run to end. */
export async function endRun(control: Control, schedule: Schedule, state: Run['state'], reason: string | null) {
  const outcome = { state, state_info: reason, ended_time: at(Date.now()) };
  return (await control.update(RUNS[schedule.side], outcome, { ...rowOf(schedule), state: 'running' })) > 0;
}
