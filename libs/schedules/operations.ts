import type { Config } from '../config/config.ts';
import { actionOf, nextOccurrence } from '../config/schedules.ts';
import type { Connections } from '../control/connections.ts';
import { requireControlTables } from '../control/migrate.ts';
import { messageOf, QrelayError } from '../model/errors.ts';
import { pause, Scope } from '../runtime/scope.ts';
import { scheduleLease, tryScheduleLease } from './lease.ts';
import { INTERRUPTED, Runner, type Tell } from './runner.ts';
import { lastRun, type Run } from './runs.ts';
import { findSchedule, type Schedule, schedulesOf } from './schedule.ts';

const RETRY_MS = 100;

export interface ScheduleStatus {
  name: string;
  cron: string;
  timeZone: string;
  steps: string[];
  next: string | null;
  last: Run | null;
  /** Why its record cannot be read, if it cannot. */
  problem: string | null;
}

export function listSchedules(connections: Connections): Promise<ScheduleStatus[]> {
  return Promise.all(
    schedulesOf(connections.config).map(async (schedule) => {
      const { name, cron, timeZone } = schedule;
      const next = nextOccurrence(schedule, Date.now());
      return {
        name,
        cron,
        timeZone,
        steps: schedule.steps.map(actionOf).map(({ verb, subject }) => `${verb} ${subject}`),
        next: next === undefined ? null : new Date(next).toISOString(),
        ...(await readLast(connections, schedule).then(
          (last) => ({ last, problem: null }),
          (error) => ({ last: null, problem: messageOf(error) }),
        )),
      };
    }),
  );
}

async function readLast(connections: Connections, schedule: Schedule): Promise<Run | null> {
  const control = await connections.control(schedule.database);
  await requireControlTables(control, schedule.side);
  const run = await lastRun(control, schedule);
  if (run?.state !== 'running' || (await control.session.isLeased(scheduleLease(control, schedule))))
    return run ?? null;
  // It may have ended between the two questions.
  const again = (await lastRun(control, schedule))!;
  return again.state === 'running' && again.number === run.number
    ? { ...again, state: 'failed', reason: INTERRUPTED }
    : again;
}

/** Runs its steps in this process, and returns once they have ended. Throws if it is running already. */
export async function runSchedule(
  config: Config,
  name: string,
  tell: Tell = () => {},
  signal = new AbortController().signal,
): Promise<Run> {
  const schedule = findSchedule(config, name);
  let run: Run | undefined;
  while (!run) {
    signal.throwIfAborted();
    await Scope.run(signal, async (scope) => {
      const { control, isHeld } = await tryScheduleLease(scope, config, schedule);
      if (isHeld) run = await new Runner(scope, config, control, schedule, tell).runNow();
      else if ((await lastRun(control, schedule))?.state === 'running')
        throw new QrelayError(`${name} is running already.`, 'Wait for that run to end.');
      // The holder is only looking whether it is due.
      else await pause(RETRY_MS, scope.signal);
    });
  }
  return run;
}
