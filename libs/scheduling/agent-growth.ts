import { cpus } from 'node:os';

const SAMPLE_MS = 100;
const SPARE_CORES = 0.6;
/** A machine may be busy with other work while the target is what apply waits for. */
const ANYWAY_MS = 10_000;

function sample() {
  return { at: performance.now(), idleMs: cpus().reduce((sum, { times }) => sum + times.idle, 0) };
}

/** Starting and warming up a thread is real work, which pays off only if there is a core to run it on. */
export class AgentGrowth {
  private last = sample();
  private spareCores = 0;
  private refusedMs = 0;

  isWorthwhile(): boolean {
    const elapsedMs = performance.now() - this.last.at;
    if (elapsedMs >= SAMPLE_MS) {
      const now = sample();
      // After a long gap, the idle time is that of the lull before this work.
      const isRecent = elapsedMs < 10 * SAMPLE_MS;
      this.spareCores = isRecent ? (now.idleMs - this.last.idleMs) / elapsedMs : 0;
      this.refusedMs += isRecent ? elapsedMs : ANYWAY_MS / 4;
      this.last = now;
    }
    return this.spareCores >= SPARE_CORES || this.refusedMs >= ANYWAY_MS;
  }

  grew(): void {
    this.refusedMs = 0;
  }
}
