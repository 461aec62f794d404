import Denque from 'denque';
import type { Position } from '../../model/position.ts';
import { positionAfter, type RestartPoint, type Scn } from './scn.ts';

const MOST_POINTS = 10_000;
/** Storing a point writes redo, which yields a new point. */
const STORE_INTERVAL_MS = 2000;

/** Remembers where reading would have to restart, for the positions that have been read and not yet released. */
export class RestartPoints {
  private readonly unreleased = new Denque<RestartPoint>();
  private unstored?: RestartPoint;
  private storedAt = 0;

  constructor(
    public latest: RestartPoint,
    private readonly store?: (point: RestartPoint) => Promise<void>,
  ) {}

  /** Everything up to `scn` has been handed over. `oldest` is where the oldest transaction that is still open began. */
  note(scn: Scn, oldest: Scn | undefined): void {
    if (scn <= this.latest.released) return;
    this.latest = { released: scn, restart: oldest !== undefined && oldest <= scn ? oldest - 1n : scn };
    if (!this.store) return;
    if (this.unreleased.length >= MOST_POINTS) this.unreleased.pop();
    this.unreleased.push(this.latest);
  }

  async release(upTo: Position): Promise<void> {
    const { unreleased } = this;
    while (!unreleased.isEmpty() && positionAfter(unreleased.peekFront()!.released) <= upTo)
      this.unstored = unreleased.shift();
    const point = this.unstored;
    if (!point || Date.now() - this.storedAt < STORE_INTERVAL_MS) return;
    [this.unstored, this.storedAt] = [undefined, Date.now()];
    await this.store?.(point);
  }
}
