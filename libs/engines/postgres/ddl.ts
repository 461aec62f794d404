import { setTimeout } from 'node:timers/promises';
import sql, { raw } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import type { Step } from '../engine.ts';
import { hasState } from '../engine.ts';
import type { PgSession } from './client.ts';
import type { PgDatabase } from './database.ts';
import { LOCK_NOT_AVAILABLE } from './errors.ts';

export const PATIENCE_SECONDS = 60;

/** A waiting ALTER holds up every statement behind it, so this asks briefly and often instead. */
export function gentleStep(db: PgDatabase, summary: string, statement: string): Step {
  return {
    summary,
    sql: [statement],
    async run() {
      const deadline = Date.now() + PATIENCE_SECONDS * 1000;
      do {
        try {
          await db.transaction((session) => session.execute(raw(`SET LOCAL lock_timeout = '50ms'; ${statement}`)));
          return;
        } catch (error) {
          if (!hasState(error, LOCK_NOT_AVAILABLE)) throw error;
        }
        await setTimeout(450);
      } while (Date.now() < deadline);
      throw await blockedError(db, summary);
    },
  };
}

/**
 * For reading the catalog of several tables, which locks some of them. Waiting for one while holding another could
 * deadlock with a migration, and the server might fail that and not this.
 */
export async function yielding<T>(db: PgDatabase, read: (session: PgSession) => Promise<T>): Promise<T> {
  for (; ; await setTimeout(200)) {
    try {
      return await db.transaction(async (session) => {
        await session.execute(sql`SET LOCAL lock_timeout = '50ms'`);
        return read(session);
      });
    } catch (error) {
      if (!hasState(error, LOCK_NOT_AVAILABLE)) throw error;
    }
  }
}

export async function blockedError(session: PgSession, what: string): Promise<QrelayError> {
  const oldest = await session.query(sql`
    SELECT format('pid %s (%s, since %s)', pid, usename, date_trunc('second', xact_start)) AS who FROM pg_stat_activity
     WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'
       AND (xact_start < now() - interval '10s' OR (xact_start IS NULL AND backend_xid IS NOT NULL))
     UNION ALL SELECT format('prepared transaction %L', gid) FROM pg_prepared_xacts LIMIT 5`);
  const who = oldest.map((row) => row.who).join(', ') || 'see pg_stat_activity';
  return new QrelayError(
    `Open transactions held up this step for ${PATIENCE_SECONDS} seconds: ${what}. The oldest: ${who}.`,
    'Try again once they have ended.',
  );
}
