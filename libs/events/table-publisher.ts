import { DELETE, INSERT, OPERATION_NAMES, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import type { PublicationSettings } from '../model/publication.ts';
import type { Shape } from '../model/shape.ts';
import { ByteWriter } from '../wire/byte-writer.ts';
import type { Transaction } from '../wire/records.ts';
import { debeziumWriterOf } from './debezium-values.ts';
import type { Body, Format, Notice, TableFormat } from './format.ts';
import { JsonObjectWriter, jsonWriterOf } from './json-values.ts';
import type { Layout } from './layout.ts';
import type { Contents, MessageCutter } from './message-cutter.ts';
import { RowEvent } from './row-event.ts';

const scratch = new ByteWriter();

/** Publishes the changes that come in one layout of one table. */
export class TablePublisher {
  readonly writer: TableFormat;
  private readonly event: RowEvent;
  private readonly key?: JsonObjectWriter;
  private readonly splitsKeyChanges: boolean;
  private readonly describe?: () => Contents;
  private transaction!: Transaction;

  constructor(
    readonly layout: Layout,
    private readonly shape: Pick<Shape, 'columns' | 'partition'>,
    hasKey: boolean,
    private readonly format: Format,
    private readonly cutter: MessageCutter,
    private readonly settings: PublicationSettings,
  ) {
    this.writer = format.table(layout);
    this.event = new RowEvent(layout, shape, settings);
    this.splitsKeyChanges = hasKey && format.isKeyed === true;
    if (settings.message === 'row') this.describe = () => this.contents();
    if (hasKey && settings.destination.kind === 'kafka') {
      this.key = new JsonObjectWriter(layout.columns, {
        keyOnly: true,
        writerOf: format.isKeyed ? debeziumWriterOf : jsonWriterOf,
      });
    }
  }

  change(transaction: Transaction, operation: Operation, bytes: Buffer, start: number, end: number): void {
    const { event } = this;
    this.transaction = transaction;
    event.isRead = this.cutter.isSnapshot;
    if (operation === TRUNCATE) this.notice(transaction, { kind: 'truncate', partition: this.shape.partition });
    else if (!event.read(operation, bytes, start, end)) return;
    else if (operation !== UPDATE || !event.keyChanged || !this.splitsKeyChanges) this.row();
    else {
      for (event.operation of this.settings.suppressDeletes ? ([INSERT] as const) : ([DELETE, INSERT] as const))
        this.row();
    }
  }

  notice(transaction: Transaction, notice: Notice): void {
    const { cutter, layout } = this;
    const form = this.writer.notice(notice, transaction);
    const contents = { kind: notice.kind, layout, operation: notice.kind };
    if (typeof form === 'string') cutter.addAlone(transaction, form, contents);
    else if (form && !cutter.add(transaction, layout, form, this.describe && (() => contents)))
      throw cutter.tooLarge(layout);
  }

  private readonly writeRow = (body: Body): void => this.writer.row(body, this.event, this.transaction);

  private row(): void {
    const { cutter, layout, writer, transaction } = this;
    if (cutter.add(transaction, layout, this.writeRow, this.describe)) return;
    let values: string[] = [];
    const writeApart = (body: Body, ordinal: number) => {
      values = writer.rowApart!(body, this.event, ordinal, cutter.roomBytes);
    };
    if (!writer.rowApart || !cutter.add(transaction, layout, writeApart, this.describe)) throw cutter.tooLarge(layout);
    for (const text of values) cutter.addAlone(transaction, text, { ...this.contents(), kind: 'lob' });
  }

  private contents(): Contents {
    const { operation, isRead, bytes, identity } = this.event;
    scratch.drop();
    this.key?.write(scratch, bytes, identity);
    return {
      kind: 'changes',
      layout: this.layout,
      operation: isRead ? 'read' : OPERATION_NAMES[operation].toLowerCase(),
      key: this.key && Buffer.from(scratch.view()),
      tombstone: this.key !== undefined && this.format.isKeyed && operation === DELETE,
    };
  }
}
