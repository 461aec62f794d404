import { randomUUID } from 'node:crypto';
import sql, { raw } from 'sql-template-tag';
import type { SubscriptionRule } from '../config/schema.ts';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { Announced, PublicationSettings, PublishedTable } from '../model/publication.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { SchemaRules } from '../model/subscription.ts';
import type { TableName } from '../model/table.ts';
import { type Control, stateFields } from './control.ts';
import { schemaRulesOf, storedReshaping } from './schema-rules.ts';
import { TABLE_VERSIONS } from './table-versions.ts';

export const SEND_QUEUES = 'ibmqrep_sendqueues';
export const SUBS = 'ibmqrep_subs';

/** Until a table's first snapshot is out, its changes would mean nothing to a consumer, and are not sent. */
export const FIRST_SNAPSHOT = 'first';
export const snapshotRequest = () => randomUUID();

/** One table of a queue, as the source knows it. */
export interface SourceSubscription extends SchemaRules {
  name: string;
  source: TableName;
  tableId: string;
  partitionIds: string[];
  /** Only later changes are sent. */
  start: Position;
  /** Why the target can no longer be trusted to match, if it cannot. */
  outOfSync: string | null;
  /** Set by an inspection, if the source has no table of its name any more. */
  isGone?: boolean;
  reshaping: Reshaping;
  /** A change that has come through one of these nodes is not sent. `*` stands for any. */
  echoNodes: string[];
  /** These two are for publications. */
  published?: PublishedTable;
  layout: Announced;
  /** Set while one is owed, to a value that tells requests apart. */
  snapshot: string | null;
  definedBy: string;
}

export interface SendQueue {
  name: string;
  queue: string;
  publication?: PublicationSettings;
  stopped: boolean;
  stateInfo: string | null;
  /** Why it gets no changes and keeps no log until it is refreshed, if that is so. */
  detached?: string;
  pack: number;
  maxMessageKb: number;
  /** The last transaction that the destination has confirmed. */
  confirmed: Position;
  /** The queue needs nothing from the log up to here. */
  restart: Position;
  definedBy: string;
  subscriptions: SourceSubscription[];
  /** A queue map's, by which new tables are subscribed. */
  rules: SubscriptionRule[];
  /** Why capture could not take a new table, by its name. */
  leftOut: Record<string, string>;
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
    detached: row.detached ?? undefined,
    pack: Number(row.trans_batch_sz),
    maxMessageKb: Number(row.max_message_size),
    confirmed: parsePosition(row.confirmed_lsn!),
    restart: parsePosition(row.restart_lsn!),
    definedBy: row.defined_by!,
    rules: JSON.parse(row.table_rules ?? '[]'),
    leftOut: JSON.parse(row.left_out ?? '{}'),
    subscriptions: subscriptions
      .filter(({ sendq }) => sendq === row.sendq)
      .map((sub) => ({
        name: sub.subname!,
        source: { schema: sub.source_owner!, name: sub.source_name! },
        tableId: sub.source_id!,
        partitionIds: JSON.parse(sub.partition_ids!),
        start: parsePosition(sub.start_lsn!),
        outOfSync: row.detached ?? (sub.state === 'I' ? (sub.state_info ?? 'it was marked inactive') : null),
        published: sub.options ? JSON.parse(sub.options) : undefined,
        layout: JSON.parse(sub.layout ?? '[]'),
        snapshot: sub.snapshot ?? null,
        definedBy: sub.defined_by!,
        reshaping: storedReshaping(sub),
        echoNodes: JSON.parse(sub.echo_nodes ?? '[]'),
        ...schemaRulesOf(sub),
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

export const UNREADABLE_LOG = 'Capture cannot read the log: ';

/** Says why nothing is going out to the queue, or with null that things are again. */
export async function storeHoldUp(control: Control, queue: string, reason: string | null): Promise<void> {
  await control.update(SEND_QUEUES, { state_info: reason }, { sendq: queue });
}

export async function activateNewSubscriptions(control: Control, queue: string): Promise<void> {
  await control.update(SUBS, stateFields('A'), { sendq: queue, state: 'N' });
}

export async function removeSendQueue(control: Control, queue: string): Promise<void> {
  for (const table of [SUBS, TABLE_VERSIONS, 'ibmqrep_capqmon', SEND_QUEUES])
    await control.delete(table, { sendq: queue });
}

/** Does nothing if it has been refreshed since it was read. */
export async function removeSourceSubscription(control: Control, queue: string, { name, start }: SourceSubscription) {
  const row = { sendq: queue, subname: name };
  if ((await control.delete(SUBS, { ...row, start_lsn: formatPosition(start) })) > 0)
    await control.delete(TABLE_VERSIONS, row);
}

/** Keeps the first reason, and passes over what happened before the last refresh. */
export async function markOutOfSync(control: Control, queue: string, name: string, reason: string, at: Position) {
  await control.update(
    SUBS,
    stateFields('I', reason),
    sql`sendq = ${queue} AND subname = ${name} AND state <> 'I' AND (mended_lsn IS NULL OR mended_lsn < ${formatPosition(at)})`,
  );
}

export async function storeLayout(
  control: Control,
  queue: string,
  subscription: string,
  layout: Announced,
): Promise<void> {
  await control.update(SUBS, { layout: JSON.stringify(layout) }, { sendq: queue, subname: subscription });
}

/** Returns false if the subscription has been refreshed or removed meanwhile. */
export async function storeSnapshotDone(
  control: Control,
  queue: string,
  { name, snapshot, start }: SourceSubscription,
  at: Position,
) {
  const done = { snapshot: null, start_lsn: formatPosition(snapshot === FIRST_SNAPSHOT ? at : start) };
  const row = { sendq: queue, subname: name, snapshot, start_lsn: formatPosition(start) };
  return (await control.update(SUBS, done, row)) === 1;
}
