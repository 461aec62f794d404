import { command } from '../control/advice.ts';
import { hasControlTables } from '../control/migrate.ts';
import { isBeingLoaded } from '../control/targets.ts';
import { mergesByVersion } from '../model/reshaping.ts';
import { isReloaded } from './options.ts';
import type { MapSurvey } from './survey.ts';
import type { TargetContext } from './target-checks.ts';

/** A two-way table that is being loaded is not whole. A refresh from it would leave no node with the rest of its rows. */
export async function refuseRivalLoads(
  { plan, config, options, source }: TargetContext,
  { map, target, tables }: MapSurvey,
): Promise<void> {
  for (const { name, stored } of tables) {
    if (
      !source ||
      !stored?.reshaping.twoWay ||
      mergesByVersion(stored.reshaping) ||
      !isReloaded(options, map.name, name)
    )
      continue;
    for (const [node, control] of [
      [map.source, source.control],
      [map.target, target!.control],
    ] as const) {
      if (!(await hasControlTables(control, 'target')) || !(await isBeingLoaded(control, stored, map.queue))) continue;
      plan.refuse(map.name, {
        problem: `Another queue map has yet to finish loading ${name} at ${node}.`,
        remedy: `Let that load end first. This shows it: ${command(config, 'status')}`,
      });
    }
  }
}
