import type { Message } from 'amqplib';
import { QrelayError } from '../model/errors.ts';
import { AmqpConnection } from './amqp-connection.ts';
import { openAmqpOutlet } from './amqp-outlet.ts';
import type { Inlet, InletEvents, Outlet, OutletEvents, Transport } from './transport.ts';

/** Well above an outlet's window, so that messages held behind a gap cannot keep out the one that closes it. */
const PREFETCH = 30_000;

/** No single active consumer: the lease at the target does that job, and it would lock a broker console out. */
export const QUORUM_QUEUE = {
  durable: true,
  arguments: {
    'x-queue-type': 'quorum',
    'x-overflow': 'reject-publish',
    // From 4.0 the default drops a message after 20 redeliveries, and before it -1 would drop it after one.
    'x-delivery-limit': 2 ** 31 - 1,
  },
};

export class RabbitTransport implements Transport {
  constructor(private readonly url: string) {}

  declare(queue: string): Promise<void> {
    return AmqpConnection.briefly(this.url, (connection) => declareQueue(connection, queue));
  }

  async remove(queue: string): Promise<void> {
    await AmqpConnection.briefly(this.url, (connection) => connection.find((channel) => channel.deleteQueue(queue)));
  }

  async depth(queue: string): Promise<number | undefined> {
    return (
      await AmqpConnection.briefly(this.url, (connection) => connection.find((channel) => channel.checkQueue(queue)))
    )?.messageCount;
  }

  openOutlet(queue: string, events: OutletEvents): Promise<Outlet> {
    const prepare = (connection: AmqpConnection) => declareQueue(connection, queue);
    return openAmqpOutlet(this.url, events, {
      label: `queue ${queue}`,
      exchange: '',
      routingKey: () => queue,
      prepare,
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
}

/** A queue that someone declared with limits of their own is taken as it is. */
async function declareQueue(connection: AmqpConnection, queue: string): Promise<void> {
  if (await connection.find((channel) => channel.checkQueue(queue))) return;
  await (await connection.channel()).assertQueue(queue, QUORUM_QUEUE);
}
