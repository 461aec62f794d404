import sql, { raw } from 'sql-template-tag';
import { PATIENCE_SECONDS } from '../common/lock-waits.ts';
import { hasState, type Step } from '../engine.ts';
import type { LogReaderId, RetainedLog } from '../source.ts';
import type { PgDatabase } from './database.ts';
import { blockedError } from './ddl.ts';
import { literal } from './dialect.ts';
import { QUERY_CANCELED } from './errors.ts';
import { positionBefore } from './lsn.ts';

/** Names the reader's slot, its own publication, and the prefix of its markers. */
export const slotName = (reader: LogReaderId) => `qrelay_${reader.id}`;
export const publicationName = (reader: LogReaderId) => reader.publication ?? slotName(reader);

export async function retainedLog(db: PgDatabase, reader: LogReaderId): Promise<RetainedLog | undefined> {
  const [slot] = await db.query(sql`
    SELECT confirmed_flush_lsn, wal_status, pg_current_wal_lsn() - restart_lsn AS bytes
      FROM pg_replication_slots
     WHERE slot_name = ${slotName(reader)} AND database = current_database() AND confirmed_flush_lsn IS NOT NULL`);
  return (
    slot && {
      released: positionBefore(slot.confirmed_flush_lsn!),
      bytes: Number(slot.bytes),
      lost: slot.wal_status === 'lost',
    }
  );
}

export function createSlot(db: PgDatabase, reader: LogReaderId): Step {
  const summary = `Create the replication slot ${slotName(reader)}`;
  const statement = `SELECT pg_create_logical_replication_slot(${literal(slotName(reader))}, 'pgoutput')`;
  return {
    summary,
    sql: [statement],
    async run() {
      // Timed out by the server, which then removes the half-made slot.
      await db
        .transaction((session) =>
          session.execute(raw(`SET LOCAL statement_timeout = '${PATIENCE_SECONDS}s'; ${statement}`)),
        )
        .catch(async (error) => {
          throw hasState(error, QUERY_CANCELED) ? await blockedError(db, summary) : error;
        });
    },
  };
}

export function dropSlot(db: PgDatabase, reader: LogReaderId): Step {
  const statement = `SELECT pg_drop_replication_slot(${literal(slotName(reader))})`;
  return {
    summary: `Drop the replication slot ${slotName(reader)}`,
    sql: [statement],
    async run() {
      await db.execute(sql`
        SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = ${slotName(reader)}`);
      await db.execute(raw(statement));
    },
  };
}
