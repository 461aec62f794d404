import { sourceNames } from '../config/config.ts';
import { FILE_INSTALLATION } from '../config/read-file.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import {
  findInstallation,
  forgetAlterations,
  INSTALLATIONS,
  readAlterations,
  readInstallation,
} from '../control/installations.ts';
import type { Side } from '../control/layout.ts';
import { captureLease } from '../control/leases.ts';
import { isApplyRunning } from '../control/lookup.ts';
import { dropControlTables, hasControlTables } from '../control/migrate.ts';
import { RECEIVE_QUEUES, readReceiveQueue } from '../control/receive-queues.ts';
import { forgetScriptDefinitions, PATIENCE_MS, readScripted } from '../control/script-definitions.ts';
import { readSendQueues, removeSendQueue, type SendQueue } from '../control/send-queues.ts';
import { removeReceiveQueue } from '../control/target-removal.ts';
import type { Database } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { planVersionRemoval } from './peers.ts';
import { Plan } from './plan.ts';
import { planQueueRemoval } from './prune.ts';

const stillRunning = (what: string) => new QrelayError(`${what} is still running.`, 'Stop it, then run this again.');

/** Removes all that setup and scripts made, except the target tables and their rows. */
export async function planTeardown(connections: Connections, side?: Side): Promise<Plan> {
  const { config } = connections;
  const plan = new Plan();
  const configured = [
    ...config.queueMaps,
    ...config.publications.map((one) => ({ ...one, publication: one.settings })),
  ];
  const queues = new Map<string, Parameters<typeof planQueueRemoval>[2]>(
    configured.map((sender) => [sender.queue, sender]),
  );
  const stored =
    config.installation === FILE_INSTALLATION ? (await readScripted(connections, PATIENCE_MS)).stored : undefined;
  const databasesOf = (wanted: Side, used: string[]) => {
    const scripted = [...config.databases.keys()].filter((name) => stored?.get(name)?.[wanted]);
    return (side ?? wanted) === wanted ? new Set([...used, ...scripted]) : [];
  };
  const forget = (name: string, wanted: Side, control: Control) =>
    stored?.get(name)?.[wanted] && plan.does(name, '', () => forgetScriptDefinitions(control, name, wanted));
  for (const name of databasesOf('source', sourceNames(config))) {
    const control = await connections.control(name);
    const sent = await planSourceRelease(plan, name, control, config.installation);
    for (const one of sent) queues.set(one.queue, one);
    forget(name, 'source', control);
    await planSourceTablesDrop(plan, name, control, config.installation);
  }
  for (const name of databasesOf(
    'target',
    config.queueMaps.map(({ target }) => target),
  )) {
    const control = await connections.control(name);
    await planTargetRelease(plan, name, control, [...queues.keys()]);
    forget(name, 'target', control);
    await planTargetTablesDrop(plan, name, control, [...queues.keys()]);
  }
  // A source that is left standing would go on filling its queues.
  for (const sent of side === 'target' ? [] : queues.values()) await planQueueRemoval(plan, config, sent);
  return plan;
}

/** Lets go of the source's log. Returns the queues that it feeds. */
export async function planSourceRelease(
  plan: Plan,
  database: string,
  control: Control<Database>,
  name: string,
): Promise<SendQueue[]> {
  const installation = await findInstallation(control, name);
  if (!installation) return [];
  const queues = await readSendQueues(control, installation.id);
  if (await control.session.isLeased(captureLease(installation.id))) throw stillRunning(`Capture from ${database}`);
  const { steps, restored } = await control.session.source.planRelease(installation, await readAlterations(control));
  plan.add(database, ...steps);
  await planVersionRemoval(
    plan,
    database,
    control.session,
    queues.flatMap(({ subscriptions }) => subscriptions),
  );
  plan.does(database, 'Remove the subscriptions', () =>
    control.transaction(async (inside) => {
      for (const { queue } of queues) await removeSendQueue(inside, queue);
      await forgetAlterations(inside, restored);
      await inside.delete(INSTALLATIONS, { id: installation.id });
    }),
  );
  return queues;
}

/** They stay if another installation uses them. */
export async function planSourceTablesDrop(plan: Plan, database: string, control: Control<Database>, name: string) {
  if (!(await hasControlTables(control, 'source'))) return;
  const installation = await readInstallation(control, name);
  if ((await control.select(INSTALLATIONS, {})).every((row) => row.id === installation?.id))
    plan.does(database, "Drop the source's control tables", () => dropControlTables(control, 'source'));
}

export async function planTargetRelease(plan: Plan, database: string, control: Control<Database>, queues: string[]) {
  if (!(await hasControlTables(control, 'target'))) return;
  for (const queue of queues) {
    const stored = await readReceiveQueue(control, queue);
    if (!stored) continue;
    if (await isApplyRunning(control, queue)) throw stillRunning(`Apply of ${stored.name}`);
    plan.does(database, `Remove the queue map ${stored.name}`, () => removeReceiveQueue(control, queue));
  }
}

export async function planTargetTablesDrop(plan: Plan, database: string, control: Control<Database>, queues: string[]) {
  if (!(await hasControlTables(control, 'target'))) return;
  if ((await control.select(RECEIVE_QUEUES, {}, { columns: 'recvq' })).every(({ recvq }) => queues.includes(recvq!)))
    plan.does(database, "Drop the target's control tables, exceptions included", () =>
      dropControlTables(control, 'target'),
    );
}
