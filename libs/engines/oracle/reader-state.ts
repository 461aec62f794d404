import sql from 'sql-template-tag';
import { MarkerTable } from '../common/marker-table.ts';
import type { SqlSession } from '../engine.ts';
import type { LogReaderId, RetainedLog } from '../source.ts';
import type { OracleDatabase } from './database.ts';
import { findGap, listLogs, listThreads } from './redo-logs.ts';
import { positionAfter, presentRestartPoint, type RestartPoint } from './scn.ts';

/** What a reader keeps in its marker table. SCNs mean something only within one incarnation of the database. */
export interface ReaderState extends RestartPoint {
  incarnation: string;
}

export const formatState = ({ released, restart, incarnation }: ReaderState) => `${released} ${restart} ${incarnation}`;

async function incarnationOf(session: SqlSession): Promise<string> {
  const [row] = await session.query(sql`SELECT resetlogs_change# AS incarnation FROM v$database`);
  return row!.incarnation!;
}

export async function presentState(session: SqlSession): Promise<ReaderState> {
  return { ...(await presentRestartPoint(session)), incarnation: await incarnationOf(session) };
}

export async function readState(db: OracleDatabase, reader: LogReaderId): Promise<ReaderState | undefined> {
  const text = await new MarkerTable(db.dialect, reader).readState(db);
  if (text === undefined) return undefined;
  const [released, restart, incarnation] = text.split(' ');
  return { released: BigInt(released!), restart: BigInt(restart!), incarnation: incarnation! };
}

/** Oracle holds no log back for a reader. The bytes are those of the archived logs that must not be deleted yet. */
export async function retainedLog(db: OracleDatabase, reader: LogReaderId): Promise<RetainedLog | undefined> {
  const state = await readState(db, reader);
  if (!state) return undefined;
  const threads = await listThreads(db);
  const logs = await listLogs(db, state.restart);
  return {
    released: positionAfter(state.released),
    bytes: logs.reduce((total, { bytes }) => total + bytes, 0),
    lost: findGap(threads, logs, state.restart) !== undefined || state.incarnation !== (await incarnationOf(db)),
  };
}
