import { setTimeout } from 'node:timers/promises';
import { findQueueMap, type QueueMapConfig } from '../config/config.ts';
import { matchTables, parseTablePattern, type TablePattern } from '../config/table-pattern.ts';
import type { Database } from '../engines/engine.ts';
import { UsageError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import type { TableName } from '../model/table.ts';
import { command } from './advice.ts';
import type { Connections } from './connections.ts';
import type { Control } from './control.ts';
import { readInstallation } from './installations.ts';
import { applyLease } from './leases.ts';
import { NotSetUp, requireControlTables } from './migrate.ts';
import { readReceiveQueue } from './receive-queues.ts';
import { readSubscriptions, type StoredSubscription } from './targets.ts';

const ACKNOWLEDGE_MS = 10_000;

export async function openSource(connections: Connections, database: string) {
  const { config } = connections;
  const control = await connections.control(database);
  await requireControlTables(control, 'source');
  const installation = await readInstallation(control, config.installation);
  if (!installation || installation.released === null)
    throw new NotSetUp(`${database} is not set up.`, `Run: ${command(config, 'setup')}`);
  return { control, installation };
}

export async function openTarget(connections: Connections, map: QueueMapConfig) {
  const control = await connections.control(map.target);
  await requireControlTables(control, 'target');
  const stored = await readReceiveQueue(control, map.queue);
  if (!stored) throw new NotSetUp(`${map.name} is not set up.`, `Run: ${command(connections.config, 'setup')}`);
  return { control, stored };
}

/** The named queue map, or with no name all of them. */
export async function* eachTarget(connections: Connections, name?: string) {
  const { config } = connections;
  for (const map of name === undefined ? config.queueMaps : [findQueueMap(config, name)])
    yield { map, control: (await openTarget(connections, map)).control };
}

export function isApplyRunning(control: Control<Database>, queue: string): Promise<boolean> {
  return control.session.isLeased(applyLease(control.schema, queue));
}

/** Waits a while for a running apply to take up the last change. Returns false if it did not. */
export async function awaitApply(control: Control<Database>, queue: string): Promise<boolean> {
  const wanted = (await readReceiveQueue(control, queue))?.revision ?? 0;
  for (const deadline = Date.now() + ACKNOWLEDGE_MS; Date.now() < deadline; await setTimeout(50)) {
    const seen = (await readReceiveQueue(control, queue))?.seenRevision ?? wanted;
    if (seen >= wanted || !(await isApplyRunning(control, queue))) return true;
  }
  return false;
}

export interface Named {
  map: QueueMapConfig;
  /** Absent when the whole map is meant. */
  subscription?: StoredSubscription;
}

/** A name is a queue map's, a subscription's (its source table), or MAP/TABLE. */
export async function findNamed(connections: Connections, name: string): Promise<Named> {
  const { queueMaps } = connections.config;
  const [first, ...rest] = name.split('/');
  const owner = findByName(queueMaps, first!);
  if (owner && rest.length === 0) return { map: owner };
  const table = owner ? rest.join('/') : name;
  const pattern = parseTablePattern(table);
  const found: Required<Named>[] = [];
  for (const map of owner ? [owner] : queueMaps) {
    const { control } = await openTarget(connections, map);
    const tables = (await readSubscriptions(control, map.queue)).map((subscription) => ({
      ...subscription.source,
      subscription,
    }));
    // A subscription keeps its name when its table is renamed.
    const own = tables.filter(({ subscription }) => subscription.name === table);
    const byTable = pattern ? matchSubscribed(pattern, tables, control.session.dialect.defaultSchema) : [];
    const matches = (owner || byTable.length === 0) && own.length > 0 ? own : byTable;
    found.push(...matches.map(({ subscription }) => ({ map, subscription })));
  }
  if (found.length === 1) return found[0]!;
  if (found.length === 0) {
    throw new UsageError(
      `Nothing is named "${name}".`,
      `\`${command(connections.config, 'status')}\` lists the names.`,
    );
  }
  const choices = found.map(({ map, subscription }) => `${map.name}/${subscription.name}`);
  throw new UsageError(`"${name}" could mean several subscriptions.`, `Use one of: ${choices.join(', ')}.`);
}

/** The target cannot tell the source's default schema, so a name with none may be in any. */
function matchSubscribed<Table extends TableName>(
  pattern: TablePattern,
  tables: Table[],
  likelySchema: string,
): Table[] {
  const likely = matchTables(pattern, tables, likelySchema);
  return likely.length > 0
    ? likely
    : matchTables({ ...pattern, schema: pattern.schema ?? { text: '*', quoted: false } }, tables, '');
}
