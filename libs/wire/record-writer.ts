import type { Operation } from '../model/change.ts';
import type { SchemaChange } from '../model/schema-change.ts';
import type { Signal } from '../model/subscription.ts';
import { ByteWriter, writeInt32, writePosition, writeUint64 } from './byte-writer.ts';
import {
  ALTER_RECORD,
  BEGIN_RECORD,
  type EncodedShape,
  RECORD_HEADER_BYTES,
  SHAPE_RECORD,
  SIGNAL_RECORD,
  type Transaction,
} from './records.ts';

/** Writes records so that a reader needs nothing from before the last `clear`. */
export class RecordWriter {
  readonly out = new ByteWriter();
  private readonly slots = new Map<EncodedShape, number>();

  begin({ position, commitTime, id, user, visited, isSnapshot }: Transaction): void {
    const tail = user || visited || isSnapshot ? Buffer.from(JSON.stringify({ user, visited, isSnapshot })) : undefined;
    this.header(BEGIN_RECORD, 32 + (tail?.length ?? 0));
    const at = this.out.skip(32);
    writePosition(this.out.bytes, at, position);
    this.out.bytes.writeDoubleBE(commitTime, at + 16);
    writeUint64(this.out.bytes, at + 24, id);
    if (tail) this.out.copy(tail);
  }

  /** `bytes` from `start` to `end` are the row's images, which are copied as they are. */
  change(operation: Operation, shape: EncodedShape, bytes: Buffer, start: number, end: number): void {
    const slot = this.slots.get(shape) ?? this.declare(shape);
    this.header(operation, 4 + end - start);
    this.out.int32(slot);
    this.out.copy(bytes, start, end);
  }

  signal(signal: Signal): void {
    this.json(SIGNAL_RECORD, signal);
  }

  alter(change: SchemaChange): void {
    this.json(ALTER_RECORD, change);
  }

  clear(): void {
    this.out.drop();
    this.slots.clear();
  }

  /** Removes the first `count` bytes. The records after them may use shapes declared there, so those are repeated. */
  dropKeepingShapes(count: number): void {
    const rest = Buffer.from(this.out.view(count));
    this.out.drop();
    for (const [shape, slot] of this.slots) this.declare(shape, slot);
    this.out.copy(rest);
  }

  private declare(shape: EncodedShape, slot = this.slots.size): number {
    this.slots.set(shape, slot);
    this.header(SHAPE_RECORD, 4 + shape.encoded.length);
    this.out.int32(slot);
    this.out.copy(shape.encoded);
    return slot;
  }

  private json(tag: number, value: unknown): void {
    const json = Buffer.from(JSON.stringify(value));
    this.header(tag, json.length);
    this.out.copy(json);
  }

  private header(tag: number, length: number): void {
    const at = this.out.skip(RECORD_HEADER_BYTES);
    this.out.bytes[at] = tag;
    writeInt32(this.out.bytes, at + 1, length);
  }
}
