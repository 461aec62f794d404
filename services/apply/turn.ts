import type { Contest } from '../../libs/changes/change-set.ts';
import { deferred } from '../../libs/runtime/deferred.ts';

/** An agent's view of where its job stands among those in flight. */
export class Turn {
  isOldest = false;
  wary = false;
  /** Time spent waiting for older jobs in the middle of a write. */
  waitedMs = 0;
  private contested: Int32Array = new Int32Array();
  private readonly released = deferred();
  private readonly decided = deferred();
  private readonly reached = deferred();

  /** The job may write all but the contested rows, though not commit. */
  start(contested: Int32Array): void {
    this.contested = contested;
    this.released.resolve();
  }

  /** The oldest job may be waiting for one of this one's locks. */
  yield(): void {
    this.decided.resolve();
  }

  becomeOldest(wary: boolean): void {
    this.isOldest = true;
    this.wary = wary;
    for (const { resolve } of [this.released, this.decided, this.reached]) resolve();
  }

  get mayWrite(): Promise<void> {
    return this.released.promise;
  }

  get oldest(): Promise<void> {
    return this.reached.promise;
  }

  /** Resolves to true once the job is the oldest, or to false if it must roll back first. */
  async comes(): Promise<boolean> {
    const startedAt = performance.now();
    await this.decided.promise;
    this.waitedMs += performance.now() - startedAt;
    return this.isOldest;
  }

  get contest(): Contest | undefined {
    return this.isOldest ? undefined : { keys: this.contested, isOver: () => this.comes() };
  }
}
