import type { SourceSubscription } from '../control/send-queues.ts';
import { sqlStep } from '../engines/definitions.ts';
import type { Database } from '../engines/engine.ts';
import { formatTableName, keyOf } from '../model/table.ts';
import { type Hop, hasTable, tombstonesOf } from '../topology/hops.ts';
import { chooseDonors } from './donors.ts';
import type { Loops } from './loops.ts';
import type { Plan } from './plan.ts';

/** A hop out of each table of each node. */
const peerTables = ({ hops }: Loops) => [
  ...new Map(hops.filter(({ findings }) => findings.peer?.role === 'rows').map((hop) => [hop.from, hop])).values(),
];

/** Creates the tables that a node lacks, from a node that has them, and decides who fills them. */
export async function planPeerTables(plan: Plan, loops: Loops): Promise<void> {
  for (const [node, site] of loops.sites) {
    const wanted = [];
    for (const hop of peerTables(loops).filter(({ map }) => map.source === node)) {
      const { map, table, rule, from } = hop;
      const place = `${map.group!.name}/${node}`;
      if (!site.db.target.versioning)
        plan.refuse(place, {
          problem: `A ${site.db.dialect.engine} database cannot be a peer.`,
          remedy: 'Use `bidirectional:`.',
        });
      const inward = loops.hops.filter(({ to, findings }) => to === from && findings.peer);
      if (rule.delta && rule.load === 'none' && !inward.some((one) => loops.storedOf(one)) && isRunning(loops, hop))
        plan.refuse(place, {
          problem: `It must be loaded to join, or its sums in ${formatTableName(table)} would be wrong.`,
          remedy: 'Take `load: none` out of that rule. The other nodes are not loaded again.',
        });
      const original = inward.find((one) => hasTable(loops.sites.get(one.map.source)!, one.table));
      const { db } = loops.sites.get((hasTable(site, table) ? hop : original!).map.source)!;
      const [described] = await db.describe([hasTable(site, table) ? table : original!.table]);
      if (keyOf(described!).length === 0)
        plan.refuse(place, {
          problem: `${formatTableName(table)} has no key for its versions to belong to.`,
          remedy: 'Add a primary key.',
        });
      if (!hasTable(site, table)) wanted.push({ blueprint: await db.source.blueprint(described!), name: table });
    }
    for (const [i, { create, indexes, notices }] of (await site.db.target.planTables(wanted)).entries()) {
      plan.notices.push(...notices);
      plan.add(node, sqlStep(site.db, `Create ${formatTableName(wanted[i]!.name)}`, [...create, ...indexes]));
    }
  }
  await chooseDonors(loops);
}

/** Whether the group replicates the table both ways between some two nodes already. */
function isRunning(loops: Loops, { findings }: Hop): boolean {
  const stored = loops.hops.filter(
    (hop) => hop.findings.twoWay?.circle === findings.twoWay!.circle && loops.storedOf(hop),
  );
  return stored.some((hop) => stored.some(({ from, to }) => from === hop.to && to === hop.from));
}

export async function planVersions(plan: Plan, loops: Loops): Promise<void> {
  for (const { map, table: name, rule } of peerTables(loops)) {
    const { db } = loops.sites.get(map.source)!;
    const [table] = await db.describe([name]);
    if (!table || map.group?.kind !== 'peers') continue;
    const node = map.group.numbers[map.source]!;
    // Rows that differ from the start are settled by the nodes' numbers, unless the nodes are taken to agree.
    const firstNode = rule.load === 'none' || rule.delta ? 0 : node;
    plan.add(
      map.source,
      ...(await db.target.versioning!.plan({
        table,
        key: keyOf(table),
        tombstones: tombstonesOf(name),
        node,
        firstNode,
      })),
    );
  }
}

/** For a source that no longer sends these subscriptions. */
export async function planVersionRemoval(
  plan: Plan,
  place: string,
  db: Database,
  subscriptions: SourceSubscription[],
): Promise<void> {
  const names = new Map(
    subscriptions
      .filter(({ reshaping }) => reshaping.peer?.role === 'rows')
      .map(({ source }) => [formatTableName(source), source]),
  );
  for (const name of names.values())
    plan.add(place, ...db.target.versioning!.planRemoval((await db.describe([name]))[0], tombstonesOf(name)));
}
