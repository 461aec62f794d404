import { createHash } from 'node:crypto';
import type { QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import type { Connections } from '../control/connections.ts';
import { type Named, openTarget } from '../control/lookup.ts';
import { readSubscriptions, type StoredSubscription } from '../control/targets.ts';
import { QrelayError } from '../model/errors.ts';
import { definerOf } from '../model/owners.ts';
import { formatTableName } from '../model/table.ts';
import { TOMBSTONE_PREFIX } from '../model/versions.ts';
import { listUserTables, resolveTables } from '../schema/resolve-tables.ts';
import { ruleOf } from '../setup/survey.ts';

/** Changes with the definition, and not with the run state. An editor sends back the one that it saw. */
export function versionOf(subscription: StoredSubscription): string {
  return createHash('sha256')
    .update(JSON.stringify(ruleOf(subscription)))
    .digest('hex')
    .slice(0, 16);
}

export const holdsTombstones = ({ reshaping }: StoredSubscription) => reshaping.peer?.role === 'tombstones';

async function storedSubscriptions(connections: Connections, map: QueueMapConfig) {
  return readSubscriptions((await openTarget(connections, map)).control, map.queue);
}

export async function listSubscriptions(connections: Connections, map: QueueMapConfig) {
  return (await storedSubscriptions(connections, map)).map((stored) => ({
    name: stored.name,
    source: formatTableName(stored.source),
    target: formatTableName(stored.target),
    tombstones: holdsTombstones(stored),
    key: stored.key,
    state: stored.state,
    reason: stored.stateInfo,
    loadedRows: stored.loadedRows,
    expectedRows: stored.expectedRows,
    owner: stored.definedBy,
    version: versionOf(stored),
    rule: ruleOf(stored),
  }));
}

/** The subscriptions that these rules make of the source's tables as they are now. */
export async function matchRules(connections: Connections, map: QueueMapConfig, rules: SubscriptionRule[]) {
  const { session, schema } = await connections.control(map.source);
  return resolveTables(rules, await listUserTables(session, schema), [], session.dialect.defaultSchema).matches;
}

/** The subscriptions that the next `setup` would define, followed by those that are defined. */
export async function listDefinitions(connections: Connections, map: QueueMapConfig) {
  const filed = await matchRules(connections, map, map.subscriptions);
  const stored = await storedSubscriptions(connections, map);
  return [
    ...filed.map((one) => ({ ...one, owner: definerOf(one.rule) })),
    ...stored.map((one) => ({ name: one.name, table: one.source, rule: one.reshaping, owner: one.definedBy })),
  ];
}

/** The source's tables, each with the front end that defines the subscription that is called after it. */
export async function listSourceTables(connections: Connections, map: QueueMapConfig) {
  const { session, schema } = await connections.control(map.source);
  const tables = (await listUserTables(session, schema)).filter(({ name }) => !name.startsWith(TOMBSTONE_PREFIX));
  const owners = new Map((await listDefinitions(connections, map)).map(({ name, owner }) => [name, owner]));
  return tables
    .map((table) => {
      const name = formatTableName(table);
      return { name, owner: owners.get(name) ?? null, note: table.unlisted || null };
    })
    .sort((a, b) => a.name.localeCompare(b.name));
}

/** By its exact name, unlike `findNamed`. With no name, the whole map is meant. */
export async function findInMap(connections: Connections, map: QueueMapConfig, name?: string): Promise<Named> {
  if (name === undefined) return { map };
  const subscription = (await storedSubscriptions(connections, map)).find((stored) => stored.name === name);
  if (!subscription) throw new QrelayError(`${map.name} has no subscription ${name}.`, 'Someone may have removed it.');
  return { map, subscription };
}
