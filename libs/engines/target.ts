import type { Readable } from 'node:stream';
import type { Sql } from 'sql-template-tag';
import type { Batch, RowImages } from '../model/batch.ts';
import type { RowValues } from '../model/change.ts';
import type { Problem } from '../model/errors.ts';
import type { Blueprint, Table, TableName } from '../model/table.ts';
import type { AlteringSession } from './alterations.ts';
import type { Cutover } from './cutover.ts';
import type { LogReaderId } from './source.ts';
import type { Versioning } from './versioning.ts';

export interface TablePlan {
  /** Creates the table and whatever it depends on. */
  create: string[];
  /** Its keys and indexes, which are quicker to build after a load. */
  indexes: string[];
  notices: string[];
}

export interface Target {
  readonly cutover?: Cutover;
  readonly versioning?: Versioning;
  /** What keeps this connection's user from writing to these tables. */
  check(tables: Table[]): Promise<Problem[]>;
  /** The plans must be carried out in order: what two tables share is in the first. */
  planTables(tables: { blueprint: Blueprint; name: TableName }[]): Promise<TablePlan[]>;
  hasRows(table: Table): Promise<boolean>;
}

/** A row of a batch whose precondition does not hold. */
export interface Miss {
  index: number;
  /** The row that has its key, if there is one. */
  found: RowValues | null;
}

/** A connection that writes replicated rows. Its first statement opens a transaction. */
export interface RowWriter extends AlteringSession {
  describe(names: TableName[]): Promise<(Table | undefined)[]>;
  /** Runs the batches in order. Returns, for each, how many of its rows met their precondition. */
  write(batches: Batch[], images: RowImages): Promise<number[]>;
  /** Tests the batches' preconditions and writes nothing. */
  probe(batches: Batch[], images: RowImages): Promise<Miss[][]>;
  /** Adds a marker for a reader of this database's log, ahead of whatever is written next. */
  mark(reader: LogReaderId, text: string): Promise<void>;
  /** Until the transaction ends, a statement that waits this long for a lock fails. */
  limitLockWaits?(ms: number): void;
  /** Undoes what `body` wrote if it throws, or in any case if asked to. The transaction goes on. */
  attempt(body: () => Promise<void>, afterwards?: 'undo'): Promise<void>;
  /** Commits durably if the statement changes exactly one row, and rolls back otherwise. */
  commitIf(statement: Sql): Promise<boolean>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  hasRows(table: Table): Promise<boolean>;
  empty(table: Table): Promise<void>;
  /** Takes rows as a snapshot reader gives them. Returns how many there were. */
  bulkInsert(table: Table, columns: string[], rows: Readable): Promise<number>;
  close(): Promise<void>;
}
