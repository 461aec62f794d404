import type { Batch, RowImages, RowWrite } from '../../model/batch.ts';
import { type ByteWriter, writeInt32 } from '../../wire/byte-writer.ts';
import { lengthAt, NULL } from '../../wire/row-images.ts';
import type { Template } from './statements.ts';

const TEXT_OID = 25;

/** Columns of the rows as binary `text[]` parameters, whose elements are length-prefixed just as cells are. */
export function encodeArrays(out: ByteWriter, images: RowImages, rows: RowWrite[], arrays: Template['arrays']): Buffer {
  const first = out.length;
  for (const { image, column } of arrays) {
    const start = out.skip(4);
    // One dimension, which may hold NULLs, counted from 1.
    for (const field of [1, 1, TEXT_OID, rows.length, 1]) out.int32(field);
    encodeColumn(out, images, rows, image, column);
    writeInt32(out.bytes, start, out.length - start - 4);
  }
  return out.view(first);
}

function encodeColumn(
  out: ByteWriter,
  { bytes, cells }: RowImages,
  rows: RowWrite[],
  image: keyof RowWrite,
  column: number,
): void {
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]!;
    const cell = cells[(image === 'values' ? row.values : image === 'key' ? row.key : row.check) + column]!;
    if (cell === NULL) out.int32(-1);
    else out.copy(bytes, cell, cell + 4 + lengthAt(bytes, cell));
  }
}

/** The bytes of one row's values. */
export function rowBytes({ bytes, cells }: RowImages, { values }: RowWrite, columns: number[]): number {
  return columns.reduce(
    (sum, column) => sum + (cells[values + column] === NULL ? 0 : lengthAt(bytes, cells[values + column]!)),
    0,
  );
}

const BACKSLASH = 0x5c;
const NULL_MARK = 0x5c4e;
const TAB = 0x09;
const NEWLINE = 0x0a;
const ESCAPES = new Uint8Array(256);
for (const [byte, letter] of [
  [BACKSLASH, '\\'],
  [TAB, 't'],
  [NEWLINE, 'n'],
  [0x0d, 'r'],
] as const) {
  ESCAPES[byte] = letter.charCodeAt(0);
}

/** Whether any of the four bytes is a backslash or below 14, and so may need escaping. */
function isSuspect(word: number): boolean {
  const slashes = word ^ 0x5c5c5c5c;
  return ((((word - 0x0e0e0e0e) & ~word) | ((slashes - 0x01010101) & ~slashes)) & 0x80808080) !== 0;
}

/** The rows in COPY's text format. */
export function encodeCopy(out: ByteWriter, { bytes, cells }: RowImages, { rows, set }: Batch): Buffer {
  const start = out.length;
  const source = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (const row of rows) {
    for (const column of set) encodeCell(out, source, cells[row.values + column]!);
    out.bytes[out.length - 1] = NEWLINE;
  }
  return out.view(start);
}

function encodeCell(out: ByteWriter, source: DataView, cell: number): void {
  const length = cell === NULL ? 0 : source.getInt32(cell);
  out.ensure(2 * length + 3);
  const to = out.words;
  let at = out.length;
  if (cell === NULL) {
    to.setUint16(at, NULL_MARK);
    at += 2;
  }
  for (let from = cell + 4, end = from + length; from < end; ) {
    const word = from + 4 <= end ? source.getInt32(from, true) : 0;
    if (!isSuspect(word)) {
      to.setInt32(at, word, true);
      at += 4;
      from += 4;
      continue;
    }
    const byte = source.getUint8(from++);
    if (ESCAPES[byte] !== 0) to.setUint8(at++, BACKSLASH);
    to.setUint8(at++, ESCAPES[byte] || byte);
  }
  to.setUint8(at, TAB);
  out.length = at + 1;
}
