import type { Readable } from 'node:stream';
import { INSERT, TRUNCATE } from '../model/change.ts';
import type { Position } from '../model/position.ts';
import type { ShapeColumn, ShapeNote } from '../model/shape.ts';
import type { Subscription } from '../model/subscription.ts';
import { RecordReader, type Records } from '../wire/record-reader.ts';
import { RecordWriter } from '../wire/record-writer.ts';
import { encodeShape, type Transaction } from '../wire/records.ts';
import { SnapshotRows } from '../wire/snapshot-rows.ts';
import type { Selection } from './selection.ts';
import { Selector, type TableSink } from './selector.ts';

const BATCH_BYTES = 1024 * 1024;
const SLICE_BYTES = 64 * 1024;

/** Turns a source's rows into the very records that capture would send, so that a rule means the same for both. */
export class SnapshotRecords {
  /** Of the source, whether the filter lets them through or not. */
  rows = 0;
  private readonly writer = new RecordWriter();
  private readonly reader = new RecordReader();
  private readonly transaction: Transaction;
  private readonly take: TableSink;

  constructor(
    { name, key }: Subscription,
    private readonly selection: Selection,
    position: Position,
  ) {
    const open = (columns: ShapeColumn[], note?: ShapeNote): TableSink => {
      const shape = encodeShape({ subscription: name, columns, note });
      return (transaction, operation, bytes, start, end) => {
        if (this.writer.out.length === 0) this.writer.begin(transaction);
        this.writer.change(operation, shape, bytes, start, end);
      };
    };
    this.transaction = { position, commitTime: Date.now() * 1000, id: 0n, isSnapshot: true };
    this.take = new Selector(selection, open(selection.columns)).refusing(key, open);
  }

  truncate(): Records {
    this.take(this.transaction, TRUNCATE, Buffer.alloc(0), 0, 0);
    return this.flush();
  }

  /** The lines have a value for each of the selection's inputs. */
  async *read(lines: Readable): AsyncGenerator<Records> {
    const parser = new SnapshotRows(this.selection.inputs.length, (image, end) => {
      this.rows++;
      this.take(this.transaction, INSERT, image, 0, end);
    });
    for await (const chunk of lines as AsyncIterable<Buffer>) {
      for (let at = 0; at < chunk.length; at += SLICE_BYTES) {
        parser.push(chunk.subarray(at, at + SLICE_BYTES));
        if (this.writer.out.length >= BATCH_BYTES) yield this.flush();
      }
    }
    if (this.writer.out.length > 0) yield this.flush();
  }

  private flush(): Records {
    const bytes = Buffer.from(this.writer.out.view());
    this.writer.clear();
    return this.reader.readWhole(bytes);
  }
}
