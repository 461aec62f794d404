import type { Readable } from 'node:stream';
import type { Position } from '../model/position.ts';
import type { Table } from '../model/table.ts';

export interface Snapshot {
  /** The readers see exactly the transactions up to here. */
  position: Position;
  readers: SnapshotReader[];
  close(): Promise<void>;
}

export interface Chunk {
  /** Plain JSON, which only its own engine can read. */
  range: unknown;
}

export interface SnapshotReader {
  split(table: Table): Promise<{ chunks: Chunk[]; estimatedRows: number }>;
  /** The rows are tab-separated lines of text with backslash escapes, and `\N` for NULL. */
  read<T>(chunk: Chunk, columns: string[], consume: (rows: Readable) => Promise<T>): Promise<T>;
}
