import { DELETE, INSERT, type Operation, UPDATE } from '../../../model/change.ts';
import { NEW_IMAGE, NULL_CELL, OLD_IMAGE } from '../../../wire/row-images.ts';
import { ImageWriter } from '../../common/image-writer.ts';
import { Cursor, HEADER_BYTES, inflated, Undecodable } from './events.ts';
import type { RowLayout } from './tables.ts';

export interface RowsKind {
  operation: Operation;
  hasExtra: boolean;
  compressed: boolean;
}

/** By event type. Each run of three is insert, update and delete. */
export const ROWS_KINDS: (RowsKind | undefined)[] = [];
for (const [first, hasExtra, compressed] of [
  [23, false, false],
  [30, true, false],
  [166, false, true],
  [169, true, true],
] as const) {
  for (const [i, operation] of ([INSERT, UPDATE, DELETE] as const).entries())
    ROWS_KINDS[first + i] = { operation, hasExtra, compressed };
}

const out = new ImageWriter();

/** Hands over each row of the event as images, which are valid only during the call. */
export function readRows(
  event: Buffer,
  layout: RowLayout,
  emit: (operation: Operation, images: Buffer, end: number) => void,
): void {
  const { operation, hasExtra, compressed } = ROWS_KINDS[event[4]!]!;
  const cursor = new Cursor(event, HEADER_BYTES + 8);
  if (hasExtra) cursor.at += event.readUInt16LE(cursor.at);
  const count = cursor.packed();
  if (count !== layout.readers.length) throw new Undecodable('a row does not fit its table');
  for (let images = operation === UPDATE ? 2 : 1; images > 0; images--, cursor.at += (count + 7) >> 3) {
    for (let column = 0; column < count; column++) {
      if (!isSet(event, cursor.at, column))
        throw new Undecodable('a row was logged in part: set binlog_row_image to FULL');
    }
  }
  const bytes = compressed ? inflated(event.subarray(cursor.at)) : event;
  for (let at = compressed ? 0 : cursor.at; at < bytes.length; ) {
    out.drop();
    if (operation !== INSERT) at = readImage(bytes, at, OLD_IMAGE, layout);
    if (operation !== DELETE) at = readImage(bytes, at, NEW_IMAGE, layout);
    if (at > bytes.length) throw new Undecodable('a row does not fit its table');
    emit(operation, out.bytes, out.length);
  }
}

const isSet = (bytes: Buffer, bitmap: number, bit: number) => (bytes[bitmap + (bit >> 3)]! & (1 << (bit & 7))) !== 0;

function readImage(bytes: Buffer, nulls: number, role: number, { readers, isHidden, relation }: RowLayout): number {
  let at = nulls + ((readers.length + 7) >> 3);
  out.openImage(role, relation.columns.length);
  for (let column = 0; column < readers.length; column++) {
    const start = out.length;
    if (isSet(bytes, nulls, column)) out.byte(NULL_CELL);
    else {
      out.openCell();
      at = readers[column]!(bytes, at, out);
      out.closeCell(start);
    }
    if (isHidden[column]) out.length = start;
  }
  return at;
}
