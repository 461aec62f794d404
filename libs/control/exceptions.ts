import sql, { join, raw } from 'sql-template-tag';
import type { SqlRow } from '../engines/engine.ts';
import type { RowValues } from '../model/change.ts';
import { formatPosition, type Position } from '../model/position.ts';
import type { Micros } from '../model/time.ts';
import { type Control, instant, NOW } from './control.ts';
import { rowToJson } from './stored-rows.ts';

export const EXCEPTIONS = 'ibmqrep_exceptions';

export const REASONS = [
  'NOTFOUND',
  'DUPLICATE',
  'CHECKFAILED',
  'SQLERROR',
  'OKSQLSTATE',
  'SKIPPED',
  'P2PVERLOSER',
  'DIVERGED',
] as const;
export type Reason = (typeof REASONS)[number];

/** `blocking` stopped its queue, and becomes `retried` when the queue is started. An `overruled` change lost by its rule. */
export const EXCEPTION_STATUSES = ['open', 'blocking', 'forced', 'overruled', 'retried', 'dismissed'] as const;
export type ExceptionStatus = (typeof EXCEPTION_STATUSES)[number];
const OPEN_STATUSES: ExceptionStatus[] = ['open', 'blocking'];

export interface NewException {
  position: Position;
  commitTime?: Micros;
  transactionId?: bigint;
  subscription?: string;
  reason: Reason;
  operation?: string;
  conflictRule?: string;
  sqlState?: string;
  /** Holds no row values, so it may be logged. */
  summary: string;
  detail?: string;
  before?: RowValues | null;
  after?: RowValues | null;
  found?: RowValues | null;
  status: ExceptionStatus;
  /** Keys, in the target's names, whose rows are to be compared with the other end's once they are at rest. */
  unsettled?: RowValues[];
}

/** IBM's tools read Db2's codes here. */
const SQL_CODES: Partial<Record<Reason, number>> = { NOTFOUND: 100, CHECKFAILED: 100, DUPLICATE: -803 };
const SQL_STATES: Partial<Record<Reason, string>> = { NOTFOUND: '02000', CHECKFAILED: '02000', DUPLICATE: '23505' };

export function recordExceptions(control: Control, queue: string, exceptions: NewException[]): Promise<void> {
  return control.insert(
    EXCEPTIONS,
    exceptions.map((exception) => ({
      recvq: queue,
      exception_time: NOW,
      src_commit_lsn: formatPosition(exception.position),
      src_trans_time: instant(exception.commitTime),
      src_trans_id: exception.transactionId?.toString(),
      subname: exception.subscription,
      reason: exception.reason,
      sqlcode: SQL_CODES[exception.reason],
      sqlstate: exception.sqlState ?? SQL_STATES[exception.reason],
      sqlerrmc: exception.summary,
      operation: exception.operation,
      text: exception.detail ?? exception.summary,
      is_applied: exception.status === 'forced' ? 'Y' : 'N',
      conflict_rule: exception.conflictRule,
      before_row: rowToJson(exception.before),
      after_row: rowToJson(exception.after),
      found_row: rowToJson(exception.found),
      status: exception.status,
      unsettled: exception.unsettled && 'Y',
      target_keys: exception.unsettled && JSON.stringify(exception.unsettled.map((key) => rowToJson(key))),
    })),
  );
}

export interface ExceptionFilter {
  queue: string;
  ids?: string[];
  subscription?: string;
  status?: string;
  openOnly?: boolean;
  reason?: string;
  operation?: string;
  /** Recorded at or after the one, and before the other. */
  since?: Micros;
  until?: Micros;
  /** Bounds on the id, which they do not include. */
  above?: string;
  below?: string;
}

/** Counting further would make every `status` slow just when something is wrong. */
export const MOST_COUNTED = 10_000;

function matching(control: Control, filter: ExceptionFilter) {
  const { queue, ids, subscription, status, openOnly, reason, operation, since, until, above, below } = filter;
  const time = (micros?: Micros) => (micros === undefined ? undefined : control.value(instant(micros)));
  const conditions = Object.entries({
    'recvq =': queue,
    'subname =': subscription,
    'status =': status,
    'reason =': reason,
    'operation =': operation,
    'exception_time >=': time(since),
    'exception_time <': time(until),
    'exception_id >': above,
    'exception_id <': below,
  }).flatMap(([test, value]) => (value === undefined ? [] : [sql`${raw(test)} ${value}`]));
  if (ids) conditions.push(ids.length > 0 ? sql`exception_id IN (${join(ids)})` : sql`1 = 0`);
  if (openOnly) conditions.push(sql`status IN (${join(OPEN_STATUSES)})`);
  return join(conditions, ' AND ');
}

export function readExceptions(
  control: Control,
  filter: ExceptionFilter,
  limit: number,
  first: 'newest' | 'oldest' = 'newest',
): Promise<SqlRow[]> {
  const order = first === 'newest' ? 'exception_id DESC' : 'exception_id';
  return control.select(EXCEPTIONS, matching(control, filter), { order, limit });
}

/** Up to MOST_COUNTED. */
export async function countExceptions(control: Control, filter: ExceptionFilter): Promise<number> {
  const limit = raw(control.session.dialect.limit(MOST_COUNTED));
  const [row] = await control.session.query(sql`
    SELECT COUNT(*) AS total
      FROM (SELECT status FROM ${control.name(EXCEPTIONS)} WHERE ${matching(control, filter)} ${limit}) found`);
  return Number(row!.total);
}

export function countOpenExceptions(control: Control, queue: string): Promise<number> {
  return countExceptions(control, { queue, openOnly: true });
}

/** One that blocks its queue is settled by `start` or `queue skip` instead. */
export function closeExceptions(control: Control, filter: ExceptionFilter, status: 'dismissed' | 'retried') {
  return control.update(EXCEPTIONS, { status }, sql`${matching(control, filter)} AND status = 'open'`);
}

export async function retryBlockingExceptions(control: Control, queue: string): Promise<void> {
  await control.update(EXCEPTIONS, { status: 'retried' }, { recvq: queue, status: 'blocking' });
}
