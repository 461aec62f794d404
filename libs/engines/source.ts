import type { Cascade } from '../model/cascade.ts';
import type { Operation } from '../model/change.ts';
import type { AlterationHints, DefinedPartition, TableDefinition } from '../model/definition.ts';
import type { Problem } from '../model/errors.ts';
import type { Position } from '../model/position.ts';
import type { Partition, ShapeColumn } from '../model/shape.ts';
import type { Blueprint, Table, TableName } from '../model/table.ts';
import type { Transaction } from '../wire/records.ts';
import type { SqlSession, Step } from './engine.ts';
import type { Snapshot } from './snapshot.ts';

/** Identifies one reader of a source's log. */
export interface LogReaderId {
  id: string;
  /** A publication that someone else made and owns. */
  publication: string | null;
  /** For engines that keep something of their own for the reader, such as a table of markers. */
  controlSchema: string;
  /** The log after this must still be there. Null until the source first keeps log for this reader. */
  released: Position | null;
}

export interface CapturedTable {
  table: Table;
  key: string[];
  /** Why whole old rows are needed, if they are. */
  beforeImages?: string;
}

/** A setting of a source table as it was before `setup` changed it. */
export interface Alteration {
  tableId: string;
  previous: string;
}

export interface CapturePlan {
  reader: LogReaderId;
  problems: Problem[];
  notices: string[];
  alterations: Alteration[];
  steps: Step[];
}

export interface ReleasePlan {
  steps: Step[];
  /** The tables whose alterations those steps undo. */
  restored: string[];
}

export interface Inspection {
  partitionIds: string[];
  /** Why the log no longer tells all that happens to the table, if it does not. */
  drift?: string;
}

export interface RetainedLog {
  /** Everything up to here has been released. */
  released: Position;
  bytes: number;
  /** The database has discarded log that the reader still needed. */
  lost: boolean;
}

export interface Source {
  /** What it takes for the reader to see every later change of these tables. Changes nothing. */
  planCapture(reader: LogReaderId, tables: CapturedTable[]): Promise<CapturePlan>;
  /** What it takes to let go of all tables but `keep`. With no `keep`, of the log too. */
  planRelease(reader: LogReaderId, alterations: Alteration[], keep?: string[]): Promise<ReleasePlan>;
  /** How each table stands now, given how it stood before. */
  inspect(reader: LogReaderId, tables: Pick<Table, 'id' | 'partitionIds'>[]): Promise<Inspection[]>;
  /**
   * The tables' definitions now, and no older than `after`. Undefined stands for one that is gone. Without it,
   * `describe` serves: columns are then told apart by name, and a new one's values are always read from a snapshot.
   */
  define?(tableIds: string[], after?: Transaction): Promise<(TableDefinition | undefined)[]>;
  /** Whether a partition that is new to the reader at `since` came with rows that the log does not have. */
  arrivedFilled?(
    reader: LogReaderId,
    table: TableDefinition,
    partition: DefinedPartition,
    since: Position,
  ): Promise<boolean>;
  /** Undefined when the source keeps no log for this reader. */
  retainedLog(reader: LogReaderId): Promise<RetainedLog | undefined>;
  /** Every commit so far lies at or before it, and every later one after it. */
  currentPosition(): Promise<Position>;
  /**
   * Commits a marker, or adds one to a transaction, which is how a writer marks its work as replicated. A checkpoint
   * at the returned position has passed every earlier commit, and the marker lies at or after it.
   */
  emitMarker(reader: LogReaderId, text: string, transaction?: SqlSession): Promise<Position>;
  readLog(reader: LogReaderId, options: ReadOptions, handler: LogHandler): Promise<LogStream>;
  /** Makes these tables' changes readable for a while, with no change to any of them. */
  watch(tables: CapturedTable[], controlSchema: string): Promise<Watch>;
  /** Only these tables may be read from it. */
  openSnapshot(reader: LogReaderId, tables: Table[], readers: number, signal: AbortSignal): Promise<Snapshot>;
  blueprint(table: Table): Promise<Blueprint>;
}

export interface Watch {
  reader: LogReaderId;
  /** The tables that can be watched. The notices say why any other cannot. */
  tableIds: string[];
  notices: string[];
  /** Keeps the log from now on, until the stream closes or its process ends. */
  keepLog(handler: LogHandler): Promise<LogStream & { start(): Promise<void> }>;
  close(): Promise<void>;
}

export interface ReadOptions {
  after: Position;
  /** Reads beside the main reader, and releases nothing of its log. */
  aside: boolean;
}

export interface LogStream {
  /** Rejects when reading fails. Resolves once the stream is closed. */
  readonly finished: Promise<void>;
  release(upTo: Position): void;
  close(): Promise<void>;
}

/** The table that a change was logged for. The same object is passed until DDL may have touched the table. */
export interface Relation {
  /** Its own id, then those of the partitioned tables above it. */
  ids: string[];
  /** What it was called then. Not for a partition. */
  name?: TableName;
  columns: ShapeColumn[];
  partition?: Partition;
  /** As in a shape. */
  cascades?: Cascade[];
}

/** Receives committed transactions in commit order. Reading waits for a returned promise. */
export interface LogHandler {
  begin(transaction: Transaction): void;
  /** `bytes` from `start` to `end` are row images in the wire format, valid only during the call. */
  change(operation: Operation, relation: Relation, bytes: Buffer, start: number, end: number): void;
  /** `whole` has the ids of the tables that were emptied entirely. */
  truncate(relations: Relation[], whole: Set<string>): void;
  /** The ids of the tables whose changes anyone takes. It is the same object for as long as they stay the same. */
  tableIds(): ReadonlySet<string>;
  /** In a transaction: these tables' rows changed in a way that the log does not tell, or that cannot be decoded. */
  unlogged(tableIds: string[], reason: string): void;
  /** In a transaction: DDL that the columns of later rows would not explain. For engines that have no `define`. */
  altered?(tableId: string, hints: AlterationHints): void;
  /** One of this reader's markers, in its place among the transaction's changes. */
  marker(text: string): void;
  commit(): Promise<void> | undefined;
  /** No transaction up to this position is still to come. */
  reached(position: Position): void;
  /** Everything received so far has been handled. */
  caughtBreath(behind: boolean): Promise<void> | undefined;
}

/** Starts a marker by which an application labels the rest of its transaction. */
export const MARK = 'mark ';
