import type { DefinedColumn, DefinedPartition } from '../model/definition.ts';
import type { Blueprint, Column, Table, TableName } from '../model/table.ts';
import type { Database, SqlSession } from './engine.ts';

/** The statements that alter a target's tables, where standard SQL and the dialect fall short. */
export interface Alterations {
  /** A value, in the message format's text, as a literal for a column of that kind. Undefined if there is none. */
  constant(text: string, column: Pick<DefinedColumn, 'kind'>): string | undefined;
  allowNull(table: Table, column: Column): string[];
  /** The column's name comes quoted. */
  dropDefault(table: Table, column: string): string;
  /** What must follow DROP COLUMN before the table can be written. */
  afterDrop?(table: Table): string[];
  /** For an empty table, from any type to any other. */
  replaceType(table: Table, column: Column, type: string): string[];
  /** Drops the constraint with that name, and the unique keys on exactly those columns. */
  dropConstraint?(session: SqlSession, table: Table, name: string, unique?: string[]): Promise<string[]>;
  moveTable?(table: TableName, schema: string): string;
  /** For a source of the same engine. */
  native?: {
    /** A new column's definition after its name. */
    column(column: DefinedColumn): string;
    /** Creates the types and functions that the table needs. */
    dependencies(db: Database, blueprint: Blueprint): Promise<string[]>;
    /** Undefined if the target has no enumeration for the column. Each statement must commit by itself. */
    labels(
      session: SqlSession,
      table: Table,
      column: DefinedColumn,
      renames: [string, string][],
    ): Promise<string[] | undefined>;
    addPartition(session: SqlSession, table: Table, partition: DefinedPartition): Promise<string[]>;
    /** Empties and detaches those of the table's partitions that have one of these names. */
    releasePartitions(session: SqlSession, table: Table, names: string[]): Promise<string[]>;
  };
}

/** A connection through which a target's tables can be altered. */
export interface AlteringSession extends SqlSession {
  /** Those in which its engine differs from the standard. */
  readonly alterations: Partial<Alterations>;
}

export function alterationsOf({ dialect, alterations }: AlteringSession): Alterations {
  return {
    constant(text, { kind }) {
      if (kind === 'boolean') return text === 't' ? 'TRUE' : 'FALSE';
      if (kind === 'binary') return `X'${text.slice(2).replace(/[^0-9a-f]/g, '')}'`;
      if (/^(integer|decimal|float)$/.test(kind)) return /^[-+.\de]+$/.test(text) ? text : undefined;
      return dialect.literal(kind === 'timestamptz' ? text.replace('+00', '') : text);
    },
    allowNull: (table, { name, type }) => dialect.retypeColumn(table, name, type, true),
    dropDefault: (table, column) => `ALTER TABLE ${dialect.table(table)} ALTER COLUMN ${column} DROP DEFAULT`,
    replaceType: (table, { name, nullable }, type) => dialect.retypeColumn(table, name, type, nullable),
    ...alterations,
  };
}
