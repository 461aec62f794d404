import sql from 'sql-template-tag';
import type { SqlRow, SqlSession } from '../engine.ts';
import { least, type Scn } from './scn.ts';

export interface RedoLog {
  thread: number;
  sequence: number;
  file: string;
  first: Scn;
  /** Undefined for the log that is being written. */
  next?: Scn;
  bytes: number;
}

/** The redo of one instance. RAC has several. */
export interface RedoThread {
  thread: number;
  isOpen: boolean;
  enabled: Scn;
  /** It has written everything below this to disk. */
  written: Scn;
}

export async function listThreads(session: SqlSession): Promise<RedoThread[]> {
  const rows = await session.query(sql`
    SELECT thread# AS thread, status, enable_change# AS enabled_at, last_redo_change# AS written FROM v$thread`);
  return rows.map((row) => ({
    thread: Number(row.thread),
    isOpen: row.status === 'OPEN',
    enabled: BigInt(row.enabled_at ?? 0),
    written: BigInt(row.written ?? 0),
  }));
}

/** No redo up to here is still to reach the disk, on any instance. */
export function horizonOf(threads: RedoThread[]): Scn {
  return least(threads.filter(({ isOpen }) => isOpen).map(({ written }) => written)) - 1n;
}

/** The logs that hold anything after the SCN, each once, in order within its thread. */
export async function listLogs(session: SqlSession, after: Scn): Promise<RedoLog[]> {
  // Online logs first: one that is overwritten between the two queries has been archived by then.
  const online = await session.query(sql`
    SELECT l.thread# AS thread, l.sequence# AS seq, MIN(f.member) AS name, l.first_change# AS first_scn,
           CASE WHEN l.status <> 'CURRENT' THEN l.next_change# END AS next_scn, 0 AS bytes
      FROM v$log l JOIN v$logfile f ON f.group# = l.group#
     WHERE l.status <> 'UNUSED' AND l.sequence# > 0 AND (f.status IS NULL OR f.status NOT IN ('INVALID', 'DELETED'))
     GROUP BY l.thread#, l.sequence#, l.first_change#, l.next_change#, l.status`);
  const archived = await session.query(sql`
    SELECT a.thread# AS thread, a.sequence# AS seq, a.name, a.first_change# AS first_scn, a.next_change# AS next_scn,
           a.blocks * a.block_size AS bytes
      FROM v$archived_log a JOIN v$database d ON d.resetlogs_change# = a.resetlogs_change#
     WHERE a.status = 'A' AND a.name IS NOT NULL AND a.standby_dest = 'NO' AND a.next_change# > ${after + 1n}
     ORDER BY a.dest_id DESC`);
  const logs = new Map([...online, ...archived].map((row) => [`${row.thread} ${row.seq}`, toLog(row)]));
  return [...logs.values()]
    .filter(({ next }) => next === undefined || next > after + 1n)
    .sort((a, b) => a.thread - b.thread || a.sequence - b.sequence);
}

function toLog(row: SqlRow): RedoLog {
  return {
    thread: Number(row.thread),
    sequence: Number(row.seq),
    file: row.name!,
    first: BigInt(row.first_scn!),
    next: row.next_scn ? BigInt(row.next_scn) : undefined,
    bytes: Number(row.bytes),
  };
}

/** Names the first log that is needed after the SCN and is not there. The threads must have been listed first. */
export function findGap(threads: RedoThread[], logs: RedoLog[], after: Scn): string | undefined {
  for (const { thread, enabled, written } of threads) {
    const own = logs.filter((log) => log.thread === thread);
    const [first] = own;
    if (!first && written > after + 1n) return `the logs of thread ${thread} from SCN ${after + 1n}`;
    if (first && first.first > after + 1n && first.first > enabled)
      return `sequence ${first.sequence - 1} of thread ${thread}`;
    const before = own.find(({ sequence, next }, i) =>
      i + 1 < own.length ? own[i + 1]!.sequence !== sequence + 1 : next !== undefined && next < written,
    );
    if (before) return `sequence ${before.sequence + 1} of thread ${thread}`;
  }
  return undefined;
}

/** One pass of LogMiner. `isSealed` says that it ends where a log does, so that nothing more can turn up in it. */
export interface Pass {
  logs: RedoLog[];
  after: Scn;
  upTo: Scn;
  isSealed: boolean;
}

/** A backlog is mined a log at a time, which bounds the server's memory and the work lost to a failure. */
export function planPass(logs: RedoLog[], after: Scn, horizon: Scn): Pass {
  const upTo = least([horizon, ...logs.flatMap(({ next }) => (next === undefined ? [] : [next - 1n]))]);
  return { logs: logs.filter(({ first }) => first <= upTo), after, upTo, isSealed: upTo < horizon };
}
