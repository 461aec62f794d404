import { setTimeout } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import { runDefinitions } from '../definitions.ts';
import { type Database, hasState, type Step } from '../engine.ts';
import { LOCK_NOT_AVAILABLE } from './errors.ts';

const PATIENCE_SECONDS = 60;

/** A statement that waits for a table lock holds up all that come after it, so this asks for a second at a time. */
export function gentleStep(db: Database, summary: string, statements: string[]): Step {
  const attempt = () =>
    db.transaction(async (session) => {
      await session.execute(sql`SET CURRENT LOCK TIMEOUT 1`);
      await runDefinitions(session, statements).finally(() => session.execute(sql`SET CURRENT LOCK TIMEOUT NULL`));
    });
  const run = async () => {
    for (const deadline = Date.now() + PATIENCE_SECONDS * 1000; Date.now() < deadline; await setTimeout(2000)) {
      try {
        return await attempt();
      } catch (error) {
        if (!hasState(error, LOCK_NOT_AVAILABLE)) throw error;
      }
    }
    throw new QrelayError(
      `Open transactions held up this step for ${PATIENCE_SECONDS} seconds: ${summary}.`,
      'Try again once they have ended. MON_GET_LOCKS shows whose they are.',
    );
  };
  return { summary, sql: statements, run };
}
