import { DELETE, INSERT, type Operation, UPDATE } from '../../../model/change.ts';
import { NEW_IMAGE, NULL_CELL, OLD_IMAGE } from '../../../wire/row-images.ts';
import { ImageWriter } from '../../common/image-writer.ts';
import { Cursor, HEADER_BYTES, inflated, Undecodable } from './events.ts';
import type { LoggedCell, RowLayout } from './tables.ts';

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
  if (count !== layout.cells.length) throw new Undecodable('a row does not fit its table');
  const first = readPresent(event, cursor, layout.cells);
  const second = operation === UPDATE ? readPresent(event, cursor, layout.cells) : first;
  const width = layout.relation.columns.length;
  const bytes = compressed ? inflated(event.subarray(cursor.at)) : event;
  for (let at = compressed ? 0 : cursor.at; at < bytes.length; ) {
    out.drop();
    if (operation !== INSERT) at = readImage(bytes, at, OLD_IMAGE, width, first);
    if (operation !== DELETE) at = readImage(bytes, at, NEW_IMAGE, width, second);
    if (at > bytes.length) throw new Undecodable('a row does not fit its table');
    emit(operation, out.bytes, out.length);
  }
}

const isSet = (bytes: Buffer, bitmap: number, bit: number) => (bytes[bitmap + (bit >> 3)]! & (1 << (bit & 7))) !== 0;

/** The cells that the event's rows have, by its next bitmap. */
function readPresent(event: Buffer, cursor: Cursor, cells: LoggedCell[]): LoggedCell[] {
  const bitmap = cursor.at;
  cursor.at += (cells.length + 7) >> 3;
  const isPresent = (_: LoggedCell, column: number) => isSet(event, bitmap, column);
  if (cells.every(isPresent)) return cells;
  if (cells.some((cell, column) => !cell.isHidden && !isPresent(cell, column)))
    throw new Undecodable('a row was logged in part: set binlog_row_image to FULL');
  return cells.filter(isPresent);
}

function readImage(bytes: Buffer, nulls: number, role: number, width: number, cells: LoggedCell[]): number {
  let at = nulls + ((cells.length + 7) >> 3);
  out.openImage(role, width);
  for (let column = 0; column < cells.length; column++) {
    const { read, isHidden } = cells[column]!;
    const start = out.length;
    if (isSet(bytes, nulls, column)) out.byte(NULL_CELL);
    else {
      out.openCell();
      at = read(bytes, at, out);
      out.closeCell(start);
    }
    if (isHidden) out.length = start;
  }
  return at;
}
