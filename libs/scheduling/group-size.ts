const FEWEST_ROWS = 32;
const MOST_ROWS = 20_000;
/** Short enough that slow rows spread over the agents. */
const SHORTEST_AIM_MS = 100;
/** Where commits are slow or far away, groups grow until a commit is a small part of each. */
const COMMITS_PER_AIM = 12;
/** The same goes for a group that is spread over many tables, and the cost of a statement for each. */
const AIM_MS_PER_STATEMENT = 0.6;

export const MAX_GROUP_BYTES = 8 * 1024 * 1024;

/** Learns how many rows make a group of the right duration. */
export class GroupSize {
  rows = 200;
  private usualCommitMs?: number;

  observe(rows: number, statements: number, writeMs: number, commitMs: number): void {
    // Quick to fall and slow to rise, since a commit may be late by chance and is never early by chance.
    const usual = this.usualCommitMs ?? commitMs;
    this.usualCommitMs = commitMs < usual ? commitMs : usual + (commitMs - usual) / 16;
    const aimMs = Math.max(SHORTEST_AIM_MS, COMMITS_PER_AIM * this.usualCommitMs, AIM_MS_PER_STATEMENT * statements);
    const fitting = (rows * aimMs) / Math.max(writeMs, 1);
    // A small group's time is mostly fixed cost, which says nothing against a larger one.
    if (rows < this.rows / 2 && fitting < this.rows && writeMs < aimMs) return;
    this.rows = Math.round(Math.min(Math.max(fitting, this.rows / 2, FEWEST_ROWS), this.rows * 4, MOST_ROWS));
  }
}
