import type { Database } from '../engines/engine.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Control } from './control.ts';
import { JOBS, LIMITS } from './job-layout.ts';
import { CHECKPOINTS, RECEIVE_QUEUES, readReceiveQueue, revise } from './receive-queues.ts';
import { clearSegments } from './segments.ts';
import { SPILL } from './spill.ts';
import { TABLE_MONITOR } from './table-activity.ts';
import { buildPendingIndexes, readSubscriptions, TARGETS } from './targets.ts';

/** Their tables stay, complete with keys even if they were never loaded. Their exceptions stay too. */
export async function removeSubscriptions(control: Control<Database>, queue: string, subscriptions: Subscription[]) {
  const tables = await control.session.describe(subscriptions.map(({ target }) => target));
  for (const [i, { name }] of subscriptions.entries()) {
    await control.transaction(async (inside) => {
      // Locks the queue's row, so that two removals do not overwrite each other's list.
      await revise(inside, queue);
      const retired = (await readReceiveQueue(inside, queue))?.retired ?? [];
      await revise(inside, queue, { retired: JSON.stringify([...new Set([...retired, name])]) });
      if (tables[i]) await buildPendingIndexes(inside, queue, name);
      for (const table of [TARGETS, SPILL]) await inside.delete(table, { recvq: queue, subname: name });
    });
  }
}

export async function removeReceiveQueue(control: Control<Database>, queue: string): Promise<void> {
  await removeSubscriptions(control, queue, await readSubscriptions(control, queue));
  await control.transaction(async (inside) => {
    await clearSegments(inside, queue);
    for (const table of [RECEIVE_QUEUES, CHECKPOINTS, SPILL, JOBS, LIMITS, 'ibmqrep_applymon', TABLE_MONITOR])
      await inside.delete(table, { recvq: queue });
  });
}
