import type { Partition } from './shape.ts';
import type { Column, Table } from './table.ts';

/** A target table with the columns that replication writes. Every image of its rows has a cell for each. */
export interface BoundTable {
  table: Table;
  columns: Column[];
  /** Indexes into `columns`. Empty when rows are matched whole. */
  key: number[];
}

/** Row images: an image is the index in `cells` of its first cell, and a cell points into `bytes`. */
export interface RowImages {
  bytes: Buffer;
  cells: Int32Array;
}

export const NO_IMAGE = -1;

/** `absent` writes nothing: it checks that no row has the key. */
export type WriteKind = 'insert' | 'update' | 'delete' | 'absent' | 'truncate';

export interface RowWrite {
  /** The image that holds the key of the row to find. */
  key: number;
  /** The image of what the row must hold beforehand, where its cells are sent. */
  check: number;
  /** The image of what to write, where its cells are sent. */
  values: number;
}

/** Writes of one kind to distinct rows, all with the same columns: one statement's worth. */
export interface Batch<Row extends RowWrite = RowWrite> {
  kind: WriteKind;
  target: BoundTable;
  /** The columns written, and those compared besides the key. */
  set: number[];
  check: number[];
  rows: Row[];
  /** For a truncate of one partition. */
  partition?: Partition;
}
