import { findQueueMap } from '../config/config.ts';
import { dismissExceptions, type ExceptionFilter, readExceptions } from '../control/exceptions.ts';
import type { SqlRow } from '../engines/engine.ts';
import type { RowValues } from '../model/change.ts';
import { UsageError } from '../model/errors.ts';
import type { Connections } from './connections.ts';
import { openTarget } from './lookup.ts';

export interface Selection extends Omit<ExceptionFilter, 'queue'> {
  map?: string;
}

export type Exception = ReturnType<typeof toException>;

function toException(map: string, row: SqlRow) {
  const values = (json?: string | null): RowValues | null => JSON.parse(json ?? 'null');
  return {
    id: row.exception_id!,
    map,
    time: row.exception_time!,
    subscription: row.subname ?? null,
    operation: row.operation ?? null,
    reason: row.reason!,
    status: row.status!,
    applied: row.is_applied === 'Y',
    position: row.src_commit_lsn!,
    commitTime: row.src_trans_time ?? null,
    sqlState: row.sqlstate ?? null,
    text: row.text ?? null,
    before: values(row.before_row),
    after: values(row.after_row),
    found: values(row.found_row),
  };
}

async function* selected(connections: Connections, { map: name, ...filter }: Selection) {
  const { config } = connections;
  for (const map of name === undefined ? config.queueMaps : [findQueueMap(config, name)]) {
    const { control } = await openTarget(connections, map);
    yield { map: map.name, control, filter: { ...filter, queue: map.queue } };
  }
}

/** The newest come first. */
export async function listExceptions(
  connections: Connections,
  selection: Selection,
  limit: number,
): Promise<Exception[]> {
  const all: Exception[] = [];
  for await (const { map, control, filter } of selected(connections, selection)) {
    for (const row of await readExceptions(control, filter, limit)) all.push(toException(map, row));
  }
  return all.sort((a, b) => (a.time === b.time ? 0 : a.time < b.time ? 1 : -1)).slice(0, limit);
}

/** Ids count separately at each target, so one may need its map. */
export async function findException(connections: Connections, id: string, map?: string): Promise<Exception> {
  const found = /^\d{1,18}$/.test(id) ? await listExceptions(connections, { id, map }, 2) : [];
  if (found.length === 0)
    throw new UsageError(`There is no exception ${id}.`, '`qrelay exceptions list` shows their ids.');
  if (found.length > 1) throw new UsageError(`Several targets have an exception ${id}.`, 'Add --map.');
  return found[0]!;
}

export async function dismiss(connections: Connections, selection: Selection): Promise<number> {
  let count = 0;
  for await (const { control, filter } of selected(connections, selection))
    count += await dismissExceptions(control, filter);
  return count;
}
