import { raw } from 'sql-template-tag';
import { DELETE, INSERT, type Operation, UPDATE } from '../../model/change.ts';
import { QrelayError } from '../../model/errors.ts';
import type { Position } from '../../model/position.ts';
import { formatTableName, type TableName } from '../../model/table.ts';
import { relationOf } from '../common/relation.ts';
import type { Value } from '../common/text-batch.ts';
import type { Relation } from '../source.ts';
import { type CaptureProgram, positionOf, sequence } from './capture-program.ts';
import type { Db2Column, Db2Table } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { limit, micros, qualified, quote } from './dialect.ts';
import type { Cell } from './driver.ts';
import { fillLobs, keyPlaces } from './lobs.ts';
import { selectable, textOf } from './values.ts';

const OPERATIONS: Record<string, Operation> = { I: INSERT, U: UPDATE, D: DELETE };
/** Of all tables' pages together. */
const BUFFER_BYTES = 32 * 1024 * 1024;
const MOST_PAGE_ROWS = 5000;

export interface ChangeRow {
  commit: Position;
  /** Orders the changes of one transaction, across tables. */
  intent: Buffer;
  operation: Operation;
  commitTime: number;
  transactionId: bigint;
  user?: string;
  /** The new values, then the old ones of all columns but LOBs. */
  cells: Cell[];
}

type Image = (Value | undefined)[];

/** A source table's change-data table, for as long as neither changes its layout. */
export class ChangeTable {
  readonly relation: Relation;
  private readonly select: string;
  private readonly rowBytes: number;
  private readonly lobs: number[];
  private readonly key: number[];

  constructor(
    capture: CaptureProgram,
    readonly source: Db2Table,
    readonly changes: TableName,
    prefix: string,
  ) {
    const { columns, id } = source;
    this.relation = relationOf(id, columns);
    this.lobs = columns.flatMap(({ large }, at) => (large ? [at] : []));
    this.key = keyPlaces(source, columns);
    this.rowBytes = columns.reduce((sum, { large, bytes }) => sum + 2 * (large ? 0 : bytes) + 64, 200);
    const value = (column: Db2Column, front = '') => selectable(column, `c.${quote(front + column.name)}`);
    const values = [
      ...columns.map((column) => (column.large ? `c.${quote(column.name)}` : value(column))),
      ...columns.flatMap((column) => (column.large ? [] : value(column, prefix))),
    ];
    this.select = `
      SELECT c.IBMSNAP_COMMITSEQ, c.IBMSNAP_INTENTSEQ, c.IBMSNAP_OPERATION,
             ${micros('(u.IBMSNAP_LOGMARKER - CURRENT TIMEZONE)')}, u.IBMSNAP_UOWID, u.IBMSNAP_AUTHID,
             ${values.join(', ')}
        FROM ${qualified(changes)} c LEFT JOIN ${capture.name('UOW')} u ON u.IBMSNAP_COMMITSEQ = c.IBMSNAP_COMMITSEQ`;
  }

  /** How many rows to hold at a time, when this many tables are being merged. */
  pageRows(tables: number): number {
    return Math.max(1, Math.min(MOST_PAGE_ROWS, Math.floor(BUFFER_BYTES / tables / this.rowBytes)));
  }

  /** `after` is a whole transaction, or the last row read. */
  async page(
    connection: Db2Connection,
    after: Position | ChangeRow,
    upTo: Position,
    rows: number,
  ): Promise<ChangeRow[]> {
    const from = sequence(typeof after === 'bigint' ? after : after.commit);
    const query = (condition: string, count: number) =>
      connection.cells(
        raw(`${this.select} WHERE ${condition} ORDER BY c.IBMSNAP_COMMITSEQ, c.IBMSNAP_INTENTSEQ ${limit(count)}`),
      );
    // Apart, because with OR each page of a large transaction would scan it from its start.
    const rest =
      typeof after === 'bigint'
        ? []
        : await query(
            `c.IBMSNAP_COMMITSEQ = ${from} AND c.IBMSNAP_INTENTSEQ > X'${after.intent.toString('hex')}'`,
            rows,
          );
    const later = `c.IBMSNAP_COMMITSEQ > ${from} AND c.IBMSNAP_COMMITSEQ <= ${sequence(upTo)}`;
    const found = rest.length < rows ? rest.concat(await query(later, rows - rest.length)) : rest;
    return found.map(([commit, intent, letter, time, id, user, ...cells]) => ({
      commit: positionOf(commit)!,
      intent: intent as Buffer,
      operation: OPERATIONS[letter as string] ?? this.unknown(letter),
      commitTime: time === null ? Date.now() * 1000 : Number(time),
      transactionId: id === null ? 0n : BigInt.asUintN(64, BigInt(`0x${(id as Buffer).toString('hex')}`)),
      user: (user as string | null)?.trimEnd() || undefined,
      cells,
    }));
  }

  /** LOBs are left out. A deleted row's values stand where new ones would. */
  images({ operation, cells }: ChangeRow): { before?: Image; after?: Image } {
    const { columns } = this.source;
    const first = columns.map((column, at) => (column.large ? undefined : textOf(column, cells[at])));
    if (operation !== UPDATE) return operation === INSERT ? { after: first } : { before: first };
    let next = columns.length;
    return {
      before: columns.map((column) => (column.large ? undefined : textOf(column, cells[next++]))),
      after: first,
    };
  }

  /** Fetches those that the change wrote, and all if the row has a new key, under which earlier fetches missed it. */
  addLobs(
    connection: Db2Connection,
    { cells }: ChangeRow,
    before: Image | undefined,
    after: Image,
  ): Promise<void> | undefined {
    if (this.lobs.length === 0) return undefined;
    const isNew = !before || this.key.some((at) => before[at] !== after[at]);
    const written = this.lobs.filter((at) => isNew || String(cells[at] ?? '').trim() !== '');
    return fillLobs(connection, this.source, this.source.columns, after, written);
  }

  private unknown(letter: unknown): never {
    throw new QrelayError(`${formatTableName(this.changes)} holds an operation that is not known: ${letter}.`);
  }
}
