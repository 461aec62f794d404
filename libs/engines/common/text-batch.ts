import type { Batch, RowImages, RowWrite, WriteKind } from '../../model/batch.ts';
import type { Column, Table } from '../../model/table.ts';
import { lengthAt, NULL, textAt } from '../../wire/row-images.ts';
import type { Fitter } from './exact-values.ts';

export type Value = string | null;

/** A value for each of its batch's columns. */
export interface TextRow {
  key: Value[];
  check: Value[];
  set: Value[];
}

/** A batch with its values read out and fitted to their columns. */
export interface TextBatch {
  kind: Exclude<WriteKind, 'truncate'>;
  table: Table;
  /** Finds the row. With no key, `check` does, and each row of the batch changes one row of the table at most. */
  key: Column[];
  /** What the row must hold beforehand: exactly, whatever the collation says, and with NULL equal to NULL. */
  check: Column[];
  /** May be empty for an update, which then only counts its rows. */
  set: Column[];
  rows: TextRow[];
}

const NO_VALUES: Value[] = [];

const SHORT_CELL = 64;
const WINDOW_BYTES = 1024;

/** Reads cells' text. Short ASCII ones are cut from a string of the bytes around them, which saves a call into Node for each. */
function textReader(bytes: Buffer): (cell: number) => string {
  let window = '';
  let from = 0;
  return (cell) => {
    const start = cell + 4;
    const end = start + lengthAt(bytes, cell);
    if (end - start > SHORT_CELL) return textAt(bytes, cell);
    for (let at = start; at < end; at++) if (bytes[at]! > 0x7f) return textAt(bytes, cell);
    if (start < from || end > from + window.length) {
      from = start;
      window = bytes.toString('latin1', from, from + WINDOW_BYTES);
    }
    return window.slice(start - from, end - from);
  };
}

export function toTextBatch(batch: Batch, { bytes, cells }: RowImages, fitters: Fitter[]): TextBatch {
  const textOf = textReader(bytes);
  const { table, columns, key } = batch.target;
  const read = (image: number, indexes: number[]) => {
    if (indexes.length === 0) return NO_VALUES;
    const values: Value[] = new Array(indexes.length);
    for (let i = 0; i < indexes.length; i++) {
      const cell = cells[image + indexes[i]!]!;
      values[i] = cell === NULL ? null : fitters[indexes[i]!]!(textOf(cell));
    }
    return values;
  };
  const toRow = (row: RowWrite) => ({
    key: read(row.key, key),
    check: read(row.check, batch.check),
    set: read(row.values, batch.set),
  });
  const pick = (indexes: number[]) => indexes.map((index) => columns[index]!);
  return {
    kind: batch.kind as TextBatch['kind'],
    table,
    key: pick(key),
    check: pick(batch.check),
    set: pick(batch.set),
    rows: batch.rows.map(toRow),
  };
}
