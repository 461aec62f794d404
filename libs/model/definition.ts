import type { ColumnType, TableName } from './table.ts';

// A source table as its catalog defines it, with what tells one state of it from the next. All of it is plain JSON.

export interface DefinedColumn extends ColumnType {
  /** Survives a rename and is never used again. It is the name where the engine has no such thing. */
  id: string;
  name: string;
  nullable: boolean;
  /** Computed by the database, and left out of the log. */
  generated: boolean;
  /** Tells types apart, whatever they are called now. */
  typeId?: string;
  /** Changes with any DDL on the column. */
  stamp?: string;
  /** The value of the rows that are older than the column, unless they were rewritten. Absent if it is not known. */
  oldRows?: string | null;
  /** What computes it, in the engine's words. For any other column, something that changes with its default. */
  expression?: string;
  /** What follows its type in the engine's DDL, such as a collation. */
  clause?: string;
  /** For an enumeration or a list of one, in their order. A label's id survives a rename. */
  labels?: { type: string; values: { id: string; text: string }[] };
  /** Changes when the parts of a structured type do. */
  fields?: string;
}

export interface DefinedPartition extends TableName {
  id: string;
  /** Changes when it is detached and attached again. */
  stamp: string;
  bounds: string;
  /** Null directly below the table. */
  parentBounds: string | null;
  /** What creates it, in the engine's words. */
  clause: string;
  /** Its columns lie in another order than the table's. */
  reordered: boolean;
}

/** A rule by which a target would refuse rows, if it kept the rule after the source has dropped it. */
export interface DefinedConstraint {
  name: string;
  /** The same for as long as it refuses the same rows. */
  rule: string;
  /** The column ids of a unique key on whole columns. */
  unique?: string[];
}

export interface TableDefinition extends TableName {
  /** In the order in which the log has them. */
  columns: DefinedColumn[];
  /** How many columns it has ever had. Set only where columns have ids and new ones always go last. */
  slots?: number;
  /** The column ids of each key that can address a row. */
  keys: string[][];
  constraints: DefinedConstraint[];
  /** Each comes after its parent. */
  partitions: DefinedPartition[];
  /** By the id of the table or partition. `file` changes when its rows are written anew, by the DDL with `stamp`. */
  stores: Record<string, { file: string; stamp: string }>;
}

/** What the log says that a DDL statement did, where comparing columns by name would not show it. */
export interface AlterationHints {
  /** The table's new name, and its new id if the id goes with the name. */
  renamedTo?: TableName & { id: string };
  renamedColumns?: [from: string, to: string][];
  droppedColumns?: string[];
  /** New columns that are NULL in every row. */
  emptyColumns?: string[];
  /** Columns made NOT NULL, which may have given a value to rows that had none. */
  requiredColumns?: string[];
  /** Its text was converted to another character set. */
  recoded?: boolean;
  dropped?: boolean;
}

/** A source table as of one place in the log, and what its target is still owed. Lists hold column ids. */
export interface Followed {
  tableId: string;
  table: TableDefinition;
  key: string[];
  /** New columns that the target gets only together with their values. */
  hidden: string[];
  /** Columns whose values changed, or may have, with nothing logged. */
  owed: string[];
  /** The names of columns that were dropped. */
  dropped: string[];
  /** The names of columns that the log has announced as new and NULL, and that no row has had yet. */
  empty: string[];
  /** It was worked out from rows, and the catalog has yet to confirm it. */
  inferred: boolean;
  gone?: boolean;
  /** No row is sent while the rule's `secrecyOf` is this, since a hidden column may have another name by now. */
  withheldUnder?: string;
}
