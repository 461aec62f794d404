import { type Config, sendersOf, sourceNames } from '../config/config.ts';
import { placesOf } from '../config/definitions.ts';
import { command } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { captureLease } from '../control/leases.ts';
import { hasControlTables } from '../control/migrate.ts';
import { forgetScriptDefinitions } from '../control/script-definitions.ts';
import { QrelayError } from '../model/errors.ts';
import { SCRIPT_OWNER } from '../model/owners.ts';
import type { SetupOptions } from '../setup/options.ts';
import type { Plan } from '../setup/plan.ts';
import { planPrune, planQueueRemoval } from '../setup/prune.ts';
import { surveySource } from '../setup/survey.ts';
import { planSourceRelease, planSourceTablesDrop, planTargetRelease, planTargetTablesDrop } from '../setup/teardown.ts';
import type { Outcome } from './follow.ts';

const droppedFrom = (before: Config, after: Config) =>
  sendersOf(before).filter(({ queue }) => !sendersOf(after).some((sender) => sender.queue === queue));

/** Plans the end of the queue maps and publications that are dropped, at the sources where setup has nothing to do. */
export async function planRemovals(
  connections: Connections,
  plan: Plan,
  before: Config,
  options: SetupOptions,
  outcome: Outcome,
) {
  const { config } = connections;
  const setUp = sendersOf(config).filter(({ name }) => options.script!.senders.includes(name));
  const vacated = outcome.controlTables
    .filter(({ side, exist }) => side === 'source' && !exist)
    .map(({ database }) => database);
  for (const name of new Set([...droppedFrom(before, config).map(({ source }) => source), ...vacated])) {
    if (setUp.some(({ source }) => source === name)) continue;
    const source = (await surveySource(connections, name, options))!;
    const { control, installation, queues } = source;
    const isUnused = !sourceNames(config).includes(name) && queues.every(({ definedBy }) => definedBy === SCRIPT_OWNER);
    const isRead = installation && (await control.session.isLeased(captureLease(installation.id)));
    if (!isUnused && vacated.includes(name))
      throw new QrelayError(
        `${name} still captures for queue maps that are not a script's.`,
        `Use: ${command(config, 'teardown')}`,
      );
    if (!isUnused || (isRead && !vacated.includes(name))) {
      await planPrune(connections, plan, source, { surveys: [], queues: [] }, options);
      if (isUnused)
        plan.notices.push(
          `${name} has nothing left to capture, but keeps its log until capture is stopped and you run DROP CONTROL TABLES ON CAPTURE SERVER, or: ${command(config, 'teardown')}`,
        );
      continue;
    }
    // With nothing left to read it for, the source must not go on keeping its log.
    await planSourceRelease(plan, name, control, config.installation);
    for (const { target, queue } of before.queueMaps.filter((map) => map.source === name))
      await planTargetRelease(plan, target, await connections.control(target), [queue]);
    for (const sent of queues) await planQueueRemoval(plan, config, sent);
  }
}

/** Plans DROP CONTROL TABLES, wherever the script has not made use of them again. */
export async function planDrops(connections: Connections, plan: Plan, before: Config, outcome: Outcome) {
  const { config } = connections;
  const queues = droppedFrom(before, config).map(({ queue }) => queue);
  for (const { database, side, exist } of outcome.controlTables) {
    if (exist || outcome.definitions.some((one) => placesOf(one, side).includes(database))) continue;
    const control = await connections.control(database);
    if (!(await hasControlTables(control, side))) continue;
    plan.does(database, '', () => forgetScriptDefinitions(control, database, side));
    if (side === 'target') await planTargetTablesDrop(plan, database, control, queues);
    else await planSourceTablesDrop(plan, database, control, config.installation);
  }
}
