import type { RowValues } from '../model/change.ts';
import { type Shape, UNNAMED } from '../model/shape.ts';
import { type ByteWriter, readInt32, WordView } from './byte-writer.ts';
import { UnreadableMessage } from './envelope.ts';

// An image is a role byte, a 16-bit column count, then a cell for each column.
/** An old row in which only the identity columns mean anything. */
export const KEY_IMAGE = 0x4b;
export const OLD_IMAGE = 0x4f;
export const NEW_IMAGE = 0x4e;
export const NULL_CELL = 0x6e;
export const UNSENT_CELL = 0x75;
/** Followed by a 32-bit length and that many bytes of UTF-8. */
export const TEXT_CELL = 0x74;

/** A decoded cell is NULL, UNSENT, or the offset of its length prefix: values are never copied out to be read. */
export const NULL = -1;
export const UNSENT = -2;

export const lengthAt = readInt32;

const words = new WordView();

export function sameBytes(bytes: Buffer, a: number, b: number, length: number): boolean {
  if (length > 256) return bytes.compare(bytes, a, a + length, b, b + length) === 0;
  const view = words.of(bytes);
  let i = 0;
  for (; i + 4 <= length; i += 4) if (view.getInt32(a + i, true) !== view.getInt32(b + i, true)) return false;
  for (; i < length; i++) if (bytes[a + i] !== bytes[b + i]) return false;
  return true;
}

export function sameCell(bytes: Buffer, a: number, b: number): boolean {
  if (a < 0 || b < 0) return a === b;
  const length = lengthAt(bytes, a);
  return length === lengthAt(bytes, b) && sameBytes(bytes, a + 4, b + 4, length);
}

export function textAt(bytes: Buffer, cell: number): string {
  return bytes.toString('utf8', cell + 4, cell + 4 + lengthAt(bytes, cell));
}

/** The cells of one change. */
export interface RowCells {
  before: Int32Array;
  after: Int32Array;
  beforeRole: number;
  hasAfter: boolean;
}

/** Finds the cells of one change at a time, in its shape's column order. */
export class ImageReader implements RowCells {
  before = new Int32Array(64);
  after = new Int32Array(64);
  /** How much of the old row the log gave: KEY_IMAGE, OLD_IMAGE, or 0 for none. */
  beforeRole = 0;
  hasAfter = false;

  read(bytes: Buffer, start: number, end: number, shape: Pick<Shape, 'columns'>): void {
    const { columns } = shape;
    if (columns.length > this.after.length) {
      this.before = new Int32Array(columns.length);
      this.after = new Int32Array(columns.length);
    }
    const { before, after } = this;
    let at = start;
    this.beforeRole = at < end && (bytes[at] === KEY_IMAGE || bytes[at] === OLD_IMAGE) ? bytes[at]! : 0;
    if (this.beforeRole) at = readCells(bytes, at, end, before, columns.length);
    if (this.beforeRole === KEY_IMAGE) {
      for (let i = 0; i < columns.length; i++) if (!columns[i]!.identity) before[i] = UNSENT;
    }
    this.hasAfter = at < end && bytes[at] === NEW_IMAGE;
    if (this.hasAfter) at = readCells(bytes, at, end, after, columns.length);
    if (at !== end) throw malformedRow();
  }

  /** The row as people read it. An unchanged value is taken from the old row when that has it. */
  values(bytes: Buffer, shape: Shape): { before: RowValues | null; after: RowValues | null } {
    const row = (cellOf: (column: number) => number): RowValues =>
      Object.fromEntries(
        shape.columns.flatMap(({ name }, column) => {
          const cell = cellOf(column);
          return cell === UNSENT || name === UNNAMED ? [] : [[name, cell === NULL ? null : textAt(bytes, cell)]];
        }),
      );
    return {
      before: this.beforeRole ? row((column) => this.before[column]!) : null,
      after: this.hasAfter ? row((column) => this.latest(column)) : null,
    };
  }

  /** The column's value after the change, if either image holds it. */
  latest(column: number): number {
    const cell = this.after[column]!;
    return cell === UNSENT && this.beforeRole ? this.before[column]! : cell;
  }
}

export const malformedRow = () => new UnreadableMessage('The message is malformed: a row does not fit its table.');

function readCells(bytes: Buffer, start: number, end: number, cells: Int32Array, count: number): number {
  if (((bytes[start + 1]! << 8) | bytes[start + 2]!) !== count) throw malformedRow();
  let at = start + 3;
  for (let i = 0; i < count; i++) {
    const kind = bytes[at++];
    if (kind === TEXT_CELL) {
      cells[i] = at;
      at += 4 + (lengthAt(bytes, at) >>> 0);
    } else if (kind === NULL_CELL) cells[i] = NULL;
    else if (kind === UNSENT_CELL) cells[i] = UNSENT;
    else throw malformedRow();
  }
  if (at > end) throw malformedRow();
  return at;
}

/** Copies a decoded cell into an image that is being written. */
export function writeCell(out: ByteWriter, bytes: Buffer, cell: number): void {
  out.byte(cell >= 0 ? TEXT_CELL : cell === NULL ? NULL_CELL : UNSENT_CELL);
  if (cell >= 0) out.copy(bytes, cell, cell + 4 + lengthAt(bytes, cell));
}

export function writeValue(out: ByteWriter, value: string | null): void {
  out.byte(value === null ? NULL_CELL : TEXT_CELL);
  if (value !== null) out.prefixedText(value);
}

export const valueAt = (bytes: Buffer, cell: number) => (cell < 0 ? null : textAt(bytes, cell));
