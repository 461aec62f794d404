import { deferred } from '../../libs/runtime/deferred.ts';

/** An agent's view of where its job stands among those in flight. */
export class Turn {
  isOldest = false;
  wary = false;
  private readonly released = deferred();
  private readonly decided = deferred();
  private readonly reached = deferred();

  /** No older job touches the same rows, so this one may write, though not commit. */
  start(): void {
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

  get oldestOrYielded(): Promise<void> {
    return this.decided.promise;
  }

  get oldest(): Promise<void> {
    return this.reached.promise;
  }
}
