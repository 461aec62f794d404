import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { hasControlTables } from '../control/migrate.ts';
import { TARGETS } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import { STATE_CODES } from '../model/subscription.ts';
import type { Loops } from './loops.ts';
import type { SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import { planSourceLog } from './source-log.ts';
import { surveySource } from './survey.ts';

/**
 * Every database on a loop gets its installation before anything is written to it, so that all of that is marked as
 * replicated. Those that are `deferred` get theirs with their own stage.
 */
export async function planNodes(
  connections: Connections,
  plan: Plan,
  loops: Loops,
  deferred: string[],
  options: SetupOptions,
) {
  for (const name of loops.sites.keys()) {
    const source = (await surveySource(connections, name, {}))!;
    let { installation } = source;
    if (!installation?.released && (await hasRunningLoads(source.control)))
      plan.refuse(name, {
        problem: 'It is being loaded, and those rows would be sent back.',
        remedy: 'Add the way back once `qrelay wait` has succeeded.',
      });
    if (!installation?.released && !deferred.includes(name) && options.side !== 'target')
      installation = await planSourceLog(plan, connections.config, source, []);
    if (installation) loops.nodes.set(name, installation.id);
  }
}

async function hasRunningLoads(control: Control<Database>): Promise<boolean> {
  return (
    (await hasControlTables(control, 'target')) &&
    (await control.select(TARGETS, { state: STATE_CODES.loading }, { columns: 'subname' })).length > 0
  );
}
