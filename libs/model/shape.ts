import type { Cascade } from './cascade.ts';
import type { ColumnType, TableName } from './table.ts';

export interface ShapeColumn extends ColumnType {
  name: string;
  /** The log always holds this column's old value when it changes. */
  identity: boolean;
  /** Tells types apart, whatever they are called now. It does not travel. */
  typeId?: string;
  /** The database computes it, and only some of its versions log it. This does not travel either. */
  isComputed?: boolean;
}

/** The name under which a column travels while the target is not to have it. No selection lets such a one through. */
export const UNNAMED = '';

export const unname = (columns: ShapeColumn[], isHidden: (column: ShapeColumn) => boolean | undefined) =>
  columns.map((column) => (isHidden(column) ? { ...column, name: UNNAMED } : column));

/** The layout of a table's rows at one point of the log. */
export interface Shape {
  subscription: string;
  columns: ShapeColumn[];
  /** Set when the rows lie in one partition of the subscribed table. */
  partition?: Partition;
  /**
   * Set when the columns are a foreign key, and a change stands for what the source did, unlogged, to every row with
   * its old values. It lists the foreign keys through which that acted further.
   */
  cascades?: Cascade[];
  /** Set when its changes stand for something else than rows to write. */
  note?: ShapeNote;
}

export interface Partition extends TableName {
  /** Which rows it holds, in the engine's words. It is compared, never executed. */
  bounds: string;
}

/** A change that capture could not filter or mask, with its key alone; or the end of a source transaction. */
export type ShapeNote = { kind: 'refusal'; sqlState: string; message: string } | { kind: 'end' };
