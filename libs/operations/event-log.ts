import sql, { join } from 'sql-template-tag';
import type { Connections } from '../control/connections.ts';
import { TRACES } from '../control/history.ts';
import { type Paging, readJournal } from './journal.ts';

export const EVENT_LEVELS = ['info', 'warning', 'error'] as const;

/** What capture and apply have traced, at the given level or a graver one. */
export function readEvents(connections: Connections, level: (typeof EVENT_LEVELS)[number], paging: Paging) {
  const operations = EVENT_LEVELS.slice(EVENT_LEVELS.indexOf(level)).map((name) => name.toUpperCase());
  return readJournal(
    connections,
    {
      tables: TRACES,
      id: 'trace_id',
      time: 'trace_time',
      columns: 'operation, description',
      conditions: [sql`operation IN (${join(operations)})`],
      entry: (row, side) => ({ side, level: row.operation!.toLowerCase(), text: row.description! }),
    },
    paging,
  );
}
