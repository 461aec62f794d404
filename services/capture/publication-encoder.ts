import type { SourceSubscription } from '../../libs/control/send-queues.ts';
import type { Relation } from '../../libs/engines/source.ts';
import type { Format, Notice } from '../../libs/events/format.ts';
import { announcedAs, layoutOf } from '../../libs/events/layout.ts';
import { MessageCutter } from '../../libs/events/message-cutter.ts';
import { TablePublisher } from '../../libs/events/table-publisher.ts';
import type { Position } from '../../libs/model/position.ts';
import type { Announced, PublicationSettings } from '../../libs/model/publication.ts';
import type { TableSink } from '../../libs/reshape/selector.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Encoder, EncoderOptions } from './encoder.ts';

export interface LayoutChange {
  position: Position;
  subscription: string;
  layout: Announced;
}

/** The formats that consumers read without any of our code. */
export class PublicationEncoder implements Encoder {
  readonly hasPending = false;
  behind = false;
  /** To be stored once they are confirmed. Until then, a restart announces them again. */
  readonly layoutChanges: LayoutChange[] = [];
  private readonly cutter: MessageCutter;
  private readonly announced = new Map<string, { version: string; columns: Announced }>();

  constructor(
    { queue, installation, after, send }: EncoderOptions,
    private readonly settings: PublicationSettings,
    private readonly format: Format,
    private readonly fail: (error: unknown) => void,
  ) {
    const itemPerMessage = settings.message === 'row';
    this.cutter = new MessageCutter(format, {
      installation,
      after,
      send,
      itemPerMessage,
      maxBytes: queue.maxMessageKb * 1024,
    });
  }

  table(subscription: SourceSubscription, relation: Relation): TableSink {
    const publisher = this.publisherOf(subscription, relation);
    return (transaction, operation, bytes, start, end) => {
      // A row that cannot be published holds this publication, and no other queue.
      try {
        this.announce(publisher, subscription, transaction);
        publisher.change(transaction, operation, bytes, start, end);
      } catch (error) {
        this.fail(error);
      }
    };
  }

  notice(subscription: SourceSubscription, relation: Relation, transaction: Transaction, notice: Notice): void {
    const publisher = this.publisherOf(subscription, relation);
    this.cutter.isSnapshot = true;
    this.announce(publisher, subscription, transaction);
    publisher.notice(transaction, notice);
  }

  commit(): boolean {
    const any = this.cutter.commit();
    this.cutter.isSnapshot = false;
    return any;
  }

  marker(): void {}

  heartbeat(transaction: Transaction): void {
    const text = this.settings.heartbeats && this.format.heartbeat?.(transaction);
    if (text) this.cutter.heartbeat(transaction, text);
  }

  flush(): void {}

  private publisherOf({ name, source, published, layout }: SourceSubscription, relation: Relation): TablePublisher {
    // A key column that has been renamed is still marked in the log.
    const isLogged = published!.key.every((key) => relation.columns.some((column) => column.name === key));
    const key = isLogged
      ? published!.key
      : relation.columns.filter(({ identity }) => identity).map((column) => column.name);
    const order = this.announced.get(name)?.columns ?? layout;
    return new TablePublisher(
      layoutOf(name, source, relation.columns, { ...published!, key }, order),
      relation,
      key.length > 0,
      this.format,
      this.cutter,
      this.settings,
    );
  }

  private announce(
    { layout, writer }: TablePublisher,
    subscription: SourceSubscription,
    transaction: Transaction,
  ): void {
    const known = this.announced.get(subscription.name);
    if (known?.version === layout.version) return;
    const earlier = known?.columns ?? subscription.layout;
    const columns = announcedAs(layout.columns);
    const changed = JSON.stringify(columns) !== JSON.stringify(earlier);
    this.announced.set(subscription.name, { version: layout.version, columns });
    if (changed)
      this.layoutChanges.push({ position: transaction.position, subscription: subscription.name, layout: columns });
    this.cutter.relayOut(layout);
    for (const [i, text] of (writer.announce?.(transaction, earlier, changed) ?? []).entries())
      this.cutter.announce(transaction, text, layout, i);
  }
}
