import sql, { join } from 'sql-template-tag';
import type { SqlRow } from '../engines/engine.ts';
import type { RowValues } from '../model/change.ts';
import { formatPosition, type Position } from '../model/position.ts';
import type { Micros } from '../model/time.ts';
import type { Control } from './control.ts';
import { instant } from './control.ts';

export const EXCEPTIONS = 'ibmqrep_exceptions';

export type Reason = 'NOTFOUND' | 'DUPLICATE' | 'CHECKFAILED' | 'SQLERROR' | 'OKSQLSTATE' | 'SKIPPED';

/** `blocking` stopped its queue, and becomes `retried` when the queue is started. */
export type ExceptionStatus = 'open' | 'blocking' | 'forced' | 'retried' | 'dismissed';
export const OPEN_STATUSES: ExceptionStatus[] = ['open', 'blocking'];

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
}

/** IBM's tools read Db2's codes here. */
const SQL_CODES: Partial<Record<Reason, number>> = { NOTFOUND: 100, CHECKFAILED: 100, DUPLICATE: -803 };
const SQL_STATES: Partial<Record<Reason, string>> = { NOTFOUND: '02000', CHECKFAILED: '02000', DUPLICATE: '23505' };

export function recordExceptions(control: Control, queue: string, exceptions: NewException[]): Promise<void> {
  const json = (row?: RowValues | null) => (row ? JSON.stringify(row) : null);
  return control.insert(
    EXCEPTIONS,
    exceptions.map((exception) => ({
      recvq: queue,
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
      before_row: json(exception.before),
      after_row: json(exception.after),
      found_row: json(exception.found),
      status: exception.status,
    })),
  );
}

export interface ExceptionFilter {
  queue: string;
  id?: string;
  subscription?: string;
  openOnly?: boolean;
}

function matching({ queue, id, subscription, openOnly }: ExceptionFilter) {
  const conditions = [sql`recvq = ${queue}`];
  if (id !== undefined) conditions.push(sql`exception_id = ${id}`);
  if (subscription !== undefined) conditions.push(sql`subname = ${subscription}`);
  if (openOnly) conditions.push(sql`status IN (${join(OPEN_STATUSES)})`);
  return join(conditions, ' AND ');
}

/** The newest come first. */
export function readExceptions(control: Control, filter: ExceptionFilter, limit: number): Promise<SqlRow[]> {
  return control.select(EXCEPTIONS, matching(filter), { order: 'exception_id DESC', limit });
}

export async function countOpenExceptions(control: Control, queue: string): Promise<number> {
  const [row] = await control.select(EXCEPTIONS, matching({ queue, openOnly: true }), { columns: 'COUNT(*) AS total' });
  return Number(row!.total);
}

/** One that blocks its queue is settled by `start` or `queue skip` instead. */
export function dismissExceptions(control: Control, filter: ExceptionFilter): Promise<number> {
  return control.update(EXCEPTIONS, { status: 'dismissed' }, sql`${matching(filter)} AND status = 'open'`);
}

export async function retryBlockingExceptions(control: Control, queue: string): Promise<void> {
  await control.update(EXCEPTIONS, { status: 'retried' }, { recvq: queue, status: 'blocking' });
}
