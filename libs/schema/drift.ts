import { type Control, stateFields } from '../control/control.ts';
import { readSendQueues, type SendQueue, SUBS } from '../control/send-queues.ts';
import { readTableVersions } from '../control/table-versions.ts';
import type { Database } from '../engines/engine.ts';
import type { LogReaderId } from '../engines/source.ts';
import { readDefinitions, sameDefinition } from './followed.ts';
import { findNewTables } from './new-tables.ts';

/**
 * Reads the queues, with each subscription checked against the source's catalog. With `record`, what it finds is
 * stored, because mending the cause later would not bring back the changes that were missed meanwhile.
 */
export async function inspectSendQueues(
  control: Control<Database>,
  reader: LogReaderId,
  record: boolean,
): Promise<SendQueue[]> {
  const db = control.session;
  const queues = await readSendQueues(control, reader.id);
  const all = queues.flatMap((queue) =>
    queue.subscriptions.filter(({ refreshOnly }) => !refreshOnly).map((subscription) => ({ queue, subscription })),
  );
  const inspections = await db.source.inspect(
    reader,
    all.map(({ subscription }) => ({ id: subscription.tableId, partitionIds: subscription.partitionIds })),
  );
  for (const [i, { queue, subscription }] of all.entries()) {
    const { drift, partitionIds } = inspections[i]!;
    const { name, tableId, source, snapshot, dropTables } = subscription;
    const row = { sendq: queue.queue, subname: name, source_id: tableId };
    if (drift || subscription.outOfSync) subscription.isGone = !(await db.describe([source]))[0];
    if (subscription.outOfSync) continue;
    // Capture has the say where the target is to drop it too, or where only the log can tell a drop from a rename.
    const isCapturesToJudge = !queue.publication && (dropTables || snapshot || !db.source.define);
    if (drift && isCapturesToJudge && !(await readDefinitions(db, [{ tableId, table: source }]))[0]) continue;
    subscription.outOfSync = drift ?? null;
    if (record && drift) await control.update(SUBS, stateFields('I', drift), row);
    else if (record && partitionIds.length > subscription.partitionIds.length) {
      await control.update(SUBS, { partition_ids: JSON.stringify(partitionIds) }, row);
    }
  }
  for (const queue of queues.filter(({ leftOut }) => Object.keys(leftOut).length > 0)) {
    const [found = []] = await findNewTables(control, [queue]);
    queue.leftOut = Object.fromEntries(
      Object.entries(queue.leftOut).filter(([name]) => found.some((one) => one.name === name)),
    );
  }
  return queues;
}

/**
 * The name of a table whose change capture has yet to send to a queue map's target. Once there is none, a new marker
 * comes after them all.
 */
export async function findUnfollowed(control: Control<Database>, queue: SendQueue): Promise<string | undefined> {
  const [found = []] = await findNewTables(control, [queue]);
  const versions = await readTableVersions(control, queue.queue);
  const streamed = queue.subscriptions.flatMap(({ name, refreshOnly, outOfSync }) => {
    const followed = versions.get(name)?.at(-1)?.followed;
    return followed && !refreshOnly && !outOfSync ? [{ name, ...followed }] : [];
  });
  const today = await readDefinitions(control.session, streamed);
  const awaited =
    found[0] ??
    queue.subscriptions.find(({ snapshot, outOfSync }) => snapshot && !outOfSync) ??
    streamed.find(
      ({ table, owed, inferred, gone }, i) => gone || inferred || owed.length > 0 || !sameDefinition(table, today[i]),
    );
  return awaited?.name;
}
