// The types for authors of user exits. It imports nothing, since it is published as it is.

/** Values are text in PostgreSQL's forms, or NULL. */
export type Value = string | null;

/** By the target's column names. */
export type Row = Record<string, Value>;

export interface RowContext {
  subscription: string;
  operation: 'insert' | 'update' | 'delete';
  /** An update calls twice: with the row as it was, and as it is. */
  image: 'before' | 'after';
  /** The row comes from a load or a diff. */
  isRefresh: boolean;
}

export interface Conflict {
  subscription: string;
  operation: 'insert' | 'update' | 'delete';
  before: Row | null;
  after: Row | null;
  /** What the target has. */
  found: Row | null;
}

export interface Commit {
  /** The source position that the target has reached with it, in hexadecimal. */
  position: string;
  /** Rows handled, by subscription. */
  rows: Record<string, number>;
}

export interface OpenCommit extends Commit {
  /** A template tag. It runs in the same transaction, and binds whatever stands in `${}` as a parameter. */
  sql(text: TemplateStringsArray, ...values: Value[]): Promise<unknown>;
}

/** A module's default export. All but `afterCommit` may be called again for the same change, after a rollback. */
export interface Exit {
  /** Further functions for expressions. */
  functions?: Record<string, (...values: Value[]) => Value>;
  /** Returns the row to write, or null to leave it out. */
  row?(row: Row, context: RowContext): Row | null;
  /** Says who wins, or gives the row to write. */
  conflict?(conflict: Conflict): 'source' | 'target' | Row;
  beforeCommit?(commit: OpenCommit): void | Promise<void>;
  /** Not called if the process ends just after the commit. */
  afterCommit?(commit: Commit): void | Promise<void>;
}
