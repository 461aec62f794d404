import type { Table, TableName } from '../model/table.ts';
import type { Step } from './engine.ts';

/** A table as one node of a group of peers has it. */
export interface PeerTable {
  table: Table;
  key: string[];
  tombstones: TableName;
  node: number;
  /** The node of the version that its rows so far get. */
  firstNode: number;
}

/**
 * Gives rows versions. A trigger stamps each row that an application writes with the time, or just past the version
 * that its key had if the clock is behind that. Another leaves a tombstone for each key that goes.
 */
export interface Versioning {
  /** None if all is in place. */
  plan(peer: PeerTable): Promise<Step[]>;
  /** Takes the triggers, the columns and the tombstones away again. */
  planRemoval(table: Table | undefined, tombstones: TableName): Step[];
}
