import sql, { join, raw, type Sql } from 'sql-template-tag';
import { type Config, sourceNames } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import type { Side } from '../control/layout.ts';
import { requireControlTables } from '../control/migrate.ts';
import type { SqlRow } from '../engines/engine.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { isoMicros } from '../model/time.ts';

/** A table that each side of every database appends to. */
export interface Journal<Entry> {
  tables: Record<Side, string>;
  id: string;
  time: string;
  columns: string;
  conditions?: Sql[];
  entry(row: SqlRow, side: Side): Entry;
}

export interface Paging {
  limit: number;
  /** The `next` of the page before. */
  cursor?: string;
}

export interface JournalPage<Entry> {
  items: (Entry & { time: string; database: string })[];
  next: string | null;
  /** The databases whose entries are missing, and why. */
  problems: string[];
}

/** Merges the journal's tables, newest first. The cursor holds an id for each, since times can tie. */
export async function readJournal<Entry>(
  connections: Connections,
  journal: Journal<Entry>,
  { limit, cursor }: Paging,
): Promise<JournalPage<Entry>> {
  const places = placesOf(connections.config);
  const marks = cursor?.split('.') ?? places.map(() => '');
  if (marks.length !== places.length || !marks.every((mark) => /^\d{0,18}$/.test(mark)))
    throw new UsageError('The cursor is not one of this list.', 'Start again from the first page.');
  const problems: string[] = [];
  const read = async ({ database, side }: (typeof places)[number], i: number) => {
    const control = await connections.control(database);
    await requireControlTables(control, side);
    const older = marks[i] ? sql`${raw(journal.id)} < ${marks[i]}` : sql`1 = 1`;
    const rows = await control.select(journal.tables[side], join([older, ...(journal.conditions ?? [])], ' AND '), {
      columns: `${journal.id} AS entry_id, ${control.session.dialect.micros(journal.time)} AS micros, ${journal.columns}`,
      order: `${journal.id} DESC`,
      limit: limit + 1,
    });
    // Entries that arrive later belong before the first page, even in a table that has had no place on it yet.
    marks[i] = rows[0] ? String(BigInt(rows[0].entry_id!) + 1n) : '0';
    return rows;
  };
  const unread = await Promise.all(
    places.map((place, i) =>
      read(place, i).catch((error): SqlRow[] => {
        problems.push(`${place.database}: ${messageOf(error)}`);
        return [];
      }),
    ),
  );
  const items: JournalPage<Entry>['items'] = [];
  const remains = () => unread.some((rows) => rows.length > 0);
  while (items.length < limit && remains()) {
    const times = unread.map(([row]) => Number(row?.micros ?? -1));
    const newest = times.indexOf(Math.max(...times));
    const row = unread[newest]!.shift()!;
    const { database, side } = places[newest]!;
    marks[newest] = row.entry_id!;
    items.push({ ...journal.entry(row, side), time: isoMicros(Number(row.micros)), database });
  }
  return { items, next: remains() ? marks.join('.') : null, problems: [...new Set(problems)] };
}

function placesOf(config: Config): { database: string; side: Side }[] {
  const targets = [...new Set(config.queueMaps.map(({ target }) => target))];
  return [
    ...sourceNames(config).map((database) => ({ database, side: 'source' as const })),
    ...targets.map((database) => ({ database, side: 'target' as const })),
  ];
}
