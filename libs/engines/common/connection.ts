import type { SqlSession } from '../engine.ts';

/** A driver's connection, which runs one statement at a time. Outside a transaction, each commits by itself. */
export interface SqlConnection extends SqlSession {
  begin(): Promise<void>;
  /** Replaces an earlier savepoint of that name. */
  savepoint(name: string): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  close(): Promise<void>;
}
