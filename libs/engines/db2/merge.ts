import type { Position } from '../../model/position.ts';
import type { ChangeRow, ChangeTable } from './change-table.ts';
import type { Db2Connection } from './connection.ts';

interface Cursor {
  table: ChangeTable;
  rows: ChangeRow[];
  at: number;
}

const head = ({ rows, at }: Cursor) => rows[at]!;
const precedes = (a: ChangeRow, b: ChangeRow) =>
  a.commit === b.commit ? a.intent.compare(b.intent) < 0 : a.commit < b.commit;

/**
 * Yields the tables' changes in the order of the log, holding one page of each. `verify` runs between reading rows and
 * yielding any, since rows that were pruned before the read leave no trace in it.
 */
export async function* mergeChanges(
  connection: Db2Connection,
  tables: ChangeTable[],
  { after, upTo }: { after: Position; upTo: Position },
  verify: () => Promise<void>,
): AsyncGenerator<[ChangeTable, ChangeRow]> {
  /** The one whose row comes next is last. */
  const cursors: Cursor[] = [];
  const enqueue = (cursor: Cursor) => {
    if (cursor.at === cursor.rows.length) return;
    let [low, high] = [0, cursors.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (precedes(head(cursor), head(cursors[middle]!))) low = middle + 1;
      else high = middle;
    }
    cursors.splice(low, 0, cursor);
  };
  const open = async (table: ChangeTable, from: Position | ChangeRow) =>
    enqueue({ table, at: 0, rows: await table.page(connection, from, upTo, table.pageRows(tables.length)) });

  for (const table of tables) await open(table, after);
  await verify();
  for (let cursor = cursors.pop(); cursor; cursor = cursors.pop()) {
    const { table, rows } = cursor;
    const row = rows[cursor.at++]!;
    yield [table, row];
    if (cursor.at < table.pageRows(tables.length)) enqueue(cursor);
    else {
      await open(table, row);
      await verify();
    }
  }
}
