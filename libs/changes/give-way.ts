import { setTimeout } from 'node:timers/promises';
import { DatabaseError, LOCK_NOT_AVAILABLE } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';

/** Well under the second after which the database would look for a deadlock, and might fail the application. */
const PATIENCE_MS = 100;
/** After these it waits like anyone else, or it might never get through. */
const YIELDS = 8;
const MOST_TRIES = 20;
const LOCK_FAILURES = [LOCK_NOT_AVAILABLE, '40P01', '40001'];

/** For a transaction on rows that applications write too. Rather than wait for one of their locks, it starts again. */
export async function givingWay<T>(writer: RowWriter, work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      if (tries <= YIELDS) writer.limitLockWaits?.(PATIENCE_MS);
      return await work();
    } catch (error) {
      if (!(error instanceof DatabaseError && LOCK_FAILURES.includes(error.sqlState)) || tries === MOST_TRIES)
        throw error;
      await writer.rollback();
      await setTimeout(Math.random() * PATIENCE_MS);
    }
  }
}
