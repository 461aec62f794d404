import sql, { raw } from 'sql-template-tag';
import type { QrelayError } from '../../model/errors.ts';
import { heldUpError, whenUnlocked } from '../common/lock-waits.ts';
import { hasState, LOCK_NOT_AVAILABLE, type Step } from '../engine.ts';
import type { PgSession } from './client.ts';
import type { PgDatabase } from './database.ts';

function briefly<T>(db: PgDatabase, work: (session: PgSession) => Promise<T>): Promise<T> {
  return db.transaction(async (session) => {
    await session.execute(sql`SET LOCAL lock_timeout = '50ms'`);
    return work(session);
  });
}

/** A waiting ALTER holds up every statement behind it, so this asks briefly and often instead. */
export function gentleStep(db: PgDatabase, summary: string, statement: string): Step {
  const attempt = () => briefly(db, async (session) => void (await session.execute(raw(statement))));
  const run = () =>
    whenUnlocked(attempt, 450).catch(async (error) => {
      throw hasState(error, LOCK_NOT_AVAILABLE) ? await blockedError(db, summary) : error;
    });
  return { summary, sql: [statement], run };
}

/**
 * For reading the catalog of several tables, which locks some of them. Waiting for one while holding another could
 * deadlock with a migration, and the server might fail that and not this.
 */
export function yielding<T>(db: PgDatabase, read: (session: PgSession) => Promise<T>): Promise<T> {
  return whenUnlocked(() => briefly(db, read), 200, Number.POSITIVE_INFINITY);
}

export async function blockedError(session: PgSession, what: string): Promise<QrelayError> {
  const oldest = await session.query(sql`
    SELECT format('pid %s (%s, since %s)', pid, usename, date_trunc('second', xact_start)) AS who FROM pg_stat_activity
     WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'
       AND (xact_start < now() - interval '10s' OR (xact_start IS NULL AND backend_xid IS NOT NULL))
     UNION ALL SELECT format('prepared transaction %L', gid) FROM pg_prepared_xacts LIMIT 5`);
  const who = oldest.map((row) => row.who).join(', ') || 'see pg_stat_activity';
  return heldUpError(what, `The oldest: ${who}.`);
}
