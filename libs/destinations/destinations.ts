import { existsSync, mkdirSync } from 'node:fs';
import type { Config } from '../config/config.ts';
import { QrelayError } from '../model/errors.ts';
import type { Destination } from '../model/publication.ts';
import type { Outlet, OutletEvents } from '../transport/transport.ts';
import { FileOutlet } from './files.ts';
import { loadKafkaClient, openKafka } from './kafka.ts';
import { openStdout } from './stdout.ts';

/** A place that a publication's messages go to. */
export interface Place {
  exists(): Promise<boolean>;
  create(): Promise<void>;
  /** Absent where the messages are the consumers' to remove. */
  remove?(): Promise<void>;
  /** Messages that no consumer has taken, where that can be told. */
  depth?(): Promise<number | undefined>;
  open(options: OpenOptions, events: OutletEvents): Promise<Outlet>;
}

export interface OpenOptions {
  installation: string;
  epoch(): number;
  extension: string;
  maxBytes: number;
}

const ALWAYS_THERE = { exists: async () => true, create: async () => {} };

export async function placeOf(
  config: Pick<Config, 'broker' | 'publications'>,
  publication: string,
  destination: Destination,
): Promise<Place> {
  switch (destination.kind) {
    case 'stdout':
      return { ...ALWAYS_THERE, open: async (_options, events) => openStdout(events) };
    case 'files':
      return {
        exists: async () => existsSync(destination.directory),
        create: async () => void mkdirSync(destination.directory, { recursive: true }),
        open: async (options, events) => new FileOutlet(destination, { ...options, publication }, events),
      };
    case 'kafka':
      return {
        ...ALWAYS_THERE,
        exists: async () => loadKafkaClient() !== undefined,
        open({ maxBytes }, events) {
          const url = config.publications.find(({ name }) => name === publication)?.kafka?.();
          if (!url) throw new QrelayError(`The configuration has no Kafka address for ${publication}.`);
          return openKafka(url, destination.topic, maxBytes, events);
        },
      };
    default:
      if (!config.broker) throw new QrelayError(`${publication} goes to a broker, and the configuration has none.`);
      return (await import('./amqp.ts')).amqpPlace(config.broker(), destination);
  }
}
