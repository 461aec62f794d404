import { awaitsLoad } from '../model/subscription.ts';
import type { Hop } from '../topology/hops.ts';
import type { Loops } from './loops.ts';

/**
 * Sums would be wrong if a peer's rows came by two ways, so each node is loaded from one other alone: from a member of
 * the group or, in a new group, from the first node that has rows.
 */
export async function chooseDonors(loops: Loops): Promise<void> {
  const summed = loops.hops.filter(({ findings, rule }) => findings.peer && rule.delta);
  for (const circle of new Set(summed.map(({ findings }) => findings.twoWay!.circle))) {
    const hops = summed.filter(({ findings }) => findings.twoWay!.circle === circle);
    const donor = (await donorOf(loops, hops)).from;
    for (const hop of hops) {
      const load = loops.storedOf(hop)?.load ?? (hop.from === donor ? hop.rule.load : 'none');
      hop.rule = { ...hop.rule, load };
    }
  }
}

async function donorOf(loops: Loops, hops: Hop[]): Promise<Hop> {
  const stored = hops.filter((hop) => loops.storedOf(hop));
  const isWhole = ({ from }: Hop) => !stored.some((hop) => hop.to === from && awaitsLoad(loops.storedOf(hop)!));
  const member = stored.find((hop) => isWhole(hop) && loops.storedOf(hop)!.load === 'auto') ?? stored.find(isWhole);
  if (member) return member;
  for (const hop of hops) {
    const { db } = loops.sites.get(hop.map.source)!;
    const [table] = await db.describe([hop.table]);
    if (table && (await db.target.hasRows(table))) return hop;
  }
  return hops[0]!;
}
