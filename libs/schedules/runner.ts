import type { Config } from '../config/config.ts';
import { actionOf, nextOccurrence } from '../config/schedules.ts';
import { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import type { Database } from '../engines/engine.ts';
import { messageOf } from '../model/errors.ts';
import { redact } from '../runtime/redact.ts';
import type { Scope } from '../runtime/scope.ts';
import { beginRun, endRun, handledUntil, lastRun, markHandled, type Run, recordStep } from './runs.ts';
import type { Schedule } from './schedule.ts';
import { runStep } from './steps.ts';

export const INTERRUPTED = 'Its process ended before it did.';

export type Tell = (level: 'info' | 'error', text: string) => void;

/** Works on one schedule, under its lease. */
export class Runner {
  constructor(
    private readonly scope: Scope,
    private readonly config: Config,
    private readonly control: Control<Database>,
    private readonly schedule: Schedule,
    private readonly tell: Tell,
  ) {}

  /** Runs the schedule if it is due. Returns the time up to which its occurrences are dealt with. */
  async runIfDue(): Promise<number> {
    const { control, schedule } = this;
    await this.closeAbandonedRun();
    const now = Date.now();
    const handled = await handledUntil(control, schedule, now);
    const owed = nextOccurrence(schedule, handled);
    if (owed === undefined || owed > now) return handled;
    const due = nextOccurrence(schedule, Math.max(handled, now - schedule.lateMinutes * 60_000));
    if (due !== undefined && due <= now) await this.run(due);
    else {
      const reason = `It could not be started within ${schedule.lateMinutes} minutes of its time.`;
      await control.transaction(async (inside) => {
        await markHandled(inside, schedule, now);
        await beginRun(inside, schedule, owed);
        await endRun(inside, schedule, 'missed', reason);
      });
      this.tell('error', `${schedule.name} was missed. ${reason}`);
    }
    return handledUntil(control, schedule, now);
  }

  async runNow(): Promise<Run> {
    await this.closeAbandonedRun();
    await this.run(undefined);
    return (await lastRun(this.control, this.schedule))!;
  }

  /** The lease was free, so nobody is working on it. Its steps are not repeated: nobody chose this time for them. */
  private async closeAbandonedRun(): Promise<void> {
    if (await this.end('failed', INTERRUPTED)) this.tell('error', `${this.schedule.name} failed. ${INTERRUPTED}`);
  }

  private async run(due: number | undefined): Promise<void> {
    const { scope, control, schedule } = this;
    const number = await control.transaction(async (inside) => {
      await markHandled(inside, schedule, Date.now());
      return beginRun(inside, schedule, due);
    });
    for (const [i, step] of schedule.steps.entries()) {
      const { verb, subject } = actionOf(step);
      const label = `step ${i + 1} (${verb} ${subject})`;
      await recordStep(control, schedule, number, i + 1);
      // Connections of its own, since a long step leaves the others idle for long enough to be dropped.
      const connections = scope.own(new Connections(this.config));
      try {
        this.tell('info', `${schedule.name}, ${label}: ${await runStep(connections, schedule, step, scope.signal)}`);
      } catch (error) {
        scope.signal.throwIfAborted();
        const reason = `At ${label}: ${redact(messageOf(error))}`;
        await this.end('failed', reason);
        return this.tell('error', `${schedule.name} failed. ${reason}`);
      } finally {
        await connections.close();
      }
    }
    await this.end('succeeded', null);
  }

  /** The occurrences that came while it ran are passed over. */
  private end(state: Run['state'], reason: string | null): Promise<boolean> {
    return this.control.transaction(async (inside) => {
      const wasRunning = await endRun(inside, this.schedule, state, reason);
      if (wasRunning && reason !== INTERRUPTED) await markHandled(inside, this.schedule, Date.now());
      return wasRunning;
    });
  }
}
