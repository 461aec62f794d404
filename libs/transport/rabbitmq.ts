import type { Message } from 'amqplib';
import { QrelayError } from '../model/errors.ts';
import { AcknowledgedPrefix } from './acknowledged-prefix.ts';
import { AmqpConnection } from './amqp-connection.ts';
import type { Inlet, InletEvents, Outlet, OutletEvents, Transport } from './transport.ts';

const WINDOW = { messages: 4000, bytes: 16 * 1024 * 1024 };
/** Well above the window, so that messages held behind a gap cannot keep out the one that closes it. */
const PREFETCH = 30_000;

/** No single active consumer: the lease at the target does that job, and it would lock a broker console out. */
const QUEUE_ARGUMENTS = {
  'x-queue-type': 'quorum',
  'x-overflow': 'reject-publish',
  // From 4.0 the default drops a message after 20 redeliveries, and before it -1 would drop it after one.
  'x-delivery-limit': 2 ** 31 - 1,
};

export class RabbitTransport implements Transport {
  constructor(private readonly url: string) {}

  declare(queue: string): Promise<void> {
    return this.briefly((connection) => declareQueue(connection, queue));
  }

  async remove(queue: string): Promise<void> {
    await this.briefly((connection) => connection.find((channel) => channel.deleteQueue(queue)));
  }

  async depth(queue: string): Promise<number | undefined> {
    return (await this.briefly((connection) => connection.find((channel) => channel.checkQueue(queue))))?.messageCount;
  }

  async openOutlet(queue: string, events: OutletEvents): Promise<Outlet> {
    let failed = false;
    const fail = (error: Error) => {
      if (!failed) events.failed(error);
      failed = true;
    };
    const connection = await AmqpConnection.open(this.url, fail);
    return connection.prepare(async () => {
      await declareQueue(connection, queue);
      const channel = connection.dependOn(await connection.model.createConfirmChannel());
      const confirmed = new AcknowledgedPrefix();
      channel.on('ack', ({ deliveryTag, multiple }) => {
        const before = confirmed.length;
        confirmed.add(deliveryTag, multiple);
        if (!failed && confirmed.length > before) events.confirmed(confirmed.length - before);
      });
      channel.on('nack', () =>
        fail(new QrelayError(`The queue ${queue} is full.`, 'Its changes wait in the source log until it has room.')),
      );
      // The broker confirms a message that reached no queue, right after returning it.
      channel.on('return', () => fail(new QrelayError(`The queue ${queue} is gone.`)));
      return {
        window: WINDOW,
        send({ body, contentType, headers }) {
          if (!failed) channel.publish('', queue, body, { persistent: true, mandatory: true, contentType, headers });
        },
        close: () => connection.close(),
      };
    });
  }

  async openInlet(queue: string, events: InletEvents, prefetch = PREFETCH): Promise<Inlet> {
    let lost = false;
    const fail = (error: Error) => {
      lost = true;
      events.failed(error);
    };
    const connection = await AmqpConnection.open(this.url, fail);
    return connection.prepare(async () => {
      await declareQueue(connection, queue);
      const channel = connection.dependOn(await connection.model.createChannel());
      await channel.prefetch(prefetch);
      await channel.consume(queue, (message) => {
        if (message) events.delivered(message.content, message.fields.deliveryTag);
        else fail(new QrelayError(`The queue ${queue} was deleted.`));
      });
      return {
        acknowledge(deliveryTag, andEarlier) {
          if (!lost) channel.ack({ fields: { deliveryTag } } as Message, andEarlier);
        },
        close() {
          lost = true;
          return connection.close(channel);
        },
      };
    });
  }

  private async briefly<T>(body: (connection: AmqpConnection) => Promise<T>): Promise<T> {
    const connection = await AmqpConnection.open(this.url);
    return body(connection).finally(() => connection.close());
  }
}

/** A queue that someone declared with limits of their own is taken as it is. */
async function declareQueue(connection: AmqpConnection, queue: string): Promise<void> {
  if (await connection.find((channel) => channel.checkQueue(queue))) return;
  await (await connection.channel()).assertQueue(queue, { durable: true, arguments: QUEUE_ARGUMENTS });
}
