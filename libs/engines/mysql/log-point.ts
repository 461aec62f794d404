import sql, { raw } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import type { Position } from '../../model/position.ts';
import type { SqlRow, SqlSession } from '../engine.ts';
import { GtidSet } from './gtid-set.ts';

/**
 * How transactions are numbered. With GTIDs, a position counts the transactions so far, so it holds on every server
 * of a replica set. Otherwise it is a place in one server's files.
 */
export type Numbering = 'mariadb' | 'gtid' | 'file';

/** A place between two transactions of the binary log, from which it can be read. */
export interface LogPoint {
  numbering: Numbering;
  /** What the server had committed by then, as it writes that itself. */
  gtids: string;
  file: string;
  offset: number;
  /** Whose file it is. */
  server: string;
}

const fileNumber = (file: string) => Number(file.slice(file.lastIndexOf('.') + 1));

/** Positions are this far apart, which leaves room for those of snapshots between them. */
export const STEP = 256n;

export const filePosition = (file: string, offset: number): Position =>
  STEP * ((BigInt(fileNumber(file)) << 32n) + BigInt(offset));

/** MariaDB's last transaction in each domain, as "0-1-100,1-2-5". */
export function parseDomains(gtids: string): Map<number, { server: number; sequence: bigint }> {
  const entries = [...gtids.matchAll(/(\d+)-(\d+)-(\d+)/g)];
  return new Map(
    entries.map(([, domain, server, sequence]) => [
      Number(domain),
      { server: Number(server), sequence: BigInt(sequence!) },
    ]),
  );
}

export function positionOf({ numbering, gtids, file, offset }: Omit<LogPoint, 'server'>): Position {
  if (numbering === 'file') return filePosition(file, offset);
  if (numbering === 'gtid') return STEP * GtidSet.parse(gtids).size;
  return [...parseDomains(gtids).values()].reduce((sum, { sequence }) => sum + STEP * sequence, 0n);
}

/** Undefined if the server keeps no binary log. */
export async function binlogStatus(session: SqlSession, version: number): Promise<SqlRow | undefined> {
  const isRenamed = session.dialect.engine === 'mysql' && version >= 80200;
  return (await session.query(raw(isRenamed ? 'SHOW BINARY LOG STATUS' : 'SHOW MASTER STATUS')))[0];
}

export async function currentPoint(session: SqlSession, version: number): Promise<LogPoint> {
  const status = await binlogStatus(session, version);
  if (!status) throw new QrelayError('The source keeps no binary log.', 'Start it with --log-bin.');
  const place = { file: status.file!, offset: Number(status.position) };
  if (session.dialect.engine === 'mariadb') {
    const [row] = await session.query(sql`SELECT @@gtid_binlog_pos AS gtids, @@server_id AS server`);
    return { ...place, numbering: 'mariadb', gtids: row!.gtids!, server: row!.server! };
  }
  const [row] = await session.query(sql`SELECT @@gtid_mode AS mode, @@server_uuid AS server`);
  return {
    ...place,
    numbering: row!.mode === 'ON' ? 'gtid' : 'file',
    gtids: status.executed_gtid_set!,
    server: row!.server!,
  };
}

/** How much log lies after the point, and whether it can no longer be read from there. */
export async function logSince(
  session: SqlSession,
  version: number,
  point: LogPoint,
): Promise<{ bytes: number; lost: boolean }> {
  const now = await currentPoint(session, version);
  const files = await session.query(raw('SHOW BINARY LOGS'));
  const sameServer = now.server === point.server;
  const later = files.filter(({ log_name }) => !sameServer || fileNumber(log_name!) >= fileNumber(point.file));
  const bytes = later.reduce((sum, { file_size }) => sum + Number(file_size), sameServer ? -point.offset : 0);
  const file = files[0]!.log_name!;
  const purged = {
    mariadb: sql`SELECT BINLOG_GTID_POS(${file}, 4) AS gtids`,
    gtid: sql`SELECT @@gtid_purged AS gtids`,
    file: sql`SELECT '' AS gtids`,
  }[now.numbering];
  const oldest = { ...now, file, offset: 0, gtids: (await session.query(purged))[0]!.gtids ?? '' };
  const position = positionOf(point);
  const isComparable = now.numbering === point.numbering && (sameServer || now.numbering !== 'file');
  return {
    bytes: Math.max(bytes, 0),
    lost: !isComparable || positionOf(oldest) > position || positionOf(now) < position,
  };
}

/** The position of a place between two transactions that the log has reached. */
export async function mariaDbPositionAt(session: SqlSession, file: string, offset: number): Promise<Position> {
  const counted = (gtids: string) => positionOf({ numbering: 'mariadb', gtids, file, offset });
  const latest = (await session.query(sql`SELECT @@gtid_binlog_pos AS gtids`))[0]!.gtids!;
  if (parseDomains(latest).size <= 1) {
    const next = await nextGtid(session, file, offset);
    if (next === undefined) return counted(latest);
    if ([...parseDomains(latest).keys()].every((domain) => parseDomains(next).has(domain))) return counted(next) - STEP;
  }
  // This reads the file from its start, and gives up at an event that is longer than a packet.
  const { gtids } = (await session.query(sql`SELECT BINLOG_GTID_POS(${file}, ${offset}) AS gtids`))[0]!;
  if (typeof gtids === 'string') return counted(gtids);
  throw new QrelayError(`The source cannot tell its GTIDs at ${file}:${offset}.`, 'Run FLUSH BINARY LOGS there.');
}

async function nextGtid(session: SqlSession, file: string, offset: number): Promise<string | undefined> {
  const [event] = await session.query(sql`SHOW BINLOG EVENTS IN ${file} FROM ${offset} LIMIT 1`);
  if (!event || event.event_type === 'Gtid') return event && /GTID (\S+)/.exec(event.info!)![1];
  if (event.event_type === 'Rotate') return nextGtid(session, event.info!.replace(/;pos=\d+$/, ''), 4);
  return nextGtid(session, file, Number(event.end_log_pos));
}
