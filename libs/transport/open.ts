import type { Config } from '../config/config.ts';
import type { Transport } from './transport.ts';

export async function openTransport({ broker }: Config): Promise<Transport> {
  // Loaded on demand, so that the embedded mode starts without the broker's client.
  if (broker) return new (await import('./rabbitmq.ts')).RabbitTransport(broker());
  return new (await import('./embedded.ts')).EmbeddedTransport();
}
