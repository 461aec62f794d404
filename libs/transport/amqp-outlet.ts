import { QrelayError } from '../model/errors.ts';
import { AcknowledgedPrefix } from './acknowledged-prefix.ts';
import { AmqpConnection } from './amqp-connection.ts';
import type { OutgoingMessage, Outlet, OutletEvents } from './transport.ts';

const WINDOW = { messages: 4000, bytes: 16 * 1024 * 1024 };

export interface AmqpAddress {
  /** Such as "queue orders". */
  label: string;
  exchange: string;
  routingKey(message: OutgoingMessage): string;
  prepare(connection: AmqpConnection): Promise<void>;
}

/** Publishes persistent, mandatory, confirmed messages. */
export async function openAmqpOutlet(
  url: string,
  events: OutletEvents,
  { label, exchange, routingKey, prepare }: AmqpAddress,
): Promise<Outlet> {
  let failed = false;
  const fail = (error: Error) => {
    if (!failed) events.failed(error);
    failed = true;
  };
  const connection = await AmqpConnection.open(url, fail);
  return connection.prepare(async () => {
    await prepare(connection);
    const channel = connection.dependOn(await connection.model.createConfirmChannel());
    const confirmed = new AcknowledgedPrefix();
    channel.on('ack', ({ deliveryTag, multiple }) => {
      const before = confirmed.length;
      confirmed.add(deliveryTag, multiple);
      if (!failed && confirmed.length > before) events.confirmed(confirmed.length - before);
    });
    channel.on('nack', () =>
      fail(new QrelayError(`The ${label} is full.`, 'Its changes wait in the source log until it has room.')),
    );
    // The broker confirms a message that reached no queue, right after returning it.
    channel.on('return', () => fail(new QrelayError(`The ${label} is gone, or has no queue for the message.`)));
    return {
      window: WINDOW,
      send(message) {
        const { body, contentType, headers, id: messageId } = message;
        if (!failed)
          channel.publish(exchange, routingKey(message), body, {
            persistent: true,
            mandatory: true,
            contentType,
            headers,
            messageId,
          });
      },
      close: () => connection.close(),
    };
  });
}
