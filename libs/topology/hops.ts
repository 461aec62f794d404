import { createHash } from 'node:crypto';
import type { QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import { exactPattern } from '../config/table-pattern.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import type { Problem } from '../model/errors.ts';
import type { Findings } from '../model/reshaping.ts';
import { formatTableName, sameName, type TableName } from '../model/table.ts';
import { TOMBSTONE_PREFIX } from '../model/versions.ts';
import { resolveTables } from '../schema/resolve-tables.ts';
import { targetNameOf } from '../schema/target-name.ts';

/** A database on a loop of queue maps. */
export interface Site {
  db: Database;
  tables: ListedTable[];
}

/** One subscription, as a step on a change's way. */
export interface Hop {
  map: QueueMapConfig;
  rule: SubscriptionRule;
  table: TableName;
  target: TableName;
  /** The two tables, each with its database's name in front. */
  from: string;
  to: string;
  findings: Pick<Findings, 'twoWay' | 'peer'>;
}

export const hasTable = ({ tables }: Site, wanted: TableName) => tables.some((table) => sameName(table, wanted));

export function tombstonesOf({ schema, name }: TableName): TableName {
  const stem = Buffer.byteLength(name) <= 48 ? name : createHash('sha256').update(name).digest('hex').slice(0, 16);
  return { schema, name: `${TOMBSTONE_PREFIX}${stem}` };
}

function hop(map: QueueMapConfig, rule: SubscriptionRule, table: TableName, target: TableName, findings = {}): Hop {
  return {
    map,
    rule,
    table,
    target,
    findings,
    from: `${map.source}/${formatTableName(table)}`,
    to: `${map.target}/${formatTableName(target)}`,
  };
}

const exactly = (rule: SubscriptionRule, table: TableName, target: TableName, name?: string): SubscriptionRule => ({
  ...rule,
  table: exactPattern(table),
  target: exactPattern(target),
  match: undefined,
  except: undefined,
  name: rule.name && name,
});

/**
 * Resolves the maps' rules by name, on the tables that are there and those that setup will create. The problems are those
 * of groups' rules, which are not resolved again. `known` tables may have gone since they were subscribed.
 */
export function findHops(maps: QueueMapConfig[], sites: Map<string, Site>, known: TableName[]) {
  const place = (table: TableName, setting: string | undefined, from: string, to: string) =>
    targetNameOf(
      table,
      setting,
      { from: sites.get(from)!.db.dialect, to: sites.get(to)!.db.dialect },
      sites.get(to)!.tables,
    );
  let hops: Hop[] = [];
  const problems = new Map<string, Problem[]>();
  const resolve = (rules: SubscriptionRule[], at: string) => {
    const site = sites.get(at)!;
    const coming = hops.filter(
      ({ map, target, findings }) => map.target === at && !findings.peer && !hasTable(site, target),
    );
    const unique = new Map(coming.map(({ to, target }) => [to, target]));
    return resolveTables(rules, [...site.tables, ...unique.values()], known, site.db.dialect.defaultSchema);
  };
  const matchGroup = ({ group, subscriptions }: QueueMapConfig, at: string) => {
    const resolved = resolve(subscriptions, at);
    problems.set(group!.name, resolved.problems);
    return resolved.matches;
  };
  const hopsOf = (map: QueueMapConfig): Hop[] => {
    const { group, source, target, subscriptions } = map;
    if (!group)
      return resolve(subscriptions, source).matches.map(({ table, rule }) =>
        hop(map, rule, table, place(table, rule.target, source, target)),
      );
    if (group.kind === 'bidirectional') {
      const [first, second] = group.nodes as [string, string];
      return matchGroup(map, first).map(({ name, table, rule }) => {
        const twin = place(table, rule.target, first, second);
        const own = {
          ...rule,
          resolve:
            rule.resolve === undefined || typeof rule.resolve === 'string'
              ? group.winner === source
                ? 'source'
                : 'target'
              : rule.resolve,
        } as const;
        return source === first
          ? hop(map, exactly(own, table, twin, name), table, twin)
          : hop(map, exactly({ ...own, load: 'none' }, twin, table, name), twin, table);
      });
    }
    // A node that is joining may have no tables yet.
    const first = group.nodes.find((node) => resolve(subscriptions, node).matches.length > 0) ?? group.nodes[0]!;
    return matchGroup(map, first).flatMap(({ name, table, rule }) => {
      const [from, to] = [source, target].map((node) => place(table, undefined, first, node)) as [TableName, TableName];
      const [buried, burying] = [tombstonesOf(from), tombstonesOf(to)];
      const own = { ...rule, conflictRule: 'A' } as const;
      const graves = {
        ...own,
        delta: undefined,
        name: undefined,
        operations: ['insert', 'update'],
      } satisfies SubscriptionRule;
      return [
        hop(map, exactly(own, from, to, name), from, to, { peer: { group: group.name, role: 'rows', twin: burying } }),
        hop(map, exactly(graves, buried, burying), buried, burying, {
          peer: { group: group.name, role: 'tombstones', twin: to },
        }),
      ];
    });
  };
  for (let round = 0, found = -1; hops.length > found && round <= maps.length; round++) {
    found = hops.length;
    hops = maps.flatMap(hopsOf);
  }
  return { hops, problems };
}
