import { findQueueMap } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { closeExceptions, type ExceptionFilter, readExceptions } from '../control/exceptions.ts';
import { eachTarget, findNamed } from '../control/lookup.ts';
import { rowFromJson } from '../control/stored-rows.ts';
import { readSubscriptions } from '../control/targets.ts';
import type { SqlRow } from '../engines/engine.ts';
import type { Job } from '../jobs/job.ts';
import { createJob } from '../jobs/store.ts';
import { UsageError } from '../model/errors.ts';
import { isSerial, type Paged, parseTime } from './parse.ts';

export const OPERATIONS = ['INSERT', 'UPDATE', 'KEY UPDATE', 'DELETE', 'TRUNCATE'] as const;

export interface Selection extends Omit<ExceptionFilter, 'queue' | 'since' | 'until' | 'above' | 'below'> {
  map?: string;
  /** ISO 8601 times. */
  since?: string;
  until?: string;
}

export type Exception = ReturnType<typeof toException>;

function toException(map: string, row: SqlRow) {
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
    before: rowFromJson(row.before_row),
    after: rowFromJson(row.after_row),
    found: rowFromJson(row.found_row),
  };
}

async function* selected(connections: Connections, { map: name, ids, since, until, ...rest }: Selection) {
  const time = (text?: string) => (text === undefined ? undefined : parseTime(text));
  const filter = { ...rest, ids: ids?.filter(isSerial), since: time(since), until: time(until) };
  for await (const { map, control } of eachTarget(connections, name))
    yield { map, control, filter: { ...filter, queue: map.queue } };
}

/** The newest come first. A cursor holds the last id shown of each map, so a page costs the same at any depth. */
export async function pageExceptions(
  connections: Connections,
  selection: Selection,
  { limit, cursor = '' }: { limit: number; cursor?: string },
): Promise<Paged<Exception>> {
  const below = new URLSearchParams(cursor);
  if (![...below.values()].every(isSerial)) throw new UsageError('That is not a cursor of this list.');
  const lists: Exception[][] = [];
  for await (const { map, control, filter } of selected(connections, selection)) {
    const rows = await readExceptions(control, { ...filter, below: below.get(map.name) ?? undefined }, limit + 1);
    lists.push(rows.map((row) => toException(map.name, row)).reverse());
  }
  const items: Exception[] = [];
  for (;;) {
    const left = lists.filter((list) => list.length > 0);
    if (left.length === 0 || items.length === limit) return { items, next: left.length > 0 ? `${below}` : null };
    const item = left.reduce((newest, list) => (list.at(-1)!.time > newest.at(-1)!.time ? list : newest)).pop()!;
    items.push(item);
    below.set(item.map, item.id);
  }
}

export async function listExceptions(connections: Connections, selection: Selection, limit: number) {
  return (await pageExceptions(connections, selection, { limit })).items;
}

/** Takes a table's name as other commands do, so that a slip is an error and not an empty list. */
export async function selectTable(connections: Connections, name: string, map?: string): Promise<Selection> {
  // Exceptions outlive their subscription, and several maps may have one of this name.
  for await (const {
    map: { queue },
    control,
  } of eachTarget(connections, map)) {
    const isSubscribed = (await readSubscriptions(control, queue)).some((one) => one.name === name);
    if (isSubscribed || (await readExceptions(control, { queue, subscription: name }, 1)).length > 0)
      return { map, subscription: name };
  }
  const named = await findNamed(
    connections,
    map === undefined ? name : `${findQueueMap(connections.config, map).name}/${name}`,
  );
  if (!named.subscription) throw new UsageError(`${name} is a queue map, not a table.`, 'Use --map.');
  return { map: named.map.name, subscription: named.subscription.name };
}

/** Ids count separately at each target, so one may need its map. */
export async function findException(connections: Connections, id: string, map?: string): Promise<Exception> {
  const found = await listExceptions(connections, { ids: [id], map }, 2);
  if (found.length === 0)
    throw new UsageError(`There is no exception ${id}.`, '`qrelay exceptions list` shows their ids.');
  if (found.length > 1) throw new UsageError(`Several targets have an exception ${id}.`, 'Add --map.');
  return found[0]!;
}

export async function dismiss(connections: Connections, selection: Selection): Promise<number> {
  let count = 0;
  for await (const { control, filter } of selected(connections, selection))
    count += await closeExceptions(control, filter, 'dismissed');
  return count;
}

/** Starts a job for each map that has open exceptions among those selected. Later ones are not taken up. */
export async function startRetry(connections: Connections, selection: Selection): Promise<Job[]> {
  const jobs: Job[] = [];
  for await (const { map, control, filter } of selected(connections, selection)) {
    if ((filter.status ?? 'open') !== 'open') continue;
    const [newest] = await readExceptions(control, { ...filter, status: 'open' }, 1);
    const below = newest && String(BigInt(newest.exception_id!) + 1n);
    if (below) jobs.push(await createJob(control, map, 'retry', { exceptions: { ...filter, below } }));
  }
  return jobs;
}
