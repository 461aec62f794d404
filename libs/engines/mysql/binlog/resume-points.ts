import type { Position } from '../../../model/position.ts';
import { type LogPoint, positionOf } from '../log-point.ts';

const EVERY_MS = 100;
const MOST_POINTS = 2000;

/** Places from which the log could be read again, until a release makes one of them the place to start. */
export class ResumePoints {
  private points: LogPoint[] = [];
  private addedAt = 0;

  get isDue(): boolean {
    return performance.now() - this.addedAt > EVERY_MS;
  }

  add(point: LogPoint): void {
    this.addedAt = performance.now();
    if (this.points.length >= MOST_POINTS) this.points = this.points.filter((_, i) => i % 2 === 0);
    this.points.push(point);
  }

  /** The last one that leaves out nothing after the position, if there is a new one. */
  take(upTo: Position): LogPoint | undefined {
    const later = this.points.findIndex((point) => positionOf(point) > upTo);
    return this.points.splice(0, later < 0 ? this.points.length : later).at(-1);
  }
}
