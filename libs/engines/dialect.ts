import type { Sql } from 'sql-template-tag';
import type { NameCase } from '../model/names.ts';
import type { ColumnType, TableName } from '../model/table.ts';
import type { SqlSession } from './engine.ts';
import type { LogReaderId } from './source.ts';

/** `name` holds 255 characters and `code` 64. Both compare exactly, and may be part of a key. */
export type ControlType = 'name' | 'code' | 'text' | 'json' | 'integer' | 'time' | 'bytes' | 'serial';

/** For users' own statements and procedures. */
export interface Routines {
  /** A parameter for a value in the form in which it travels. */
  parameter(type: ColumnType, value: string | null): Sql;
  /** The procedure's first parameter takes `code`. Returns what it leaves there. */
  call(session: SqlSession, procedure: TableName, code: number, values: [ColumnType, string | null][]): Promise<number>;
  /** The statements by which an application marks the rest of its transaction for that reader. */
  marking(dialect: Dialect, reader: LogReaderId, name: string): string[];
  /** For each procedure of that name. */
  countParameters(session: SqlSession, procedure: TableName): Promise<number[]>;
}

/** What shared code needs beyond standard SQL. */
export interface Dialect {
  engine: string;
  /** Where a table lies whose name has no schema. */
  defaultSchema: string;
  /** Set where several databases share one control schema, to this database's name. */
  sharesControlAs?: string;
  nameCase: NameCase;
  quote(name: string): string;
  table(name: TableName): string;
  literal(text: string): string;

  types: Record<ControlType, string>;
  /** The type that holds another engine's values. `keyWidth` counts the columns of the widest key it is in, if any. */
  typeFor(column: ColumnType, keyWidth: number): string;

  /** Where it is false, DDL commits the open transaction and cannot be undone. */
  transactionalDdl: boolean;
  createSchema(schema: string): string;
  /** `definitions` is what goes between the brackets. */
  createTable(table: TableName, definitions: string): string;
  /** `columns` is a list as SQL writes it. */
  createIndex(table: TableName, name: string, columns: string): string;
  retypeColumn(table: TableName, column: string, type: string, nullable: boolean): string[];
  /** Within its schema. */
  renameTable(table: TableName, name: string): string;

  rowsPerInsert: number;
  limit(rows: number): string;
  /** Ends a SELECT that locks the rows it reads. */
  lockRows: string;
  /** The present time for a `time` column, in a statement and as the column's default. */
  now: string;
  defaultNow: string;
  /** A value for a `time` column, from the form 2024-05-06T07:08:09.000001Z. */
  time(iso: string): Sql;
  /** An expression for a `time` column as microseconds since 1970. */
  micros(time: string): string;
  routines: Routines;
}
