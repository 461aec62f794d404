import type { Problem } from '../model/errors.ts';
import { planChecks, planForeignKeys, planUniqueKeys } from './constraints.ts';
import { planCounters } from './counters.ts';
import { planDefaults } from './defaults.ts';
import { findLeftovers } from './leftovers.ts';
import type { Sides } from './pairs.ts';

export interface Change {
  summary: string;
  sql: string[];
  /** No catalog shows whether it is needed, so every cutover makes it. */
  always?: boolean;
}

/** What the target lacks. It comes from comparing the catalogs, so it is empty once it has been carried out. */
export interface CutoverPlan {
  changes: Change[];
  /** What cannot be carried over, each with the reason. */
  leftBehind: string[];
  /** What makes a switch unsafe. */
  problems: Problem[];
  /** What the planned defaults and checks call. */
  needs: unknown[];
}

export async function planCutover(sides: Sides): Promise<CutoverPlan> {
  const plan: CutoverPlan = { changes: [], leftBehind: [], problems: [], needs: [] };
  const sequences = await planCounters(plan, sides);
  for (const pair of sides.pairs) await planDefaults(plan, sides, pair, sequences);
  for (const pair of sides.pairs) planUniqueKeys(plan, sides, pair);
  for (const planConstraints of [planChecks, planForeignKeys])
    for (const pair of [...sides.pairs, ...sides.partitions]) planConstraints(plan, sides, pair);
  const needed = await sides.target.cutover.prerequisites?.(sides.source.db, plan.needs);
  if (needed?.statements.length)
    plan.changes.unshift({
      summary: 'Create the functions and types that defaults and checks use',
      sql: needed.statements,
    });
  plan.leftBehind.push(...(await findLeftovers(sides, needed?.made ?? [])));
  return plan;
}
