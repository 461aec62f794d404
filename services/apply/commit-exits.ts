import sql from 'sql-template-tag';
import type { Destination } from '../../libs/changes/change-set.ts';
import { DatabaseError, fault } from '../../libs/engines/engine.ts';
import { messageOf } from '../../libs/model/errors.ts';
import { formatPosition, type Position } from '../../libs/model/position.ts';
import type { Commit, Exit } from '../../libs/reshape/exit-types.ts';
import type { Tally } from './tally.ts';

/** The exits of the subscriptions that one target transaction has written for. */
export class CommitExits {
  private constructor(
    private readonly destination: Destination,
    private readonly exits: [name: string, exit: Exit][],
    private readonly commit: Commit,
  ) {}

  static async of(destination: Destination, tally: Tally, position: Position): Promise<CommitExits | undefined> {
    const rows: Commit['rows'] = {};
    for (const [name, , count] of tally.summary(0).rows) rows[name] = (rows[name] ?? 0) + count;
    const names = new Set(
      Object.keys(rows).flatMap((name) => destination.subscriptions.get(name)?.reshaping.exits ?? []),
    );
    if (names.size === 0) return undefined;
    const tools = await destination.router.toolbox();
    return new CommitExits(
      destination,
      [...names].map((name) => [name, tools.exit(name)]),
      { position: formatPosition(position), rows },
    );
  }

  /** A failure stops the queue, with nothing committed. */
  async before(): Promise<void> {
    const { writer } = this.destination;
    for (const [name, exit] of this.exits) {
      try {
        await exit.beforeCommit?.({ ...this.commit, sql: (text, ...values) => writer.execute(sql(text, ...values)) });
      } catch (error) {
        throw error instanceof DatabaseError
          ? error
          : fault('38000', `the exit ${name} failed before a commit: ${messageOf(error)}`);
      }
    }
  }

  /** A failure is logged, and apply goes on from its checkpoint. */
  async after(): Promise<void> {
    for (const [name, exit] of this.exits) {
      try {
        await exit.afterCommit?.(this.commit);
      } catch (error) {
        throw new Error(`The exit ${name} failed after a commit: ${messageOf(error)}`);
      }
    }
  }
}
