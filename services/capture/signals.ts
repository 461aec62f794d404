import sql from 'sql-template-tag';
import { type Control, stateFields } from '../../libs/control/control.ts';
import { changeDefinitions, INSTALLATIONS } from '../../libs/control/installations.ts';
import { readSendQueues, SEND_QUEUES, type SendQueue } from '../../libs/control/send-queues.ts';
import { calledBy } from '../../libs/control/subscription-names.ts';
import type { Database, SqlRow } from '../../libs/engines/engine.ts';
import { MARKERS } from '../../libs/engines/markers.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import { findByName } from '../../libs/model/names.ts';
import { formatPosition, parsePosition } from '../../libs/model/position.ts';
import { SUBSCRIPTION_SIGNALS } from '../../libs/model/subscription.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Lane } from './lane.ts';

const SIGNALS = 'ibmqrep_signal';

/** How long a STOP waits for a queue that is not taking what was committed before it. */
const STOP_PATIENCE_MS = 30_000;

const codeOf = (text?: string | null) => text?.trim().toUpperCase();
const subscriptionSignalOf = (row: SqlRow) =>
  SUBSCRIPTION_SIGNALS.find((known) => known === codeOf(row.signal_subtype));

/** The input names a subscription, and `MAP/` in front limits that to one queue map or publication. */
function addressed(row: SqlRow, queues: SendQueue[]) {
  const input = row.signal_input_in?.trim() ?? '';
  const owner = findByName(queues, input.split('/')[0]!);
  const name = owner ? input.slice(owner.name.length + 1) : input;
  const all = (owner ? [owner] : queues).flatMap((queue) => queue.subscriptions.map((one) => ({ ...one, queue })));
  const found = owner?.publication && name === '' ? all : calledBy(all, name);
  // A made-up name fits tables of one name in different schemas.
  const isAmbiguous = name !== '' && new Set(found.map(({ queue }) => queue)).size < found.length;
  return isAmbiguous ? [] : found;
}

/**
 * Gives each pending signal a place in the log by committing a marker for it, so that it takes effect between the
 * same two transactions however often the log is read. Returns whether one asks capture to stop.
 */
export async function receiveSignals(control: Control<Database>, reader: LogReaderId): Promise<boolean> {
  const open = await control.select(
    SIGNALS,
    sql`UPPER(signal_state) IN ('P', 'R') AND UPPER(TRIM(signal_type)) = 'CMD'`,
    {
      columns: 'signal_id, signal_subtype, signal_input_in, signal_state, signal_lsn',
      order: 'signal_id',
    },
  );
  for (const row of open) {
    // Those after a STOP wait for the next capture.
    if (codeOf(row.signal_subtype) === 'STOP') return isTimeToStop(control, reader, row);
    if (codeOf(row.signal_state) === 'P') await receive(control, reader, row);
  }
  return false;
}

async function receive(control: Control<Database>, reader: LogReaderId, row: SqlRow): Promise<void> {
  const self = { signal_id: row.signal_id };
  const subtype = subscriptionSignalOf(row);
  const found = subtype ? addressed(row, await readSendQueues(control, reader.id)) : [];
  // A publication stops and starts as a whole.
  const publications = [...new Set(found.map(({ queue }) => queue))].filter(
    (queue) =>
      queue.publication &&
      (subtype === 'CAPSTART' ||
        (subtype === 'CAPSTOP' && found.filter((one) => one.queue === queue).length === queue.subscriptions.length)),
  );
  const isApplied = found.some(({ queue }) => !queue.publication);
  // A subscription of a queue map is likelier to be meant than a publication of the same table.
  if (isApplied) {
    await control.transaction(async (inside) => {
      await inside.update(SIGNALS, { signal_state: 'R' }, self);
      await control.session.source.emitMarker(reader, `${MARKERS.signal}${row.signal_id}`, inside.session);
    });
  } else if (publications.length > 0) {
    await changeDefinitions(control, reader, async (inside) => {
      for (const { queue } of publications)
        await inside.update(SEND_QUEUES, stateFields(subtype === 'CAPSTART' ? 'A' : 'I'), { sendq: queue });
      await inside.update(SIGNALS, { signal_state: 'C' }, self);
    });
  } else if (!subtype || !(await isForOthers(control, reader, row)))
    await control.update(SIGNALS, { signal_state: 'F' }, self);
}

async function isForOthers(control: Control, reader: LogReaderId, row: SqlRow): Promise<boolean> {
  for (const { id } of await control.select(INSTALLATIONS, {})) {
    if (id !== reader.id && addressed(row, await readSendQueues(control, id!)).some(({ queue }) => !queue.publication))
      return true;
  }
  return false;
}

/** When each STOP was first seen. */
const stopsSeen = new Map<string, number>();

/** What was committed before a STOP is sent first. */
async function isTimeToStop(control: Control<Database>, reader: LogReaderId, row: SqlRow): Promise<boolean> {
  const { source } = control.session;
  const self = { signal_id: row.signal_id };
  const key = `${reader.id} ${row.signal_id}`;
  const since = stopsSeen.get(key) ?? Date.now();
  stopsSeen.set(key, since);
  if (codeOf(row.signal_state) === 'P' || !row.signal_lsn) {
    const position = formatPosition(await source.currentPosition());
    await control.transaction(async (inside) => {
      await inside.update(SIGNALS, { signal_state: 'R', signal_lsn: position }, self);
      await source.emitMarker(reader, MARKERS.wait, inside.session);
    });
    return false;
  }
  const position = parsePosition(row.signal_lsn);
  const isOwed = (await readSendQueues(control, reader.id)).some(
    ({ stopped, detached, stateInfo, confirmed, restart }) =>
      !stopped && !detached && !stateInfo && confirmed < position && restart < position,
  );
  if (isOwed && Date.now() - since < STOP_PATIENCE_MS) return false;
  await control.update(SIGNALS, { signal_state: 'C' }, self);
  return true;
}

/** Passes the signal that a marker stands for down the lanes that it concerns. */
export async function forwardSignal(
  control: Control,
  marker: string,
  transaction: Transaction,
  lanes: Lane[],
): Promise<void> {
  const id = marker.slice(MARKERS.signal.length);
  // Locked, to wait for the commit that marked it received.
  const [row] = /^\d{1,18}$/.test(id) ? await control.select(SIGNALS, { signal_id: id }, { lock: true }) : [];
  const subtype = row && subscriptionSignalOf(row);
  const position = formatPosition(transaction.position);
  // Anyone can commit a marker, so a signal counts only at the place where it was first seen.
  if (!row || !subtype || (row.signal_state !== 'R' && row.signal_lsn !== position)) return;
  await control.update(SIGNALS, { signal_state: 'C', signal_lsn: position }, { signal_id: id });
  // A name is resolved among all the queues, though a reader that is catching up has only some of them.
  const [sent] = lanes[0]
    ? await control.select(SEND_QUEUES, { sendq: lanes[0].definition.queue }, { columns: 'installation' })
    : [];
  const found = sent ? addressed(row, await readSendQueues(control, sent.installation!)) : [];
  for (const { definition, encoder } of lanes.filter((lane) => !lane.definition.publication)) {
    const subscription = found.find(({ queue }) => queue.queue === definition.queue);
    if (subscription) encoder.marker(transaction, { subtype, subscription: subscription.name });
  }
}
