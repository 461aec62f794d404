import { messageOf, QrelayError } from '../model/errors.ts';
import type { TableName } from '../model/table.ts';
import { deferred } from '../runtime/deferred.ts';
import { loadOptionalPackage } from '../runtime/optional-package.ts';
import type { OutgoingMessage, Outlet, OutletEvents } from '../transport/transport.ts';
import { BatchingOutlet } from './batching.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const POLL_MS = 5;

/** The part of the client that is used. Its own typings are not at hand unless it is installed. */
interface Producer {
  connect(options: { timeout: number }, done: (error: Error | null) => void): void;
  produce(
    topic: string,
    partition: null,
    value: Buffer | null,
    key: Buffer | null,
    time: number,
    opaque: undefined,
    headers: object[],
  ): void;
  poll(): void;
  disconnect(timeoutMs: number, done: () => void): void;
  on(event: 'delivery-report' | 'event.error', listener: (error: Error | null) => void): void;
}

export const loadKafkaClient = () =>
  loadOptionalPackage<{ Producer: new (settings: object, topicSettings: object) => Producer }>('node-rdkafka', 'Kafka');

/** The URL's query holds any of librdkafka's settings, except those that delivery depends on. */
function settingsOf(url: string): object {
  const { protocol, host, username, password, searchParams } = new URL(url);
  const login = {
    'sasl.mechanisms': 'PLAIN',
    'sasl.username': decodeURIComponent(username),
    'sasl.password': decodeURIComponent(password),
  };
  return {
    'client.id': 'qrelay',
    'bootstrap.servers': host,
    'security.protocol': `${username ? 'sasl_' : ''}${protocol === 'kafkas:' ? 'ssl' : 'plaintext'}`,
    ...(username ? login : {}),
    ...Object.fromEntries(searchParams),
    'enable.idempotence': true,
    'enable.gapless.guarantee': true,
    dr_cb: true,
  };
}

function topicOf(template: string, { schema, name }: TableName): string {
  return template.replace(/\{schema\}|\{table\}/g, (field) =>
    (field === '{table}' ? name : schema).replace(/[^\w.-]/g, '_'),
  );
}

export async function openKafka(url: string, topic: string, maxBytes: number, events: OutletEvents): Promise<Outlet> {
  // Java's partitioner, so that a key lands where other producers put it.
  const topicSettings = { acks: -1, partitioner: 'murmur2', 'message.timeout.ms': 30_000 };
  const producer = new (loadKafkaClient().Producer)(
    { 'message.max.bytes': maxBytes + 65_536, ...settingsOf(url) },
    topicSettings,
  );
  const failure = (error: unknown) => new QrelayError(`Kafka at ${new URL(url).host} failed: ${messageOf(error)}.`);
  // The client retries by itself, and what it gives up on comes as a delivery report.
  producer.on('event.error', () => {});
  await new Promise<void>((resolve, reject) =>
    producer.connect({ timeout: CONNECT_TIMEOUT_MS }, (error) => (error ? reject(failure(error)) : resolve())),
  );

  let unreported = 0;
  let batch = deferred();
  let polling: NodeJS.Timeout | undefined;
  producer.on('delivery-report', (error) => {
    if (error) batch.reject(failure(error));
    else if (--unreported === 0) batch.resolve();
  });
  const deliver = async (messages: OutgoingMessage[]) => {
    batch = deferred();
    for (const { body, route, id, contentType, headers } of messages) {
      const fields = Object.entries({ id, contentType, ...headers }).map(([name, value]) => ({
        [name]: String(value),
      }));
      for (const value of route!.tombstone ? [body, null] : [body]) {
        producer.produce(topicOf(topic, route!.table), null, value, route!.key ?? null, Date.now(), undefined, fields);
        unreported++;
      }
    }
    polling = setInterval(() => producer.poll(), POLL_MS);
    await batch.promise.finally(() => clearInterval(polling));
  };
  return new BatchingOutlet(deliver, events, () => {
    clearInterval(polling);
    return new Promise((resolve) => producer.disconnect(0, resolve));
  });
}
