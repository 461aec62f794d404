import type { Config } from '../../libs/config/config.ts';
import { nextOccurrence } from '../../libs/config/schedules.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import { tryScheduleLease } from '../../libs/schedules/lease.ts';
import { Runner } from '../../libs/schedules/runner.ts';
import { type Schedule, schedulesOf } from '../../libs/schedules/schedule.ts';

/** How soon a run whose process has died is noticed. */
const LOOK_MS = 30_000;

export async function runSchedules(config: Config, context: ServiceContext): Promise<void> {
  await Promise.all(schedulesOf(config).map((schedule) => keepSchedule(config, schedule, context)));
}

/** Every replica wakes for each occurrence. The lease and the stored time leave the work to one of them. */
function keepSchedule(config: Config, schedule: Schedule, { signal, log: parent }: ServiceContext): Promise<void> {
  const log = parent.child({ service: 'schedules' });
  return supervise(signal, log, async (session) => {
    let handled = Date.now();
    await Scope.run(session.signal, async (scope) => {
      const { control, isHeld } = await tryScheduleLease(scope, config, schedule);
      if (isHeld)
        handled = await new Runner(scope, config, control, schedule, (level, text) => log[level](text)).runIfDue();
    });
    const untilNextMs = (nextOccurrence(schedule, handled) ?? Number.POSITIVE_INFINITY) - Date.now();
    await pause(Math.max(1, Math.min(untilNextMs, LOOK_MS)), session.signal);
  });
}
