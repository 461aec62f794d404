import type { NameCase } from './names.ts';

export interface TableName {
  schema: string;
  name: string;
}

export const sameName = (a: TableName, b: TableName) => a.schema === b.schema && a.name === b.name;

/** What a column holds, whatever its engine calls the type. */
export type ValueKind =
  | 'boolean'
  | 'integer'
  | 'decimal'
  | 'float'
  | 'text'
  | 'binary'
  | 'date'
  | 'time'
  | 'timestamp'
  | 'timestamptz'
  | 'uuid'
  | 'json'
  | 'xml'
  | 'enum'
  | 'other';

export interface ColumnType {
  /** As the engine writes it in DDL. */
  type: string;
  kind: ValueKind;
  /** Characters of text, digits of a decimal, or bytes of a binary value, an integer or a float. Absent when unlimited. */
  size?: number;
  /** Text is filled up with blanks, or a binary value with zeros. */
  padded?: boolean;
  /** Digits after the point, of a decimal or of seconds. Absent when unlimited. */
  scale?: number;
}

/**
 * When the database calls two values equal: same bytes, same number (1.0 and 1.00), or by a rule of its own. `caseless`
 * is such a rule that, for printable ASCII, overlooks at most letter case and trailing blanks.
 */
export type Equality = 'bytes' | 'number' | 'caseless' | 'opaque';

export interface Column extends ColumnType {
  name: string;
  /** The type beneath any domains. */
  baseType: string;
  nullable: boolean;
  hasDefault: boolean;
  /** Computed by the database, so never written, and not logged unless `alsoLogged`. */
  generated: boolean;
  alsoLogged?: boolean;
  /** Its engine's writer refuses each value that the column would round or cut. */
  checked?: boolean;
  /** Takes a value on insert but refuses to be updated. */
  immutable: boolean;
  /** May be left out of the log when an update does not change it. */
  large: boolean;
  equality: Equality;
}

export interface UniqueKey {
  columns: string[];
  /** Enforced at once, on whole columns that are never NULL, so it can address a row. */
  identifies: boolean;
}

export interface Table extends TableName {
  /** The engine's own id, which survives a rename. */
  id: string;
  /** Ids of the partitions that hold its rows; empty unless it is partitioned. */
  partitionIds: string[];
  columns: Column[];
  /** The best key comes first. */
  uniqueKeys: UniqueKey[];
  /** Triggers, rules or foreign keys act when this connection writes to it. */
  hasSideEffects: boolean;
}

export function keyOf(table: Table): string[] {
  return table.uniqueKeys.find((key) => key.identifies)?.columns ?? [];
}

export const isLogged = ({ generated, alsoLogged }: Column) => !generated || alsoLogged === true;

export const loggedColumns = (table: Table) => table.columns.filter(isLogged);

/** Quotes only the parts that would otherwise read as something else, so that the result parses back. */
export function formatTableName({ schema, name }: TableName): string {
  const part = (text: string) => (/^[\p{L}\p{N}_$]+$/u.test(text) ? text : `"${text.replaceAll('"', '""')}"`);
  return `${part(schema)}.${part(name)}`;
}

/** A table that no catalog has, with plain columns that may be NULL. */
export function tableOfColumns(name: TableName, columns: (ColumnType & { name: string })[]): Table {
  const plain = {
    nullable: true,
    hasDefault: false,
    generated: false,
    immutable: false,
    large: false,
    equality: 'bytes',
  } as const;
  return {
    schema: name.schema,
    name: name.name,
    id: '',
    partitionIds: [],
    columns: columns.map((column) => ({ ...column, ...plain, baseType: column.type })),
    uniqueKeys: [],
    hasSideEffects: false,
  };
}

/** What a target needs to create a table's twin. `native` is for a target of the same engine. */
export interface Blueprint {
  table: Table;
  engine: string;
  nameCase: NameCase;
  /** The columns of each plain index that is not unique. */
  indexes: string[][];
  native: unknown;
  /** By column, types that the target is to use as they are. */
  ownTypes?: Record<string, string>;
}
