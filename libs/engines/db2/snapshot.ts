import type { Table } from '../../model/table.ts';
import { KeyRangeReader } from '../common/key-range-reader.ts';
import type { Snapshot } from '../snapshot.ts';
import type { CaptureProgram } from './capture-program.ts';
import type { Db2Connection } from './connection.ts';
import type { Db2Database } from './database.ts';
import { holdChanges } from './pruning.ts';
import { RewoundView } from './snapshot-view.ts';
import { TableView } from './table-view.ts';

class RewindingReader extends KeyRangeReader {
  constructor(
    private readonly connection: Db2Connection,
    view: RewoundView,
  ) {
    super(view);
  }

  /** Any edges will do, so they are taken from the table as it is. */
  override split(table: Table) {
    return new KeyRangeReader(new TableView(this.connection)).split(table);
  }
}

export async function openSnapshot(
  db: Db2Database,
  capture: CaptureProgram,
  readers: number,
  signal: AbortSignal,
): Promise<Snapshot> {
  const connections: Db2Connection[] = [];
  const close = async () => {
    signal.removeEventListener('abort', close);
    await Promise.all(connections.map((connection) => connection.close()));
  };
  signal.addEventListener('abort', close);
  try {
    while (connections.length < readers) {
      connections.push(await db.openAnother());
      signal.throwIfAborted();
    }
    const first = capture.through(connections[0]!);
    // Before the position is taken, so that no release can slip in between.
    await holdChanges(first, db.lease, await first.progress());
    const position = await first.now();
    const readerOn = (connection: Db2Connection) =>
      new RewindingReader(connection, new RewoundView(connection, capture.through(connection), position));
    return { position, readers: connections.map(readerOn), close };
  } catch (error) {
    await close();
    throw error;
  }
}
