import { sourceNames } from '../config/config.ts';
import type { Control } from '../control/control.ts';
import { forgetAlterations, INSTALLATIONS, readAlterations, readInstallation } from '../control/installations.ts';
import type { Side } from '../control/layout.ts';
import { captureLease } from '../control/leases.ts';
import { controlVersion, dropControlTables } from '../control/migrate.ts';
import { RECEIVE_QUEUES, readReceiveQueue } from '../control/receive-queues.ts';
import { readSendQueues, removeSendQueue, type SendQueue } from '../control/send-queues.ts';
import { removeReceiveQueue } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { planVersionRemoval } from '../setup/peers.ts';
import { Plan } from '../setup/plan.ts';
import { planQueueRemoval } from '../setup/prune.ts';
import type { Connections } from './connections.ts';
import { isApplyRunning } from './lookup.ts';

const stillRunning = (what: string) =>
  new QrelayError(`${what} is still running.`, 'Stop it, then run teardown again.');

/** Removes all that setup made, except the target tables and their rows. */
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
  for (const name of side === 'target' ? [] : sourceNames(config)) {
    for (const sent of await planSourceRemoval(plan, name, await connections.control(name), config.installation))
      queues.set(sent.queue, sent);
  }
  for (const name of side === 'source' ? [] : new Set(config.queueMaps.map(({ target }) => target))) {
    await planTargetRemoval(plan, name, await connections.control(name), new Set(queues.keys()));
  }
  // A source that is left standing would go on filling its queues.
  for (const sent of side === 'target' ? [] : queues.values()) await planQueueRemoval(plan, config, sent);
  return plan;
}

/** Returns the queues that the source feeds. */
export async function planSourceRemoval(
  plan: Plan,
  database: string,
  control: Control<Database>,
  name: string,
): Promise<SendQueue[]> {
  if ((await controlVersion(control, 'source')) === 0) return [];
  const installation = await readInstallation(control, name);
  const queues = installation ? await readSendQueues(control, installation.id) : [];
  if (installation) {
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
  }
  const others = (await control.select(INSTALLATIONS, {})).filter((row) => row.id !== installation?.id);
  if (others.length === 0)
    plan.does(database, "Drop the source's control tables", () => dropControlTables(control, 'source'));
  return queues;
}

export async function planTargetRemoval(
  plan: Plan,
  database: string,
  control: Control<Database>,
  queues: Set<string>,
): Promise<void> {
  if ((await controlVersion(control, 'target')) === 0) return;
  for (const queue of queues) {
    const stored = await readReceiveQueue(control, queue);
    if (!stored) continue;
    if (await isApplyRunning(control, queue)) throw stillRunning(`Apply of ${stored.name}`);
    plan.does(database, `Remove the queue map ${stored.name}`, () => removeReceiveQueue(control, queue));
  }
  const others = (await control.select(RECEIVE_QUEUES, {}, { columns: 'recvq' })).filter(
    ({ recvq }) => !queues.has(recvq!),
  );
  if (others.length === 0)
    plan.does(database, "Drop the target's control tables, exceptions included", () =>
      dropControlTables(control, 'target'),
    );
}
