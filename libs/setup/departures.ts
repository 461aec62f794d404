import { sourceNames } from '../config/config.ts';
import { groupMapOf } from '../config/groups.ts';
import type { Connections } from '../control/connections.ts';
import { findInstallation } from '../control/installations.ts';
import { findReceiveQueues } from '../control/receive-queues.ts';
import { readSendQueues, type SendQueue } from '../control/send-queues.ts';
import { removeReceiveQueue } from '../control/target-removal.ts';
import { readSubscriptions } from '../control/targets.ts';
import { sumsAmongPeers } from '../model/reshaping.ts';
import { awaitsLoad } from '../model/subscription.ts';
import type { Plan } from './plan.ts';
import { planQueueRemoval } from './prune.ts';
import { planSourceRelease, planSourceTablesDrop, planTargetRelease, planTargetTablesDrop } from './teardown.ts';

/** Lets go of each database that was a peer and is no longer named under `nodes:`. Its tables and rows stay. */
export async function planDepartures(connections: Connections, plan: Plan): Promise<void> {
  const { config } = connections;
  const groups = new Set(config.queueMaps.flatMap(({ group }) => (group?.kind === 'peers' ? group.name : [])));
  for (const { name, hasUrl } of groups.size > 0 ? config.databases.values() : []) {
    if (!hasUrl || sourceNames(config).includes(name)) continue;
    const control = await connections.control(name);
    const installation = await findInstallation(control, config.installation);
    const queues = installation ? await readSendQueues(control, installation.id) : [];
    const isPeers = ({ subscriptions }: SendQueue) =>
      subscriptions.some(({ reshaping }) => groups.has(reshaping.peer?.group ?? ''));
    if (queues.length === 0 || !queues.every(isPeers)) continue;
    await planSourceRelease(plan, name, control, config.installation);
    await planSourceTablesDrop(plan, name, control, config.installation);
    const received = new Set(
      [...groups].flatMap((group) => sourceNames(config).map((other) => groupMapOf(group, other, name).queue)),
    );
    await planTargetRelease(plan, name, control, [...received]);
    await planTargetTablesDrop(plan, name, control, [...received]);
    for (const other of sourceNames(config)) {
      const at = await connections.control(other);
      for (const map of await findReceiveQueues(at, { installation: installation!.id })) {
        const unloaded = (await readSubscriptions(at, map.queue)).find(
          (one) => sumsAmongPeers(one.reshaping) && awaitsLoad(one),
        );
        if (unloaded)
          plan.refuse(name, {
            problem: `It cannot leave while ${other} is being loaded with ${unloaded.name} from it alone.`,
            remedy: `Put it back under \`nodes:\` until that load has ended, or take ${other} out too.`,
          });
        plan.does(other, `Remove the queue map ${map.name}; its tables stay`, () => removeReceiveQueue(at, map.queue));
      }
    }
    for (const sent of queues) await planQueueRemoval(plan, config, sent);
  }
}
