import type { Channel } from 'amqplib';
import { QrelayError } from '../model/errors.ts';
import type { Destination } from '../model/publication.ts';
import { AmqpConnection } from '../transport/amqp-connection.ts';
import { openAmqpOutlet } from '../transport/amqp-outlet.ts';
import { QUORUM_QUEUE } from '../transport/rabbitmq.ts';
import type { OutgoingMessage } from '../transport/transport.ts';
import type { Place } from './destinations.ts';

/** A dot inside a name would split it into two words. */
const word = (name: string) => name.replace(/[.*#]/g, '_');

function routingKey({ route, headers }: OutgoingMessage): string {
  return route ? `${word(route.table.schema)}.${word(route.table.name)}.${route.operation}` : String(headers.kind);
}

export function amqpPlace(url: string, { kind, name }: Extract<Destination, { name: string }>): Place {
  /** Takes what no binding matches, which the broker would otherwise drop. */
  const unrouted = `${name}.unrouted`;
  const isExchange = kind === 'exchange';
  const check = (channel: Channel): Promise<unknown> =>
    isExchange ? channel.checkExchange(name) : channel.checkQueue(name);
  const find = <T>(look: (channel: Channel) => Promise<T>) =>
    AmqpConnection.briefly(url, (connection) => connection.find(look));
  return {
    exists: async () => (await find(check)) !== undefined,
    depth: async () => (await find((channel) => channel.checkQueue(isExchange ? unrouted : name)))?.messageCount,
    create: () =>
      AmqpConnection.briefly(url, async (connection) => {
        const channel = await connection.channel();
        await channel.assertQueue(
          isExchange ? unrouted : name,
          kind === 'stream' ? { arguments: { 'x-queue-type': 'stream' } } : QUORUM_QUEUE,
        );
        if (!isExchange) return;
        await channel.assertExchange(unrouted, 'fanout');
        await channel.bindQueue(unrouted, unrouted, '');
        await channel.assertExchange(name, 'topic', { alternateExchange: unrouted });
      }),
    async remove() {
      for (const exchange of isExchange ? [name, unrouted] : [])
        await find((channel) => channel.deleteExchange(exchange));
      await find((channel) => channel.deleteQueue(isExchange ? unrouted : name));
    },
    open: (_options, events) =>
      openAmqpOutlet(url, events, {
        label: `${kind} ${name}`,
        exchange: isExchange ? name : '',
        routingKey: isExchange ? routingKey : () => name,
        // Not made again unasked: whoever deleted it may have meant its consumers to stop, or not know what was lost.
        async prepare(connection) {
          if (!(await connection.find(check)))
            throw new QrelayError(`The ${kind} ${name} is gone.`, 'To make it again, run `qrelay setup`.');
        },
      }),
  };
}
