import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Flow } from './flow.ts';

export const MASK_KEY = 'a key for these tests alone';

/** Rules for one table, each under a name that is its target's too. */
export const rulesFor = (table: string, rules: Record<string, object>) =>
  Object.entries(rules).map(([name, rule]) => ({ table, name, target: name, ...rule }));

/** Writes each module beside the configuration, and names it there. */
export function addExits(flow: Flow, modules: Record<string, string>): void {
  for (const [name, text] of Object.entries(modules)) writeFileSync(join(flow.folder, `${name}.mjs`), text);
  flow.settings.exits = Object.fromEntries(Object.keys(modules).map((name) => [name, `${name}.mjs`]));
}

/** Of a PostgreSQL target, by subscription. */
export async function statesOf({ target }: Flow): Promise<Record<string, string>> {
  const rows = await target.query(
    "SELECT subname, concat_ws(' ', state, state_info) AS state FROM asn.ibmqrep_targets",
  );
  return Object.fromEntries(rows.map(({ subname, state }) => [subname, state]));
}
