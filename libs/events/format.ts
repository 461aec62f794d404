import type { Announced, PublicationSettings } from '../model/publication.ts';
import type { Partition } from '../model/shape.ts';
import type { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import type { Layout } from './layout.ts';
import type { RowEvent } from './row-event.ts';

export interface FormatContext {
  publication: string;
  /** The source's name in the configuration. */
  database: string;
  queue: string;
  settings: PublicationSettings;
}

/** The items of one message, as they are being written. */
export interface Body {
  out: ByteWriter;
  items: number;
  /** Offsets that the format wants to come back to when it seals the message. */
  marks: number[];
}

/** Where a message stands in its transaction. */
export interface Part {
  transaction: Transaction;
  /** Counts from 1. */
  segment: number;
  /** No later message of the transaction holds items inline. */
  isLast: boolean;
  isSnapshot: boolean;
}

export interface Notice {
  kind: 'truncate' | 'snapshot-start' | 'snapshot-end';
  partition?: Partition;
}

/** Writes one table's items. `ordinal` counts a transaction's items from 1. */
export interface TableFormat {
  row(body: Body, event: RowEvent, transaction: Transaction): void;
  /** The message that the notice is by itself, or how to write it among the rows. Undefined if it has no form. */
  notice(notice: Notice, transaction: Transaction): string | ((body: Body) => void) | undefined;
  /** The messages that tell consumers of the layout, if the format needs any. `changed` is against `earlier`. */
  announce?(transaction: Transaction, earlier: Announced, changed: boolean): string[];
  /** Writes a row that is too large without its largest values, and returns the messages that carry those. */
  rowApart?(body: Body, event: RowEvent, ordinal: number, maxBytes: number): string[];
}

export interface Format {
  contentType: string;
  extension: string;
  /** What a message may need besides its items. */
  framingBytes: number;
  table(layout: Layout): TableFormat;
  /** Makes a whole message of the items. It must not keep their bytes. */
  seal(items: Buffer, marks: number[], part: Part): Buffer;
  heartbeat?(transaction: Transaction): string;
  /** A change of key is published as a delete and an insert, and a delete is followed by a tombstone. */
  isKeyed?: boolean;
}
