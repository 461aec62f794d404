import type { SendQueue, SourceSubscription } from '../../libs/control/send-queues.ts';
import type { Relation } from '../../libs/engines/source.ts';
import { formatPosition, type Position } from '../../libs/model/position.ts';
import type { ShapeNote } from '../../libs/model/shape.ts';
import type { Signal } from '../../libs/model/subscription.ts';
import { isoMicros } from '../../libs/model/time.ts';
import type { TableSink } from '../../libs/reshape/selector.ts';
import type { OutgoingMessage } from '../../libs/transport/transport.ts';
import { HEADER_BYTES, parseInstallation } from '../../libs/wire/envelope.ts';
import { MessageWriter } from '../../libs/wire/message-writer.ts';
import { encodeShape, type Transaction } from '../../libs/wire/records.ts';

/** Turns transactions into one queue's messages. */
export interface Encoder {
  /** Whole transactions are waiting for `flush`. */
  readonly hasPending: boolean;
  behind: boolean;
  table(subscription: SourceSubscription, relation: Relation, note?: ShapeNote): TableSink;
  /** Returns whether the transaction had anything for this queue. */
  commit(): boolean;
  marker(transaction: Transaction, signal?: Signal): void;
  heartbeat(transaction: Transaction): void;
  flush(): void;
}

export interface EncoderOptions {
  queue: SendQueue;
  installation: string;
  epoch: number;
  after: Position;
  embedded: boolean;
  send(message: OutgoingMessage, completes: Position | undefined, rows: number, transactions: number): void;
}

/** The compact format that apply reads. */
export class CompactEncoder extends MessageWriter implements Encoder {
  constructor({ queue, installation, epoch, after, embedded, send }: EncoderOptions) {
    // With no broker, nobody sees the messages, so there is no reason for one to each transaction.
    const pack = embedded ? Number.POSITIVE_INFINITY : queue.pack;
    super(
      {
        installation: parseInstallation(installation),
        epoch,
        after,
        pack,
        maxBodyBytes: queue.maxMessageKb * 1024 - HEADER_BYTES,
      },
      (envelope, body) => {
        const { position, commitTime, rows, transactions, more } = envelope;
        const headers = { position: formatPosition(position), commitTime: isoMicros(commitTime), rows };
        send({ body, headers }, more ? undefined : position, rows, transactions);
      },
    );
  }

  heartbeat(transaction: Transaction): void {
    this.marker(transaction);
  }

  table({ name }: SourceSubscription, { columns, partition, cascades }: Relation, note?: ShapeNote): TableSink {
    const shape = encodeShape({ subscription: name, columns, partition, cascades, note });
    return (transaction, operation, bytes, start, end) => this.change(transaction, operation, shape, bytes, start, end);
  }
}
