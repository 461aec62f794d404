import type { Readable } from 'node:stream';
import type { Operation } from '../model/change.ts';
import type { Problem } from '../model/errors.ts';
import type { Position } from '../model/position.ts';
import type { Partition, ShapeColumn } from '../model/shape.ts';
import type { Table } from '../model/table.ts';
import type { Transaction } from '../wire/records.ts';
import type { SqlSession, Step } from './engine.ts';

/** Identifies one reader of a source's log. */
export interface LogReaderId {
  id: string;
  /** A publication that someone else made and owns. */
  publication: string | null;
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
  /** Undefined when the source keeps no log for this reader. */
  retainedLog(reader: LogReaderId): Promise<RetainedLog | undefined>;
  currentPosition(): Promise<Position>;
  /** Commits a marker. Earlier commits lie before the returned position, and the marker at or after it. */
  emitMarker(reader: LogReaderId, text: string, transaction?: SqlSession): Promise<Position>;
  readLog(reader: LogReaderId, options: ReadOptions, handler: LogHandler): Promise<LogStream>;
  /** Makes these tables' changes readable for a while, with no change to any of them. */
  watch(tables: CapturedTable[]): Promise<Watch>;
  openSnapshot(readers: number, signal: AbortSignal): Promise<Snapshot>;
  blueprint(table: Table): Promise<Blueprint>;
}

/** What a target needs to create a table's twin. `native` is for a target of the same engine. */
export interface Blueprint {
  table: Table;
  engine: string;
  native: unknown;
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

/** The table that a change was logged for. The same object is passed for as long as its layout holds. */
export interface Relation {
  /** Its own id, then those of the partitioned tables above it. */
  ids: string[];
  columns: ShapeColumn[];
  partition?: Partition;
}

/** Receives committed transactions in commit order. Reading waits for a returned promise. */
export interface LogHandler {
  begin(transaction: Transaction): void;
  /** `bytes` from `start` to `end` are row images in the wire format, valid only during the call. */
  change(operation: Operation, relation: Relation, bytes: Buffer, start: number, end: number): void;
  /** `whole` has the ids of the tables that were emptied entirely. */
  truncate(relations: Relation[], whole: Set<string>): void;
  commit(markers: string[]): Promise<void> | undefined;
  /** No transaction up to this position is still to come. */
  reached(position: Position): void;
  /** Everything received so far has been handled. */
  caughtBreath(behind: boolean): Promise<void> | undefined;
}

export interface Snapshot {
  /** The readers see exactly the transactions up to here. */
  position: Position;
  readers: SnapshotReader[];
  close(): Promise<void>;
}

export interface Chunk {
  /** Only its own engine can read this. */
  range: unknown;
}

export interface SnapshotReader {
  split(table: Table): Promise<{ chunks: Chunk[]; estimatedRows: number }>;
  /** The rows are tab-separated lines of text with backslash escapes, and `\N` for NULL. */
  read<T>(chunk: Chunk, columns: string[], consume: (rows: Readable) => Promise<T>): Promise<T>;
}
