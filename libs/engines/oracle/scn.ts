import sql from 'sql-template-tag';
import type { Position } from '../../model/position.ts';
import type { SqlSession } from '../engine.ts';

/** A system change number. */
export type Scn = bigint;

const LAST_XID = (1n << 64n) - 1n;

/** Commits that share an SCN cannot have seen each other, so their ids may order them, the same on every reading. */
export const positionOf = (scn: Scn, xid: bigint): Position => (scn << 64n) | xid;

/** After every commit with that SCN. */
export const positionAfter = (scn: Scn): Position => positionOf(scn, LAST_XID);

export const least = (scns: Scn[]): Scn => scns.reduce((a, b) => (a < b ? a : b));

export async function currentScn(session: SqlSession): Promise<Scn> {
  const [row] = await session.query(sql`SELECT current_scn FROM v$database`);
  return BigInt(row!.current_scn!);
}

/** Every transaction that commits after `released` began after `restart`. */
export interface RestartPoint {
  released: Scn;
  restart: Scn;
}

export async function presentRestartPoint(session: SqlSession): Promise<RestartPoint> {
  // In this order, a transaction is either listed, or over before `released`, or begun after `before`.
  const before = await currentScn(session);
  const [open] = await session.query(sql`SELECT MIN(start_scn) AS oldest FROM gv$transaction WHERE start_scn > 0`);
  const released = await currentScn(session);
  return { released, restart: least([before, BigInt(open!.oldest ?? before)]) - 1n };
}
