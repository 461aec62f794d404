import type { Config } from '../../libs/config/config.ts';
import type { Progress, SendQueue } from '../../libs/control/send-queues.ts';
import { placeOf } from '../../libs/destinations/destinations.ts';
import { createFormat } from '../../libs/events/formats.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import type { Outlet, Transport } from '../../libs/transport/transport.ts';
import { CompactEncoder, type Encoder, type EncoderOptions } from './encoder.ts';
import { Lane } from './lane.ts';
import { PublicationEncoder } from './publication-encoder.ts';

export const noCounts = () => ({ rows_published: 0, trans_published: 0, mq_messages: 0, mq_bytes: 0 });
export type Counts = ReturnType<typeof noCounts>;

export interface LaneOptions {
  config: Config;
  database: string;
  transport: Transport;
  installation: string;
  queue: SendQueue;
  from: Progress;
  counts: Counts;
  /** Called only once the destination is open, so that an outage does not use up epochs. */
  beginEpoch(): Promise<number>;
}

/** A detached queue's lane only keeps pace with the log, so that it can be released. */
const NOWHERE: Outlet = { window: { messages: 1, bytes: 1 }, send() {}, async close() {} };
const NOTHING: Encoder = {
  hasPending: false,
  behind: false,
  table: () => () => {},
  commit: () => false,
  marker() {},
  heartbeat() {},
  flush() {},
};

/** Connects a queue map or a publication to its destination, in its format. */
export async function openLane(scope: Scope, options: LaneOptions): Promise<Lane> {
  const { config, database, transport, installation, queue, from, counts } = options;
  const lane = new Lane(queue, from, scope, config);
  const events = { confirmed: (count: number) => lane.confirm(count), failed: scope.fail };
  const encoderOptions = async (): Promise<EncoderOptions> => ({
    queue,
    installation,
    epoch: await options.beginEpoch(),
    after: from.confirmed,
    embedded: !config.broker,
    send(message, completes, rows, transactions) {
      lane.send(message, completes);
      counts.rows_published += rows;
      counts.trans_published += rows > 0 ? transactions : 0;
      counts.mq_messages++;
      counts.mq_bytes += message.body.length;
    },
  });

  if (queue.detached) {
    await options.beginEpoch();
    lane.open(NOWHERE, { ...NOTHING });
    return lane;
  }
  const settings = queue.publication;
  if (!settings) {
    const outlet = scope.own(await transport.openOutlet(queue.queue, events, scope.signal));
    lane.open(outlet, new CompactEncoder(await encoderOptions()));
    return lane;
  }
  const format = createFormat({ publication: queue.name, database, queue: queue.queue, settings });
  const place = await placeOf(config, queue.name, settings.destination);
  const naming = {
    installation,
    epoch: () => encoding.epoch,
    extension: format.extension,
    maxBytes: queue.maxMessageKb * 1024,
  };
  const outlet = scope.own(await place.open(naming, events));
  const encoding: EncoderOptions = await encoderOptions();
  lane.open(outlet, new PublicationEncoder(encoding, settings, format, scope.fail));
  return lane;
}
