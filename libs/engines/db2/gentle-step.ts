import sql from 'sql-template-tag';
import { heldUpError, whenUnlocked } from '../common/lock-waits.ts';
import { runDefinitions } from '../definitions.ts';
import { type Database, hasState, LOCK_NOT_AVAILABLE, type Step } from '../engine.ts';

/** A statement that waits for a table lock holds up all that come after it, so this asks for a second at a time. */
export function gentleStep(db: Database, summary: string, statements: string[]): Step {
  const attempt = () =>
    db.transaction(async (session) => {
      await session.execute(sql`SET CURRENT LOCK TIMEOUT 1`);
      await runDefinitions(session, statements).finally(() => session.execute(sql`SET CURRENT LOCK TIMEOUT NULL`));
    });
  const run = () =>
    whenUnlocked(attempt, 2000).catch((error) => {
      throw hasState(error, LOCK_NOT_AVAILABLE) ? heldUpError(summary, 'MON_GET_LOCKS shows whose they are.') : error;
    });
  return { summary, sql: statements, run };
}
