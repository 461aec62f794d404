import type { ColumnType, TableName } from './table.ts';

export interface ShapeColumn extends ColumnType {
  name: string;
  /** The log always holds this column's old value when it changes. */
  identity: boolean;
}

/** The layout of a table's rows at one point of the log. */
export interface Shape {
  subscription: string;
  columns: ShapeColumn[];
  /** Set when the rows lie in one partition of the subscribed table. */
  partition?: Partition;
}

export interface Partition extends TableName {
  /** Which rows it holds, in the engine's words. It is compared, never executed. */
  bounds: string;
}
