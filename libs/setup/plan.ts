import type { Step } from '../engines/engine.ts';
import { listProblems, messageOf, type Problem, QrelayError, UsageError } from '../model/errors.ts';

export interface PlannedStep extends Step {
  /** A database's name, or "broker". */
  place: string;
}

/** What a command would change, worked out before it changes anything. */
export class Plan {
  readonly steps: PlannedStep[] = [];
  readonly notices: string[] = [];
  private readonly problems = new Map<string, Problem>();

  add(place: string, ...steps: (Step | undefined)[]): void {
    for (const step of steps) if (step) this.steps.push({ ...step, place });
  }

  /** For a step that is not plain SQL. One with no summary is bookkeeping, and is not shown. */
  does(place: string, summary: string, run: () => Promise<unknown>): void {
    this.steps.push({ place, summary, sql: [], run: async () => void (await run()) });
  }

  refuse(place: string, ...problems: Problem[]): void {
    for (const { problem, remedy } of problems)
      this.problems.set(`${place}: ${problem}`, { problem: `${place}: ${problem}`, remedy });
  }

  /** Looks at a broker or the like. Being out of reach is then one of the plan's problems, beside all others. */
  async consult(place: string, look: () => Promise<void>): Promise<void> {
    try {
      await look();
    } catch (error) {
      if (error instanceof UsageError) throw error;
      this.refuse(place, { problem: messageOf(error), remedy: '' });
    }
  }

  /** SQL that both plans hold for one database, such as that for its control tables, is kept once. */
  append(other: Plan): this {
    const identity = ({ place, sql }: PlannedStep) => JSON.stringify([place, sql]);
    const held = new Set(this.steps.filter(({ sql }) => sql.length > 0).map(identity));
    this.steps.push(...other.steps.filter((step) => !held.has(identity(step))));
    this.notices.push(...other.notices.filter((notice) => !this.notices.includes(notice)));
    for (const [key, problem] of other.problems) this.problems.set(key, problem);
    return this;
  }

  get isRefused(): boolean {
    return this.problems.size > 0;
  }

  throwIfRefused(): void {
    if (this.isRefused)
      throw new QrelayError(
        `Nothing was changed. These must be mended first:\n${listProblems([...this.problems.values()])}`,
      );
  }

  async run(announce: (step: PlannedStep) => void): Promise<void> {
    this.throwIfRefused();
    for (const step of this.steps) {
      if (step.summary) announce(step);
      await step.run();
    }
  }
}
