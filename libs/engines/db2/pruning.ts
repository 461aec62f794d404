import sql, { raw } from 'sql-template-tag';
import { earliest, formatPosition, type Position, parsePosition } from '../../model/position.ts';
import type { LogReaderId, RetainedLog } from '../source.ts';
import { type CaptureProgram, OURS, positionOf, sequence } from './capture-program.ts';
import { estimateSize } from './catalog.ts';
import { announce, readPeers } from './claims.ts';
import { limit, micros, qualified } from './dialect.ts';
import { claimOf, MARKERS_ID, type Registration, readClaimed, readLayouts } from './registrations.ts';

const HOLD = 'keep:';

const own = ({ id }: LogReaderId) => sql`TARGET_SERVER = ${OURS} AND APPLY_QUAL = ${id}`;

/** Keeps every reader from releasing what lies after the position, until this connection says otherwise or closes. */
export function holdChanges({ session }: CaptureProgram, lease: string | undefined, after: Position): Promise<void> {
  return announce(session, lease, [`${HOLD}${formatPosition(after)}`]);
}

/** Lets Capture prune the change-data tables. Returns how far, which is less than asked while something holds them. */
export async function release(capture: CaptureProgram, reader: LogReaderId, wanted: Position): Promise<Position> {
  const { session } = capture;
  const holds = (await readPeers(session)).flatMap(({ claims }) =>
    claims.filter((claim) => /^keep:[0-9a-f]{32}$/.test(claim)),
  );
  const upTo = earliest([wanted, ...holds.map((hold) => parsePosition(hold.slice(HOLD.length)))]);
  const point = raw(sequence(upTo));
  // The time is that of the oldest unread commit, by which Capture's retention limit goes.
  const oldestUnread = sql`COALESCE(
    (SELECT IBMSNAP_LOGMARKER FROM ${capture.table('UOW')} WHERE IBMSNAP_COMMITSEQ > ${point}
      ORDER BY IBMSNAP_COMMITSEQ ${raw(limit(1))}),
    (SELECT MAX(SYNCHTIME) FROM ${capture.table('REGISTER')} WHERE GLOBAL_RECORD = 'Y'))`;
  // A claim at zero is waiting for Capture to start its table.
  await session.execute(sql`
    UPDATE ${capture.table('PRUNCNTL')} SET SYNCHPOINT = ${point}
     WHERE ${own(reader)} AND SYNCHPOINT < ${point} AND SYNCHPOINT > ${raw(sequence(0n))}`);
  await session.execute(sql`
    UPDATE ${capture.table('PRUNE_SET')} SET SYNCHPOINT = ${point}, SYNCHTIME = ${oldestUnread}
     WHERE ${own(reader)} AND SYNCHPOINT < ${point}`);
  return upTo;
}

/** `isExpired` says that unread changes have passed the age at which Capture prunes them, read or not. */
export async function readReleased(capture: CaptureProgram, reader: LogReaderId) {
  const [row] = await capture.session.query(sql`
    SELECT s.SYNCHPOINT, ${raw(micros('s.SYNCHTIME'))} AS unread_since,
           (SELECT MAX(${raw(micros('r.SYNCHTIME'))}) FROM ${capture.table('REGISTER')} r WHERE GLOBAL_RECORD = 'Y') AS captured_at,
           (SELECT MAX(RETENTION_LIMIT) FROM ${capture.table('CAPPARMS')}) AS retention_minutes
      FROM ${capture.table('PRUNE_SET')} s WHERE ${own(reader)}`);
  if (!row) return undefined;
  const age = Number(row.captured_at) - Number(row.unread_since ?? row.captured_at);
  return {
    released: positionOf(row.synchpoint)!,
    isExpired: row.retention_minutes !== null && age > Number(row.retention_minutes) * 60e6,
  };
}

/** Whether Capture has pruned changes that come after both `position` and the start of a claim on them. */
export const isPrunedPast = ({ oldest }: Registration, claimedAfter: Position | undefined, position: Position) =>
  claimedAfter !== undefined && oldest > claimedAfter && oldest > position;

/** A cold start of Capture empties every change-data table, and shows in the markers' registration as in all others. */
export function hasGap(claimed: Map<string, Registration>, reader: string, position: Position): boolean {
  const markers = claimed.get(MARKERS_ID);
  if (!markers?.isActive || claimOf(markers, reader)!.after === undefined) return true;
  return [...claimed.values()].some((one) => isPrunedPast(one, claimOf(one, reader)!.after, position));
}

export async function retainedLog(capture: CaptureProgram, reader: LogReaderId): Promise<RetainedLog | undefined> {
  const state = (await capture.isInstalled()) ? await readReleased(capture, reader) : undefined;
  if (!state) return undefined;
  const { released, isExpired } = state;
  const claimed = await readClaimed(capture, reader.id);
  const unread = [...claimed].flatMap(([id, one]) => (id !== MARKERS_ID && one.newest > released ? one : []));
  let bytes = 0;
  for (const { changes } of await readLayouts(capture, unread)) {
    if (!changes) continue;
    const [row] = await capture.session.query(
      raw(`SELECT COUNT(*) AS unread FROM ${qualified(changes)} WHERE IBMSNAP_COMMITSEQ > ${sequence(released)}`),
    );
    bytes += Number(row!.unread) * (await estimateSize(capture.session, changes)).rowBytes;
  }
  return { released, bytes, lost: isExpired || hasGap(claimed, reader.id, released) };
}
