import type { Database } from '../engines/engine.ts';
import type { LogReaderId } from '../engines/source.ts';
import { type Control, stateFields } from './control.ts';
import { readSendQueues, type SendQueue, SUBS } from './send-queues.ts';

/**
 * Reads the queues, with each subscription checked against the source's catalog. With `record`, what it finds is
 * stored, because mending the cause later would not bring back the changes that were missed meanwhile.
 */
export async function inspectSendQueues(
  control: Control<Database>,
  reader: LogReaderId,
  record: boolean,
): Promise<SendQueue[]> {
  const queues = await readSendQueues(control, reader.id);
  const all = queues.flatMap(({ queue, subscriptions }) =>
    subscriptions.map((subscription) => ({ queue, subscription })),
  );
  const inspections = await control.session.source.inspect(
    reader,
    all.map(({ subscription }) => ({ id: subscription.tableId, partitionIds: subscription.partitionIds })),
  );
  for (const [i, { queue, subscription }] of all.entries()) {
    const { drift, partitionIds } = inspections[i]!;
    const row = { sendq: queue, subname: subscription.name, source_id: subscription.tableId };
    if (subscription.outOfSync) continue;
    subscription.outOfSync = drift ?? null;
    if (record && drift) await control.update(SUBS, stateFields('I', drift), row);
    else if (record && partitionIds.length > subscription.partitionIds.length) {
      await control.update(SUBS, { partition_ids: JSON.stringify(partitionIds) }, row);
    }
  }
  return queues;
}
