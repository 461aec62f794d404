import { randomUUID } from 'node:crypto';
import { raw } from 'sql-template-tag';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { Announced, PublicationSettings, PublishedTable } from '../model/publication.ts';
import type { TableName } from '../model/table.ts';
import { type Control, stateFields } from './control.ts';

export const SEND_QUEUES = 'ibmqrep_sendqueues';
export const SUBS = 'ibmqrep_subs';

/** Until a table's first snapshot is out, its changes would mean nothing to a consumer, and are not sent. */
export const FIRST_SNAPSHOT = 'first';
export const snapshotRequest = () => randomUUID();

/** One table of a queue, as the source knows it. */
export interface SourceSubscription {
  name: string;
  source: TableName;
  tableId: string;
  partitionIds: string[];
  /** Only later changes are sent. */
  start: Position;
  /** Why the target can no longer be trusted to match, if it cannot. */
  outOfSync: string | null;
  /** These three are for publications. `snapshot` is set while one is owed, to a value that tells requests apart. */
  published?: PublishedTable;
  layout: Announced;
  snapshot: string | null;
  definedBy: string;
}

export interface SendQueue {
  name: string;
  queue: string;
  publication?: PublicationSettings;
  stopped: boolean;
  stateInfo: string | null;
  pack: number;
  maxMessageKb: number;
  /** The last transaction that the destination has confirmed. */
  confirmed: Position;
  /** The queue needs nothing from the log up to here. */
  restart: Position;
  definedBy: string;
  subscriptions: SourceSubscription[];
}

export async function readSendQueues(control: Control, installation: string): Promise<SendQueue[]> {
  const queues = await control.select(SEND_QUEUES, { installation }, { order: 'sendq' });
  const subscriptions = await control.select(SUBS, {}, { order: 'subname' });
  return queues.map((row) => ({
    name: row.pubqmapname!,
    queue: row.sendq!,
    publication: row.options ? JSON.parse(row.options) : undefined,
    stopped: row.state !== 'A',
    stateInfo: row.state_info ?? null,
    pack: Number(row.trans_batch_sz),
    maxMessageKb: Number(row.max_message_size),
    confirmed: parsePosition(row.confirmed_lsn!),
    restart: parsePosition(row.restart_lsn!),
    definedBy: row.defined_by!,
    subscriptions: subscriptions
      .filter(({ sendq }) => sendq === row.sendq)
      .map((sub) => ({
        name: sub.subname!,
        source: { schema: sub.source_owner!, name: sub.source_name! },
        tableId: sub.source_id!,
        partitionIds: JSON.parse(sub.partition_ids!),
        start: parsePosition(sub.start_lsn!),
        outOfSync: sub.state === 'I' ? (sub.state_info ?? 'it was marked inactive') : null,
        published: sub.options ? JSON.parse(sub.options) : undefined,
        layout: JSON.parse(sub.layout ?? '[]'),
        snapshot: sub.snapshot ?? null,
        definedBy: sub.defined_by!,
      })),
  }));
}

export interface Progress {
  confirmed: Position;
  restart: Position;
}

/** Returns false if a later epoch has begun, or the queue is gone. */
export async function storeProgress(
  control: Control,
  queue: string,
  epoch: number,
  progress: Progress,
): Promise<boolean> {
  const positions = {
    confirmed_lsn: formatPosition(progress.confirmed),
    restart_lsn: formatPosition(progress.restart),
  };
  return (await control.update(SEND_QUEUES, positions, { sendq: queue, epoch })) === 1;
}

export async function beginEpoch(control: Control, queue: string): Promise<number> {
  await control.update(SEND_QUEUES, { epoch: raw('epoch + 1') }, { sendq: queue });
  const [row] = await control.select(SEND_QUEUES, { sendq: queue }, { columns: 'epoch' });
  return Number(row?.epoch);
}

/** Says why nothing is going out to the queue, or with null that things are again. */
export async function storeHoldUp(control: Control, queue: string, reason: string | null): Promise<void> {
  await control.update(SEND_QUEUES, { state_info: reason }, { sendq: queue });
}

export async function activateNewSubscriptions(control: Control, queue: string): Promise<void> {
  await control.update(SUBS, stateFields('A'), { sendq: queue, state: 'N' });
}

export async function removeSendQueue(control: Control, queue: string): Promise<void> {
  for (const table of [SUBS, 'ibmqrep_capqmon', SEND_QUEUES]) await control.delete(table, { sendq: queue });
}

export async function storeLayout(
  control: Control,
  queue: string,
  subscription: string,
  layout: Announced,
): Promise<void> {
  await control.update(SUBS, { layout: JSON.stringify(layout) }, { sendq: queue, subname: subscription });
}

export async function storeSnapshotDone(
  control: Control,
  queue: string,
  { name, snapshot }: SourceSubscription,
  at: Position,
) {
  const start = snapshot === FIRST_SNAPSHOT ? formatPosition(at) : undefined;
  await control.update(SUBS, { snapshot: null, start_lsn: start }, { sendq: queue, subname: name, snapshot });
}
