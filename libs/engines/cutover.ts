import type { Sql } from 'sql-template-tag';
import type { Column, Table, TableName } from '../model/table.ts';
import { type Database, isRefusal, type SqlSession } from './engine.ts';

/** A sequence, or what numbers an identity or auto-increment column. */
export interface Counter {
  kind: 'sequence' | 'identity';
  /** Tells it from every other in its database. A sequence goes by this name. */
  name: TableName;
  /** The value that it gives next. Undefined if this user may not read it. */
  next: bigint | undefined;
  /** A cache may still hold values before `next`. Advancing it empties the cache. */
  isCached?: boolean;
  step: bigint;
  /** The last value that it can give. */
  limit: bigint;
  cycles: boolean;
  /** It goes when its column does. */
  isOwned: boolean;
  /** An identity with nothing but the engine's defaults, as setup creates them. */
  isPlain?: boolean;
  /** Its settings, for a target of the same engine. */
  options: string;
}

export interface CounterUse {
  column: string;
  counter: Counter;
  /** The column holds its values as they are, and not within some expression. */
  isDirect: boolean;
}

export interface ColumnDefault {
  column: string;
  /** For a target of the same engine. */
  expression: string;
  /** For any other, if it is that simple. */
  portable?: { constant: string } | 'now';
  /** What `prerequisites` takes. */
  needs?: unknown;
}

export interface Check {
  /** Absent if the engine made one up. */
  name?: string;
  /** From the word CHECK on. */
  definition: string;
  needs?: unknown;
}

export type ReferentialAction = 'NO ACTION' | 'RESTRICT' | 'CASCADE' | 'SET NULL' | 'SET DEFAULT';

export interface ForeignKey {
  name?: string;
  columns: string[];
  parent: TableName;
  parentColumns: string[];
  onDelete: ReferentialAction;
  onUpdate: ReferentialAction;
  /** All that follows the parent's columns, where the actions do not say it all: only the same engine can take it. */
  special?: string;
  /** Given if the key is switched off: the statement that switches it on. */
  enable?: string;
}

/** Something that is never carried over, such as a trigger or a view. */
export interface NamedObject {
  kind: string;
  name: string;
}

/** What a table has that replication does without, and an application does not. */
export interface Fittings {
  defaults: ColumnDefault[];
  counters: CounterUse[];
  checks: Check[];
  /** The columns of each, where the table's own list has some that hold for only part of the rows. */
  uniqueKeys?: string[][];
  foreignKeys: ForeignKey[];
  attached: NamedObject[];
}

export interface Place {
  table: Table;
  column: Column;
}

export interface NewCounter {
  next: bigint;
  step: bigint;
  /** The source's, if it is of the same engine. */
  like?: Counter;
}

/** An engine's share of a cutover. Methods that return statements run none. */
export interface Cutover {
  fittings(table: Table): Promise<Fittings>;
  /** Views, routines and the like. */
  objects(schema: string): Promise<NamedObject[]>;
  /** How many open transactions have written to these tables. Undefined if this user cannot tell. */
  openWrites(tables: Table[]): Promise<number | undefined>;
  /** By their bounds, where partitions can have constraints of their own. */
  partitions?(table: Table): Record<string, TableName>;
  /** Creates what defaults and checks call, from a source of the same engine. */
  prerequisites?(
    source: Database,
    needs: unknown[],
  ): Promise<{ statements: string[]; made: (NamedObject & { schema: string })[] }>;

  /** Rows with a NULL in a unique key never clash. */
  readonly distinctNulls: boolean;
  /** The actions that its foreign keys can name. */
  readonly actions: Record<'onDelete' | 'onUpdate', ReferentialAction[]>;
  canIndex(column: Column): boolean;
  /** The default that gives this column the present time. */
  now(column: Column): string;
  setDefault(place: Place, expression: string): string[] | Promise<string[]>;
  /** Makes the column number itself, in place of a plain identity if it has one. Undefined if it cannot. */
  addCounter(place: Place, counter: NewCounter, replaces: boolean): Promise<string[] | undefined>;
  /** `place` is given for every identity. */
  advance(counter: Counter, next: bigint, place?: Place): string[];
  sequences?: {
    list(schema: string): Promise<Counter[]>;
    create(name: TableName, counter: NewCounter, owner?: Place): string[];
    /** Makes a default's expression draw on another sequence. */
    redirect(expression: string, from: TableName, to: TableName): string;
  };
}

const NOW = /^(now|current[_ ](timestamp|date|time)|localtime(stamp)?|sysdate|systimestamp|cur(date|time))(\(\d*\))?$/i;

/** Reads a default that is written as the standard has it. */
export function portableDefault(expression: string): ColumnDefault['portable'] {
  const text = expression.trim();
  if (NOW.test(text)) return 'now';
  if (/^([+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|true|false)$/i.test(text)) return { constant: text.toLowerCase() };
  const quoted = /^(?:N|DATE |TIMESTAMP )?'((?:[^']|'')*)'$/is.exec(text);
  if (quoted) return { constant: quoted[1]!.replaceAll("''", "'") };
  return /^\(.*\)$/s.test(text) ? portableDefault(text.slice(1, -1)) : undefined;
}

/** Gathers a catalog's rows, one for each column and in their order, into foreign keys. */
export function groupForeignKeys(
  rows: (Omit<ForeignKey, 'columns' | 'parentColumns'> & { id: string; column: string; parentColumn: string })[],
): ForeignKey[] {
  const keys = new Map<string, ForeignKey>();
  for (const { id, column, parentColumn, ...rest } of rows) {
    const key = keys.get(id) ?? { ...rest, columns: [], parentColumns: [] };
    key.columns.push(column);
    key.parentColumns.push(parentColumn);
    keys.set(id, key);
  }
  return [...keys.values()];
}

/** The `total` of a query on a view that takes a privilege of its own. */
export function countIfAllowed(session: SqlSession, query: Sql): Promise<number | undefined> {
  return session.query(query).then(
    ([row]) => Number(row!.total),
    (error) => (isRefusal(error) ? undefined : Promise.reject(error)),
  );
}

/** For CREATE SEQUENCE. The bound lets it start at `next`, whatever its sign. */
export const sequenceOptions = ({ next, step, like }: NewCounter) =>
  like?.options ?? `INCREMENT BY ${step} ${step > 0n ? 'MINVALUE' : 'MAXVALUE'} ${next}`;
