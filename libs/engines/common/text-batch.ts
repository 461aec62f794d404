import type { Batch, RowImages, RowWrite, WriteKind } from '../../model/batch.ts';
import type { Column, Table } from '../../model/table.ts';
import { NULL, textAt } from '../../wire/row-images.ts';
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

export function toTextBatch(batch: Batch, { bytes, cells }: RowImages, fitters: Fitter[]): TextBatch {
  const { table, columns, key } = batch.target;
  const read = (image: number, indexes: number[]) => {
    if (indexes.length === 0) return NO_VALUES;
    const values: Value[] = new Array(indexes.length);
    for (let i = 0; i < indexes.length; i++) {
      const cell = cells[image + indexes[i]!]!;
      values[i] = cell === NULL ? null : fitters[indexes[i]!]!(textAt(bytes, cell));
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
