import { resolve } from 'node:path';
import type { Destination, PublicationSettings } from '../model/publication.ts';
import type { PublicationFile } from './schema.ts';

export interface PublicationConfig extends Pick<PublicationFile, 'source' | 'tables' | 'snapshot' | 'maxMessageKb'> {
  name: string;
  /** Its key in the control tables: the name of its queue, stream or exchange, if it has one. */
  queue: string;
  settings: PublicationSettings;
  kafka?: () => string;
}

const DESTINATION_KEYS = ['queue', 'stream', 'exchange', 'kafka', 'files', 'stdout'] as const;

function destinationOf(name: string, file: PublicationFile): Destination {
  if (file.stdout) return { kind: 'stdout' };
  if (file.files) return { kind: 'files', ...file.files, directory: resolve(file.files.directory) };
  if (file.kafka !== undefined) return { kind: 'kafka', topic: file.topic ?? `${name}.{schema}.{table}` };
  if (file.exchange) return { kind: 'exchange', name: file.exchange };
  return file.stream ? { kind: 'stream', name: file.stream } : { kind: 'queue', name: file.queue ?? `qrelay.${name}` };
}

/** Why a message cannot hold more than one row, if it cannot. */
function rowByRowReason({ format }: PublicationFile, { kind }: Destination): string | undefined {
  if (format === 'debezium') return "Debezium's envelope holds one row";
  return kind === 'kafka' || kind === 'exchange'
    ? `each message is routed by its row's table${kind === 'kafka' ? ' and key' : ''}`
    : undefined;
}

const hasHeartbeats = ({ format }: PublicationFile, { kind }: Destination) =>
  (format === 'xml' || format === 'json') && kind !== 'kafka';

export function buildPublication(name: string, file: PublicationFile): PublicationConfig {
  const {
    source,
    tables,
    snapshot,
    maxMessageKb,
    format,
    beforeValues,
    changedColumnsOnly,
    suppressDeletes,
    delimiters,
  } = file;
  const destination = destinationOf(name, file);
  const message = file.message ?? (rowByRowReason(file, destination) ? 'row' : 'transaction');
  const heartbeats =
    file.heartbeats ?? (format === 'xml' && (destination.kind === 'queue' || destination.kind === 'stream'));
  const settings = {
    format,
    message,
    beforeValues,
    changedColumnsOnly,
    suppressDeletes,
    heartbeats,
    delimiters,
    destination,
  };
  return {
    name,
    source,
    tables,
    snapshot,
    maxMessageKb,
    settings,
    queue: 'name' in destination ? destination.name : `qrelay.${name}`,
  };
}

/** Each is the key at fault, and what to do. */
export function publicationFaults(
  file: PublicationFile,
  { destination }: PublicationSettings,
  hasBroker: boolean,
): [string, string][] {
  const given = DESTINATION_KEYS.filter((key) => file[key] !== undefined && file[key] !== false);
  const rowByRow = rowByRowReason(file, destination);
  const { column, record, string, decimal } = file.delimiters;
  const checks: [failed: boolean, key: string, message: string][] = [
    [
      given.length > 1,
      given[1] ?? '',
      `a publication has one destination, and this one has ${given.join(' and ')}. Keep one.`,
    ],
    [
      'name' in destination && !hasBroker,
      destination.kind,
      `a ${destination.kind} needs a broker. Add \`broker:\`, or use files, kafka or stdout.`,
    ],
    [
      file.topic !== undefined && destination.kind !== 'kafka',
      'topic',
      'this names a Kafka topic. Add `kafka:`, or use `exchange:`.',
    ],
    [file.message === 'transaction' && rowByRow !== undefined, 'message', `${rowByRow}. Use row.`],
    [
      file.heartbeats === true && !hasHeartbeats(file, destination),
      'heartbeats',
      'only xml and json have them, and not on Kafka. Remove this.',
    ],
    [
      file.changedColumnsOnly && (file.format === 'csv' || file.format === 'debezium'),
      'changedColumnsOnly',
      `consumers of ${file.format} would take a column that is left out for NULL. Use xml or json.`,
    ],
    [new Set([column, ...record, string, decimal]).size < 3 + record.length, 'delimiters', 'they must all differ.'],
  ];
  return checks.filter(([failed]) => failed).map(([, key, message]) => [key, message]);
}
