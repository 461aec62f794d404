import type { Operation } from '../model/change.ts';
import type { Position } from '../model/position.ts';
import type { SchemaChange } from '../model/schema-change.ts';
import type { Signal } from '../model/subscription.ts';
import { type Envelope, encodeMessage } from './envelope.ts';
import { RecordWriter } from './record-writer.ts';
import type { EncodedShape, Transaction } from './records.ts';

export interface MessageOptions {
  installation: bigint;
  epoch: number;
  /** The position that the first message follows. */
  after: Position;
  /** Transactions per message, at most. */
  pack: number;
  maxBodyBytes: number;
}

/** A pack is sent at this size, because a larger one would save the broker nothing. */
const PACK_BYTES = 1024 * 1024;

/** Turns transactions into one chain of messages: small ones packed together, large ones cut into segments. */
export class MessageWriter {
  /** Copied into each envelope. */
  behind = false;
  private readonly records = new RecordWriter();
  /** The position of the last whole transaction that has been sent. */
  previous: Position;
  private packed = { bytes: 0, transactions: 0, rows: 0 };
  private lastPacked?: Transaction;
  private open?: Transaction;
  private openRows = 0;
  private segment = 0;

  constructor(
    private readonly options: MessageOptions,
    private readonly emit: (envelope: Envelope, message: Buffer) => void,
  ) {
    this.previous = options.after;
  }

  /** Whole transactions are waiting for `flush`. */
  get hasPending(): boolean {
    return this.packed.transactions > 0;
  }

  change(transaction: Transaction, operation: Operation, shape: EncodedShape, row: Buffer, start: number, end: number) {
    // Within a transaction, a new object says that the rows from here on came by another way.
    if (this.open !== transaction) this.begin(transaction);
    this.records.change(operation, shape, row, start, end);
    this.openRows++;
    if (this.records.out.length > this.options.maxBodyBytes) this.cut(transaction);
  }

  /** Its transaction is cut into segments here whatever its size, since such a one is applied alone. */
  alter(transaction: Transaction, change: SchemaChange): void {
    if (!this.open) this.begin(transaction);
    this.records.alter(change);
    this.cut(transaction);
    if (this.segment === 0) this.cut(transaction, this.records.out.length - 1);
  }

  /** Returns false, and does nothing, if the transaction changed none of this queue's tables. */
  commit(): boolean {
    const { open, packed } = this;
    if (!open) return false;
    this.open = undefined;
    this.lastPacked = open;
    packed.bytes = this.records.out.length;
    packed.transactions++;
    packed.rows += this.openRows;
    this.openRows = 0;
    if (this.segment > 0 || packed.transactions >= this.options.pack || packed.bytes >= PACK_BYTES) this.flush();
    return true;
  }

  /** Sends a transaction with no rows, which moves the target's checkpoint and may carry a signal. */
  marker(transaction: Transaction, signal?: Signal): void {
    this.flush();
    this.begin(transaction);
    if (signal) this.records.signal(signal);
    this.open = undefined;
    this.send(transaction, this.records.out.view(), { transactions: 1, rows: 0, signal: signal !== undefined });
    this.records.clear();
  }

  flush(): void {
    const { packed, records } = this;
    if (!this.lastPacked) return;
    this.send(this.lastPacked, records.out.view(0, packed.bytes), packed);
    this.lastPacked = undefined;
    this.packed = { bytes: 0, transactions: 0, rows: 0 };
    this.segment = 0;
    if (this.open) records.dropKeepingShapes(packed.bytes);
    else records.clear();
  }

  private begin(transaction: Transaction): void {
    this.open = transaction;
    this.records.begin(transaction);
  }

  private cut(open: Transaction, size = this.options.maxBodyBytes): void {
    this.flush();
    const { out } = this.records;
    let sent = 0;
    for (; out.length - sent > size; sent += size) {
      this.send(open, out.view(sent, sent + size), { transactions: 0, rows: this.openRows, more: true });
      this.openRows = 0;
      this.segment++;
    }
    out.drop(sent);
  }

  private send(
    { position, commitTime }: Transaction,
    body: Buffer,
    { transactions, rows, more = false, signal = false }: Contents,
  ): void {
    const { installation, epoch } = this.options;
    const { previous, segment, behind } = this;
    const envelope = {
      installation,
      epoch,
      previous,
      position,
      segment,
      more,
      behind,
      signal,
      transactions,
      rows,
      commitTime,
      sentTime: Date.now() * 1000,
    };
    if (!more) this.previous = position;
    this.emit(envelope, encodeMessage(envelope, body));
  }
}

interface Contents {
  transactions: number;
  rows: number;
  more?: boolean;
  signal?: boolean;
}
