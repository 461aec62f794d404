const FEWEST_ROWS = 32;
const MOST_ROWS = 40_000;
/** Long enough to hide round trips and commits, short enough that slow rows spread over the agents. */
const AIM_MS = 300;

export const MAX_GROUP_BYTES = 8 * 1024 * 1024;

/** Learns how many rows make a group that the target writes in about AIM_MS. */
export class GroupSize {
  rows = 200;

  observe(rows: number, elapsedMs: number): void {
    const fitting = (rows * AIM_MS) / Math.max(elapsedMs, 1);
    // A small group's time is mostly fixed cost, which says nothing against a larger one.
    if (rows < this.rows / 2 && fitting < this.rows && elapsedMs < AIM_MS) return;
    this.rows = Math.round(Math.min(Math.max(fitting, this.rows / 2, FEWEST_ROWS), this.rows * 4, MOST_ROWS));
  }
}
