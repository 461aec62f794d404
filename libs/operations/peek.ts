import { setTimeout } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import { previewTransactions, type TransactionPreview } from '../changes/describe.ts';
import type { QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { isApplyRunning, openTarget } from '../control/lookup.ts';
import { RECEIVE_QUEUES, readCheckpoint } from '../control/receive-queues.ts';
import { QrelayError } from '../model/errors.ts';
import type { Position } from '../model/position.ts';
import { deferred } from '../runtime/deferred.ts';
import { openTransport } from '../transport/open.ts';
import type { Transport } from '../transport/transport.ts';
import { decodeEnvelope, HEADER_BYTES, UnreadableMessage } from '../wire/envelope.ts';
import { RecordReader } from '../wire/record-reader.ts';

const ANSWER_MS = 5000;
const LOOK_MS = 700;
/** Heartbeats and repeats may come before the first row. */
const LOOK_AHEAD = 1000;
const LOOK_BYTES = 32 * 1024 * 1024;

/** The next transactions that the queue map will apply. Looking takes nothing off the queue. */
export async function peek(
  connections: Connections,
  map: QueueMapConfig,
  limit: number,
): Promise<TransactionPreview[]> {
  const { control, stored } = await openTarget(connections, map);
  if (stored.stop?.cause === 'transaction') return (await readHead(control, map.queue)).head.slice(0, limit);
  const consuming = (!stored.stop || stored.stop.cause === 'gap') && (await isApplyRunning(control, map.queue));
  if (consuming) return askApply(control, map.queue, limit);
  if (!connections.config.broker) {
    throw new QrelayError(
      `With no broker, the changes of ${map.name} wait in the source's log, where they cannot be shown.`,
    );
  }
  const { position } = await readCheckpoint(control, map.queue);
  return lookInQueue(await openTransport(connections.config), map.queue, position, limit);
}

async function readHead(control: Control, queue: string) {
  const [row] = await control.select(RECEIVE_QUEUES, { recvq: queue }, { columns: 'head, head_wanted' });
  return { head: JSON.parse(row?.head ?? '[]') as TransactionPreview[], pending: Number(row?.head_wanted) > 0 };
}

/** The next messages are in apply's hands, and a quorum queue cannot be browsed. */
async function askApply(control: Control, queue: string, limit: number): Promise<TransactionPreview[]> {
  await control.update(RECEIVE_QUEUES, { head_wanted: limit }, { recvq: queue });
  for (const deadline = Date.now() + ANSWER_MS; Date.now() < deadline; await setTimeout(50)) {
    const { head, pending } = await readHead(control, queue);
    if (!pending) return head;
  }
  throw new QrelayError('Apply did not answer.', 'Try again.');
}

/** Takes deliveries and closes without acknowledging them, which puts them back. */
async function lookInQueue(
  transport: Transport,
  queue: string,
  after: Position,
  limit: number,
): Promise<TransactionPreview[]> {
  const previews: TransactionPreview[] = [];
  const enough = deferred();
  let seenBytes = 0;
  const delivered = (message: Buffer) => {
    seenBytes += message.length;
    if (previews.length >= limit || seenBytes > LOOK_BYTES) return enough.resolve();
    try {
      if (decodeEnvelope(message).segment > 0) return;
      const body = message.subarray(HEADER_BYTES);
      const changes = new RecordReader().read(body).changes.filter(({ transaction }) => transaction.position > after);
      previews.push(...previewTransactions(changes, body, limit - previews.length));
    } catch (error) {
      if (!(error instanceof UnreadableMessage)) enough.reject(error);
    }
  };
  const inlet = await transport.openInlet(queue, { delivered, failed: () => enough.resolve() }, LOOK_AHEAD);
  await pTimeout(enough.promise, { milliseconds: LOOK_MS, message: false }).finally(() => inlet.close());
  return previews;
}
