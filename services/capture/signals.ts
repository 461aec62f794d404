import type { Control } from '../../libs/control/control.ts';
import { MARKERS } from '../../libs/control/markers.ts';
import { SEND_QUEUES, SUBS } from '../../libs/control/send-queues.ts';
import type { Database, SqlRow } from '../../libs/engines/engine.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { SUBSCRIPTION_SIGNALS } from '../../libs/model/subscription.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Lane } from './lane.ts';

const SIGNALS = 'ibmqrep_signal';

const subtypeOf = (row: SqlRow) => row.signal_subtype?.trim().toUpperCase();

/** The input is a subscription's name, which `MAP/` in front limits to one queue map. */
function isAddressed(row: SqlRow, map: string, subscription: string): boolean {
  const input = row.signal_input_in?.trim();
  return input === subscription || input === `${map}/${subscription}`;
}

/**
 * Gives each pending signal a place in the log by committing a marker for it, so that it takes effect between the
 * same two transactions however often the log is read. Returns whether one asks capture to stop.
 */
export async function receiveSignals(control: Control<Database>, reader: LogReaderId): Promise<boolean> {
  const pending = await control.select(SIGNALS, { signal_state: 'P', signal_type: 'CMD' }, { order: 'signal_id' });
  for (const row of pending) {
    const self = { signal_id: row.signal_id };
    if (subtypeOf(row) === 'STOP') {
      await control.update(SIGNALS, { signal_state: 'C' }, self);
      return true;
    }
    const subscriptions = await control.select(SUBS, {}, { columns: 'sendq, subname' });
    const queues = (await control.select(SEND_QUEUES, { message_format: 'C' })).filter(({ sendq, pubqmapname }) =>
      subscriptions.some((one) => one.sendq === sendq && isAddressed(row, pubqmapname!, one.subname!)),
    );
    if (queues.length === 0 || !SUBSCRIPTION_SIGNALS.some((known) => known === subtypeOf(row))) {
      await control.update(SIGNALS, { signal_state: 'F' }, self);
    } else if (queues.some(({ installation }) => installation === reader.id)) {
      await control.transaction(async (inside) => {
        await inside.update(SIGNALS, { signal_state: 'R' }, self);
        await control.session.source.emitMarker(reader, `${MARKERS.signal}${row.signal_id}`, inside.session);
      });
    }
  }
  return false;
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
  const subtype = SUBSCRIPTION_SIGNALS.find((known) => row && known === subtypeOf(row));
  const position = formatPosition(transaction.position);
  // Anyone can commit a marker, so a signal counts only at the place where it was first seen.
  if (!row || !subtype || (row.signal_state !== 'R' && row.signal_lsn !== position)) return;
  await control.update(SIGNALS, { signal_state: 'C', signal_lsn: position }, { signal_id: id });
  for (const { definition, encoder } of lanes) {
    const subscription = definition.subscriptions.find(({ name }) => isAddressed(row, definition.name, name));
    if (subscription) encoder.marker(transaction, { subtype, subscription: subscription.name });
  }
}
