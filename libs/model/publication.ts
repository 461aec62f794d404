/** Each format's letter in the control tables. */
export const FORMAT_CODES = { xml: 'X', csv: 'D', json: 'J', debezium: 'B' } as const;
export type FormatName = keyof typeof FORMAT_CODES;

export interface Delimiters {
  column: string;
  record: string;
  string: string;
  decimal: string;
}

/** Kafka's address is left out, since it may hold a password and this is stored. */
export type Destination =
  | { kind: 'queue' | 'stream' | 'exchange'; name: string }
  | { kind: 'kafka'; topic: string }
  | { kind: 'files'; directory: string; rollSeconds: number; rollMb: number }
  | { kind: 'stdout' };

export interface PublicationSettings {
  format: FormatName;
  message: 'transaction' | 'row';
  beforeValues: boolean;
  changedColumnsOnly: boolean;
  suppressDeletes: boolean;
  heartbeats: boolean;
  delimiters: Delimiters;
  destination: Destination;
}

/** What a publication takes of one table. */
export interface PublishedTable {
  /** Empty for a table with no key, all of whose columns then identify a row. */
  key: string[];
  /** Null for all, those added later included. */
  columns: string[] | null;
  /** Generated columns, which only some servers log. */
  computed: string[];
}

/** A layout as consumers were last told it: each column's name and type. */
export type Announced = [name: string, type: string][];

export function describeDestination(destination: Destination): string {
  if (destination.kind === 'stdout') return 'standard output';
  if (destination.kind === 'files') return `files in ${destination.directory}`;
  return destination.kind === 'kafka' ? `Kafka topic ${destination.topic}` : `${destination.kind} ${destination.name}`;
}
