import type { ColumnType } from '../model/table.ts';

/** A value in the text form in which it travels, or NULL. */
export type Value = string | null;

/** One `%GETCOL`: the value of `column` in the row of `table` whose `keyColumns` hold given values. */
export interface LookUp {
  /** As the expression writes it. */
  table: string;
  column: string;
  keyColumns: string[];
}

/** What the names in an expression stand for. */
export interface Scope {
  /** A column's index here is the one by which a row is asked for its value. */
  columns: (ColumnType & { name: string })[];
  /** The columns of a table that `%GETCOL` names. Absent where nothing can be looked up. */
  table?(name: string): (ColumnType & { name: string })[] | undefined;
  /** Users' own functions, by their names in lower case. They take and return text. */
  functions?: Map<string, (...values: Value[]) => Value>;
}

/** What the log says of a change, besides its values. */
export interface Journal {
  operation: 'I' | 'U' | 'D';
  /** IBM's entry type, such as PT or RR. */
  entryType: string;
  /** The commit time, as a `timestamptz` travels. */
  time: string;
  transactionId: string;
  user: Value;
  /** The row comes from a load or a repair, and not from the log. */
  isRefresh: boolean;
}

/** The row on which an expression is evaluated. Whatever these throw passes through. */
export interface Row {
  value(column: number): Value;
  /** NULL for an insert and in a load. */
  before(column: number): Value;
  journal(): Journal;
  /** Undefined if no row has the key. */
  lookUp(request: LookUp, key: Value[]): Value | undefined;
  /** What `%VAR` has set so far for this row, in whichever of its expressions. */
  variables(): Map<string, Value>;
}

export interface Expression {
  /** `type` is its name in standard SQL. */
  type: ColumnType;
  /** The columns that it reads through `value`, and through `before`. */
  columns: number[];
  beforeColumns: number[];
  lookUps: LookUp[];
  /** It reads the journal, the clock or old values, so a row's values alone do not decide its result. */
  isVolatile: boolean;
  /** A truth value is `t` or `f`. Bad data throws a refusal: a DatabaseError that is not transient. */
  evaluate(row: Row): Value;
}
