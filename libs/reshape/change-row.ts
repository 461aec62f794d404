import { fault } from '../engines/engine.ts';
import type { Journal, LookUp, Row, Value } from '../expressions/expression.ts';
import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import { START } from '../model/position.ts';
import type { Shape } from '../model/shape.ts';
import { isoMicros } from '../model/time.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import { ImageReader, lengthAt, NEW_IMAGE, NULL, textAt, UNSENT, writeCell, writeValue } from '../wire/row-images.ts';

const ENTRY_TYPES = { [INSERT]: 'PT', [UPDATE]: 'UP', [DELETE]: 'DL', [TRUNCATE]: 'CR' };
/** Below this, a loop beats the call into the decoder. */
const SHORT_TEXT = 12;

export const isRefresh = ({ isSnapshot }: Transaction) => isSnapshot === true;

/** One change at a time, as expressions see it. */
export class ChangeRow implements Row {
  readonly cells = new ImageReader();
  bytes: Buffer = Buffer.alloc(0);
  transaction!: Transaction;
  operation: Operation = INSERT;
  /** Whether `value` reads the row as it was. */
  isOld = false;
  lookUp: (request: LookUp, key: Value[]) => Value | undefined = () => undefined;
  private known?: Map<string, Value>;

  constructor(private readonly shape: Pick<Shape, 'columns'>) {}

  read(transaction: Transaction, operation: Operation, bytes: Buffer, start: number, end: number): void {
    this.transaction = transaction;
    this.operation = operation;
    this.bytes = bytes;
    this.cells.read(bytes, start, end, this.shape);
    this.show(operation === DELETE);
  }

  /** Stands for a row that is not from the log. A value that is undefined was not sent. */
  assume(values: (Value | undefined)[]): void {
    const out = new ByteWriter(1024);
    for (const byte of [NEW_IMAGE, values.length >> 8, values.length & 0xff]) out.byte(byte);
    for (const value of values) value === undefined ? writeCell(out, out.bytes, UNSENT) : writeValue(out, value);
    this.read(
      { position: START, commitTime: Date.now() * 1000, id: 0n, isSnapshot: true },
      INSERT,
      out.bytes,
      0,
      out.length,
    );
  }

  show(isOld: boolean): this {
    this.isOld = isOld;
    this.known = undefined;
    return this;
  }

  cell(column: number): number {
    const { cells } = this;
    if (this.operation === TRUNCATE) return NULL;
    return !this.isOld ? cells.latest(column) : cells.beforeRole ? cells.before[column]! : UNSENT;
  }

  value(column: number): Value {
    return this.text(this.cell(column), column);
  }

  before(column: number): Value {
    if (this.operation === INSERT || this.operation === TRUNCATE) return null;
    return this.text(this.cells.beforeRole ? this.cells.before[column]! : UNSENT, column);
  }

  get entryType(): string {
    const { operation } = this;
    if (isRefresh(this.transaction)) return operation === TRUNCATE ? 'RS' : 'RR';
    return operation === UPDATE && this.isOld ? 'UB' : ENTRY_TYPES[operation];
  }

  get time(): string {
    return timeOf(this.transaction);
  }

  journal(): Journal {
    const { operation, transaction, entryType, time } = this;
    return {
      operation: operation === INSERT ? 'I' : operation === UPDATE ? 'U' : 'D',
      entryType,
      time,
      transactionId: String(transaction.id),
      user: transaction.user ?? null,
      isRefresh: isRefresh(transaction),
    };
  }

  variables(): Map<string, Value> {
    this.known ??= new Map();
    return this.known;
  }

  private text(cell: number, column: number): Value {
    if (cell === NULL) return null;
    if (cell === UNSENT) throw notLogged(this.shape.columns[column]!.name);
    const { bytes } = this;
    const length = lengthAt(bytes, cell);
    if (length > SHORT_TEXT) return textAt(bytes, cell);
    let text = '';
    for (let at = cell + 4, end = at + length; at < end; at++) {
      if (bytes[at]! > 0x7f) return textAt(bytes, cell);
      text += String.fromCharCode(bytes[at]!);
    }
    return text;
  }
}

export const notLogged = (column: string) =>
  fault(
    '55000',
    `the change was logged without its value of ${column}; \`qrelay setup\` arranges that for later changes`,
  );

const last = { time: -1, text: '' };

function timeOf({ commitTime }: Transaction): string {
  if (commitTime !== last.time) {
    const text = isoMicros(commitTime)
      .replace('T', ' ')
      .replace(/\.?0*Z$/, '');
    Object.assign(last, { time: commitTime, text: `${text}+00` });
  }
  return last.text;
}
