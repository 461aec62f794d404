import type { Fault } from './build.ts';
import type { QueueMapConfig } from './config.ts';
import type { ConfigFile, SubscriptionRule } from './schema.ts';

/** Nodes that keep the same tables equal. Its rules name the tables as the first node has them. */
export type Group = { name: string; nodes: string[] } & (
  | { kind: 'bidirectional'; winner: string }
  | { kind: 'peers'; numbers: Record<string, number> }
);

const SHARED_KEYS = [
  'table',
  'match',
  'except',
  'name',
  'load',
  'errorAction',
  'okSqlStates',
  'independent',
  'dropColumns',
  'delta',
  'definedBy',
];
const OWN_KEYS = {
  bidirectional: ['target', 'conflictRule', 'resolve', 'columns', 'excludeColumns', 'skipUnchanged', 'ignoreMarked'],
  peers: [],
};
const DEFAULTS: Partial<SubscriptionRule> = {
  conflictRule: 'K',
  conflictAction: 'ignore',
  refreshOnly: false,
  dropTables: false,
};

export function groupMapOf(group: string, source: string, target: string) {
  const name = `${group}_${source}_to_${target}`;
  return { name, queue: `qrelay.${name}` };
}

/** A queue map for each direction between two nodes of a group. */
export function expandGroups(file: ConfigFile, faults: Fault[]): QueueMapConfig[] {
  const blocks = [
    ...Object.entries(file.bidirectional).map(([name, { nodes, winner, ...flow }]) => ({
      flow,
      group: { kind: 'bidirectional', name, nodes, winner } satisfies Group as Group,
    })),
    ...Object.entries(file.peers).map(([name, { nodes, ...flow }]) => ({
      flow,
      group: { kind: 'peers', name, nodes: Object.keys(nodes), numbers: nodes } satisfies Group as Group,
    })),
  ];
  return blocks.flatMap(({ group, flow }) => {
    const found = groupFaults(group, flow.subscriptions, Object.keys(file.databases));
    faults.push(...found.map(({ path, message }) => ({ path: [group.kind, group.name, ...path], message })));
    return (found.length > 0 ? [] : group.nodes).flatMap((source) =>
      group.nodes
        .filter((target) => target !== source)
        .map((target) => ({
          ...flow,
          ...groupMapOf(group.name, source, target),
          source,
          target,
          forward: true,
          group,
        })),
    );
  });
}

function groupFaults(group: Group, rules: SubscriptionRule[], databases: string[]): Fault[] {
  const { nodes, kind } = group;
  const faults: Fault[] = [];
  const check = (failed: boolean, path: Fault['path'], message: string) => failed && faults.push({ path, message });
  for (const node of nodes)
    check(
      !databases.includes(node),
      ['nodes'],
      `"${node}" is not under databases. Use one of: ${databases.join(', ')}.`,
    );
  check(new Set(nodes).size < 2, ['nodes'], 'name at least two databases.');
  if (group.kind === 'bidirectional') check(!nodes.includes(group.winner), ['winner'], `use ${nodes.join(' or ')}.`);
  else check(new Set(Object.values(group.numbers)).size < nodes.length, ['nodes'], 'give each node its own number.');
  const allowed: string[] = [...SHARED_KEYS, ...OWN_KEYS[kind]];
  for (const [i, rule] of rules.entries()) {
    for (const [key, value] of Object.entries(rule)) {
      const isSet = value !== undefined && value !== DEFAULTS[key as keyof SubscriptionRule];
      const way =
        kind === 'peers'
          ? 'Peers hold the same rows, and the latest version wins.'
          : 'Write two queue maps, each with its own settings.';
      check(isSet && !allowed.includes(key), ['subscriptions', i, key], `this cannot hold in every direction. ${way}`);
    }
    check(
      rule.load === 'external',
      ['subscriptions', i, 'load'],
      'use auto, or none where the nodes hold the same rows already.',
    );
  }
  return faults;
}
