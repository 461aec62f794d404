import type { Connection } from 'mysql2';
import { socketOf } from './driver.ts';
import { rethrow } from './errors.ts';

/** Yields the rows some at a time, and reads on only as they are taken. */
export async function* streamRows(driver: Connection, sql: string): AsyncGenerator<unknown[][]> {
  let rows: unknown[][] = [];
  let outcome: { error?: unknown } | undefined;
  let wake = () => {};
  const end = (error?: unknown) => {
    outcome ??= { error };
    wake();
  };
  const socket = socketOf(driver);
  const lost = () => end(new Error('The connection was lost.'));
  driver.once('error', end);
  socket.once('close', lost);
  driver
    .query({ sql, rowsAsArray: true })
    .on('error', end)
    .on('end', end)
    .on('result', (row) => {
      if (rows.push(row as unknown[]) > 1) return;
      socket.pause();
      wake();
    });
  try {
    while (rows.length > 0 || !outcome) {
      if (rows.length === 0)
        await new Promise<void>((resolve) => {
          wake = resolve;
          socket.resume();
        });
      const taken = rows;
      rows = [];
      yield taken;
    }
    if (outcome.error) rethrow(outcome.error);
  } finally {
    driver.off('error', end);
    socket.off('close', lost).resume();
    // The rest of the rows could be any number.
    if (!outcome) socket.destroy();
  }
}
