import type { Batch, RowImages, RowWrite } from '../../model/batch.ts';
import type { ByteWriter } from '../../wire/byte-writer.ts';
import { lengthAt, NULL } from '../../wire/row-images.ts';

const TEXT_OID = 25;

/** One column of the rows as a binary `text[]`, whose elements are length-prefixed just as cells are. */
export function encodeArray(
  out: ByteWriter,
  { bytes, cells }: RowImages,
  rows: RowWrite[],
  image: keyof RowWrite,
  column: number,
): Buffer {
  const start = out.length;
  // One dimension, which may hold NULLs, counted from 1.
  for (const field of [1, 1, TEXT_OID, rows.length, 1]) out.int32(field);
  for (const row of rows) {
    const cell = cells[(image === 'values' ? row.values : image === 'key' ? row.key : row.check) + column]!;
    if (cell === NULL) out.int32(-1);
    else out.copy(bytes, cell, cell + 4 + lengthAt(bytes, cell));
  }
  return out.view(start);
}

const BACKSLASH = 0x5c;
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

/** The rows in COPY's text format. */
export function encodeCopy(out: ByteWriter, { bytes, cells }: RowImages, { rows, set }: Batch): Buffer {
  const start = out.length;
  for (const row of rows) {
    for (const column of set) {
      const cell = cells[row.values + column]!;
      const length = cell === NULL ? 0 : lengthAt(bytes, cell);
      out.ensure(2 * length + 3);
      const to = out.bytes;
      let at = out.length;
      if (cell === NULL) {
        to[at++] = BACKSLASH;
        to[at++] = 0x4e;
      }
      for (let from = cell + 4, end = from + length; from < end; from++) {
        const byte = bytes[from]!;
        const escaped = ESCAPES[byte]!;
        if (escaped === 0) to[at++] = byte;
        else {
          to[at++] = BACKSLASH;
          to[at++] = escaped;
        }
      }
      to[at++] = TAB;
      out.length = at;
    }
    out.bytes[out.length - 1] = NEWLINE;
  }
  return out.view(start);
}
