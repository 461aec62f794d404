import { QrelayError } from '../model/errors.ts';
import { formatPosition, type Position } from '../model/position.ts';
import { isoMicros } from '../model/time.ts';
import type { OutgoingMessage } from '../transport/transport.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import type { Body, Format } from './format.ts';
import type { Layout } from './layout.ts';

export interface CutterOptions {
  installation: string;
  after: Position;
  maxBytes: number;
  itemPerMessage: boolean;
  send(message: OutgoingMessage, completes: Position | undefined, rows: number, transactions: number): void;
}

/** What a message holds, for its headers and for destinations that route. */
export interface Contents {
  kind: string;
  layout?: Layout;
  operation?: string;
  key?: Buffer;
  tombstone?: boolean;
}

interface Whole extends Contents {
  text: string;
  /** An announcement has an id of its own, and is no item. */
  id?: string;
}

/**
 * Cuts each transaction's items into messages. The cuts depend on nothing but the items, so a message that is sent
 * again has the same id and the same rows. A message is held until the next item shows that it is not the last.
 */
export class MessageCutter {
  isSnapshot = false;
  private readonly body: Body = { out: new ByteWriter(), items: 0, marks: [] };
  private contents: Contents = { kind: 'changes' };
  private readonly layouts = new Map<string, Layout>();
  /** Whole messages that follow the body. */
  private waiting: Whole[] = [];
  /** The body has items of a table whose layout has changed since, so nothing may join it or pass it. */
  private isOutdated = false;
  private transaction?: Transaction;
  private previous: Position;
  private sentItems = 0;
  private segment = 0;

  constructor(
    private readonly format: Format,
    private readonly options: CutterOptions,
  ) {
    this.previous = options.after;
  }

  /** The room that a message has for items. */
  get roomBytes(): number {
    return this.options.maxBytes - this.format.framingBytes;
  }

  /**
   * Adds the item that `write` puts into the body. Returns false, and adds nothing, if it does not
   * fit even a message of its own.
   */
  add(
    transaction: Transaction,
    layout: Layout,
    write: (body: Body, ordinal: number) => void,
    describe?: () => Contents,
  ): boolean {
    const { body } = this;
    const follows = body.items > 0 && !this.options.itemPerMessage && !this.isOutdated && this.waiting.length === 0;
    if (follows && this.tryWriting(write)) return this.accept(layout, describe);
    if (body.items > 0 || this.waiting.length > 0) this.sendHeld(false);
    this.transaction = transaction;
    return this.tryWriting(write) && this.accept(layout, describe);
  }

  /** Adds an item that is a whole message. */
  addAlone(transaction: Transaction, text: string, contents: Contents): void {
    if (Buffer.byteLength(text) > this.options.maxBytes) throw this.tooLarge(contents.layout!);
    this.transaction = transaction;
    this.waiting.push({ ...contents, text });
  }

  /** Says that a table's layout has changed. The items held stay, since the next may be left out and they be the last. */
  relayOut(layout: Layout): void {
    if ((this.layouts.get(layout.subscription) ?? layout).version !== layout.version) this.isOutdated = true;
  }

  /** Sends a message that is no item, ahead of the items held unless they are outdated. It may be sent any number of times. */
  announce(transaction: Transaction, text: string, layout: Layout, number: number): void {
    const id = `schema-${layout.version}-${number}`;
    const message = { kind: 'schema', layout, text, id };
    if (this.isOutdated) this.waiting.push(message);
    else this.sendWhole(transaction, message, false);
  }

  heartbeat(transaction: Transaction, text: string): void {
    this.send(transaction, Buffer.from(text), { kind: 'heartbeat' }, { items: 0, last: true, versions: '' });
  }

  /** Returns whether the transaction had any items. */
  commit(): boolean {
    const any = this.body.items > 0 || this.waiting.length > 0;
    if (any) this.sendHeld(true);
    this.segment = 0;
    return any;
  }

  tooLarge({ subscription }: Layout): QrelayError {
    return new QrelayError(
      `A row of ${subscription} does not fit a message of ${this.options.maxBytes / 1024} KB.`,
      'Raise maxMessageKb, or leave its large columns out, and run `qrelay setup`.',
    );
  }

  private tryWriting(write: (body: Body, ordinal: number) => void): boolean {
    const { body } = this;
    const [length, marks] = [body.out.length, body.marks.length];
    write(body, this.sentItems + body.items + 1);
    if (body.out.length <= this.roomBytes) return true;
    body.out.length = length;
    body.marks.length = marks;
    return false;
  }

  private accept(layout: Layout, describe?: () => Contents): true {
    this.body.items++;
    this.layouts.set(layout.subscription, layout);
    if (describe) this.contents = describe();
    return true;
  }

  private sendHeld(isLast: boolean): void {
    const { body, waiting, isSnapshot } = this;
    const transaction = this.transaction!;
    if (body.items > 0) {
      const message = this.format.seal(body.out.view(), body.marks, {
        transaction,
        segment: ++this.segment,
        isLast,
        isSnapshot,
      });
      const versions = [...this.layouts.values()].map(({ version }) => version).join(',');
      const contents = { ...this.contents, kind: isSnapshot ? 'snapshot' : 'changes' };
      this.send(transaction, message, contents, { items: body.items, last: isLast && waiting.length === 0, versions });
    }
    for (const message of waiting) this.sendWhole(transaction, message, isLast && message === waiting.at(-1));
    body.out.drop();
    body.items = body.marks.length = 0;
    this.layouts.clear();
    this.waiting = [];
    this.isOutdated = false;
  }

  private sendWhole(transaction: Transaction, message: Whole, last: boolean): void {
    const { text, layout, id } = message;
    this.send(transaction, Buffer.from(text), message, { items: id ? 0 : 1, last, versions: layout!.version, id });
  }

  private send(
    { position, commitTime }: Transaction,
    body: Buffer,
    { kind, layout, operation, key, tombstone }: Contents,
    { items, last, versions, id }: { items: number; last: boolean; versions: string; id?: string },
  ): void {
    const ordinal = this.sentItems + 1;
    const at = formatPosition(position);
    const headers = {
      kind,
      position: at,
      previous: formatPosition(this.previous),
      ordinal,
      items,
      last,
      schemaVersion: versions,
      commitTime: isoMicros(commitTime),
    };
    const route = layout && { table: layout.table, operation: operation ?? kind, key, tombstone };
    const message = {
      body,
      contentType: this.format.contentType,
      id: `${this.options.installation}-${at}-${id ?? ordinal}`,
      headers,
      route,
    };
    this.sentItems = last ? 0 : this.sentItems + items;
    if (last) this.previous = position;
    this.options.send(message, last ? position : undefined, items, Number(last));
  }
}
