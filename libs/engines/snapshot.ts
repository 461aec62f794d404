import type { Readable } from 'node:stream';
import type { Position } from '../model/position.ts';
import type { Column, Table } from '../model/table.ts';

export interface Snapshot {
  /** The readers see exactly the transactions up to here. */
  position: Position;
  /** For `joinSnapshot`, where the engine has that. */
  token?: string;
  readers: SnapshotReader[];
  close(): Promise<void>;
}

export interface OpenReader {
  reader: SnapshotReader;
  close(): Promise<void>;
}

export interface Chunk {
  /** Plain JSON, which only its own engine can read. */
  range: unknown;
}

/** The rows that meet all of these. */
export interface RowSelection {
  /** SQL that an operator wrote. */
  condition?: string;
  /** Whole numbers above `after`, up to and including `upTo`. Null is no bound. */
  range?: { column: Column; after: string | null; upTo: string | null };
  /** The columns hold one of the rows, of which there are 1 to 1000. `orNull` is for a single column. */
  among?: { columns: Column[]; rows: string[][]; orNull?: boolean }[];
  /** As `checksums` numbers them. */
  buckets?: { key: Column[]; numbers: number[] };
}

export interface Checksum {
  rows: number;
  sum: string;
}

export const BUCKETS = 4096;

export function toChecksums(rows: { bucket: string; total: string; hashes: string }[]): Map<number, Checksum> {
  return new Map(rows.map(({ bucket, total, hashes }) => [Number(bucket), { rows: Number(total), sum: hashes }]));
}

/** Rows come as `lines.ts` describes. */
export interface SnapshotReader {
  split(table: Table): Promise<{ chunks: Chunk[]; estimatedRows: number }>;
  read<T>(chunk: Chunk, columns: string[], consume: (rows: Readable) => Promise<T>): Promise<T>;
  estimateRows(table: Table): Promise<number>;
  select<T>(
    table: Table,
    columns: Column[],
    selection: RowSelection,
    consume: (rows: Readable) => Promise<T>,
  ): Promise<T>;
  /**
   * Sorts the rows into buckets by a hash of their key, and sums each bucket's up inside the database. Two databases
   * of one engine agree wherever their values read the same.
   */
  checksums?(table: Table, columns: Column[], key: Column[], selection: RowSelection): Promise<Map<number, Checksum>>;
}
