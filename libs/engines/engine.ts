import type { Sql } from 'sql-template-tag';
import type { Problem } from '../model/errors.ts';
import type { Table, TableName } from '../model/table.ts';
import type { AlteringSession } from './alterations.ts';
import type { Dialect } from './dialect.ts';
import type { OpenReader } from './snapshot.ts';
import type { Source } from './source.ts';
import type { RowWriter, Target } from './target.ts';

/** Everything outside `libs/engines/<name>` reaches a database through this. */
export interface Engine {
  connect(url: string, options?: ConnectOptions): Promise<Database>;
  connectWriter(url: string, options: ConnectOptions): Promise<RowWriter>;
}

export interface ConnectOptions {
  /** The lease under which the connection works. Whoever takes that lease over ends it. */
  lease?: string;
}

/** Names come back in lower case. Values are text, apart from those of `bytes` columns, and times are in UTC. */
export type SqlRow = Record<string, string | null>;

export interface SqlSession {
  readonly dialect: Dialect;
  query<Row = SqlRow>(statement: Sql): Promise<Row[]>;
  /** Returns the number of rows that it matched, whether or not their values changed. */
  execute(statement: Sql): Promise<number>;
}

/** One connection. Statements from several tasks take turns. */
export interface Database extends AlteringSession {
  readonly source: Source;
  readonly target: Target;
  transaction<T>(body: (session: SqlSession) => Promise<T>): Promise<T>;
  /** The same for every URL that leads to this database. */
  identity(): Promise<string>;
  hasSchema(schema: string): Promise<boolean>;
  /** Does nothing if the schema holds anything, or is not this user's to drop. */
  dropEmptySchema(schema: string): Promise<void>;
  /** Users' tables. */
  listTables(): Promise<ListedTable[]>;
  describe(names: TableName[]): Promise<(Table | undefined)[]>;
  /** Opens the snapshot that has this token, from any process, for as long as its first reader is open. */
  joinSnapshot?(token: string): Promise<OpenReader>;
  /** A connection of its own, which reads committed rows as they are at each call. */
  openReader(): Promise<OpenReader>;
  /** What keeps this connection's user from creating these tables. */
  checkCreation(tables: TableName[]): Promise<Problem[]>;
  /** Waits until no other connection holds the lock, and keeps it until this one closes. */
  lock(name: string): Promise<void>;
  /**
   * Takes the lease if it is free, and ends whatever its last holder left running. It is lost when this connection
   * closes or goes LEASE_SECONDS without a statement.
   */
  tryLease(name: string): Promise<boolean>;
  isLeased(name: string): Promise<boolean>;
  close(): Promise<void>;
}

export const LEASE_SECONDS = 8;

export interface ListedTable extends TableName {
  /** Why patterns pass it over, if they do. Empty when that needs no saying. */
  unlisted?: string;
  /** It lies in another database of the server, so a bare * for the schema does not match it. */
  elsewhere?: boolean;
}

/** One change that `setup` or `teardown` makes. */
export interface Step {
  summary: string;
  sql: string[];
  run(): Promise<void>;
}

export class DatabaseError extends Error {
  constructor(
    message: string,
    /** PostgreSQL's codes serve for all engines wherever one fits: 23505 is a duplicate key everywhere. */
    readonly sqlState: string,
    /** The same statement may well succeed later: the connection was lost, or a lock was not had. */
    readonly transient: boolean,
    /** May quote row values, so it goes to the exceptions table and never to a log. */
    readonly detail = message,
  ) {
    super(message);
  }
}

export const ALREADY_EXISTS = '42P07';
export const LOCK_NOT_AVAILABLE = '55P03';

export const fault = (sqlState: string, message: string) => new DatabaseError(message, sqlState, false);

export function hasState(error: unknown, state: string): boolean {
  return error instanceof DatabaseError && error.sqlState === state;
}

export function isRefusal(error: unknown): error is DatabaseError {
  return error instanceof DatabaseError && !error.transient;
}
