import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import type { SchemaChange } from '../model/schema-change.ts';
import type { Signal } from '../model/subscription.ts';
import { readInt32, readPosition, readUint64 } from './byte-writer.ts';
import { UnreadableMessage } from './envelope.ts';
import {
  ALTER_RECORD,
  BEGIN_RECORD,
  decodeShape,
  type EncodedShape,
  RECORD_HEADER_BYTES,
  SHAPE_ID_BYTES,
  SHAPE_RECORD,
  SIGNAL_RECORD,
  type Transaction,
} from './records.ts';

/** One row change. Its images lie from `start` to `end` of the bytes that it was read from. */
export interface ChangeRecord {
  operation: Operation;
  transaction: Transaction;
  shape: EncodedShape;
  start: number;
  end: number;
  /** Rises within a transaction. */
  ordinal: number;
}

/** A schema change, which comes before the row change with that index. */
export interface AlterRecord {
  index: number;
  transaction: Transaction;
  change: SchemaChange;
}

export interface Records {
  bytes: Buffer;
  changes: ChangeRecord[];
  alters: AlterRecord[];
  signals: Signal[];
  /** Every shape that the changes use, and perhaps more. */
  shapes: Set<EncodedShape>;
  /** How many bytes were whole records. The rest belongs in front of the next segment. */
  consumed: number;
}

const malformed = (what: string) => new UnreadableMessage(`The message is malformed: ${what}.`);

/** Reads bodies in order. Equal shapes come back as one object. */
export class RecordReader {
  private readonly shapes = new Map<number, EncodedShape>();
  private readonly slots: EncodedShape[] = [];
  /** The shapes that earlier segments of this transaction declared. */
  private inUse?: Set<EncodedShape>;
  private transaction?: Transaction;
  private ordinal = 0;

  read(bytes: Buffer): Records {
    const changes: ChangeRecord[] = [];
    const alters: AlterRecord[] = [];
    const signals: Signal[] = [];
    const shapes = new Set(this.inUse);
    let at = 0;
    while (at + RECORD_HEADER_BYTES <= bytes.length) {
      const tag = bytes[at]!;
      const start = at + RECORD_HEADER_BYTES;
      const end = start + (readInt32(bytes, at + 1) >>> 0);
      if (end > bytes.length) break;
      if (tag === UPDATE || tag === INSERT || tag === DELETE || tag === TRUNCATE) {
        const shape = end - start >= 4 ? this.slots[readInt32(bytes, start)] : undefined;
        if (!shape || !this.transaction) throw malformed('a row has no table or no transaction');
        changes.push({
          operation: tag,
          transaction: this.transaction,
          shape,
          start: start + 4,
          end,
          ordinal: this.ordinal++,
        });
      } else if (tag === BEGIN_RECORD && end - start >= 32) {
        const position = readPosition(bytes, start);
        if (position !== this.transaction?.position) this.ordinal = 0;
        this.transaction = { position, commitTime: bytes.readDoubleBE(start + 16), id: readUint64(bytes, start + 24) };
        if (end - start > 32) {
          const { user, visited, isSnapshot } = parsed(() => JSON.parse(bytes.toString('utf8', start + 32, end)));
          Object.assign(this.transaction, { user, visited, isSnapshot });
        }
      } else if (tag === SHAPE_RECORD && end - start > 4 + SHAPE_ID_BYTES) {
        const shape = this.shape(bytes, start + 4, end);
        this.slots[readInt32(bytes, start)] = shape;
        shapes.add(shape);
      } else if (tag === SIGNAL_RECORD) {
        signals.push(parsed(() => JSON.parse(bytes.toString('utf8', start, end))));
      } else if (tag === ALTER_RECORD && this.transaction) {
        const change = parsed(() => JSON.parse(bytes.toString('utf8', start, end)));
        alters.push({ index: changes.length, transaction: this.transaction, change });
      } else {
        throw malformed(`unknown record ${tag}`);
      }
      at = end;
    }
    this.inUse = shapes;
    return { bytes, changes, alters, signals, shapes, consumed: at };
  }

  /** For bytes that must end where a record does. */
  readWhole(bytes: Buffer): Records {
    const records = this.read(bytes);
    this.inUse = undefined;
    this.slots.length = 0;
    if (records.consumed < bytes.length) throw malformed('it ends inside a record');
    return records;
  }

  private shape(bytes: Buffer, start: number, end: number): EncodedShape {
    const id = readInt32(bytes, start) * 65536 + bytes[start + 4]! * 256 + bytes[start + 5]!;
    let shape = this.shapes.get(id);
    if (!shape) {
      shape = parsed(() => decodeShape(bytes.subarray(start, end)));
      this.shapes.set(id, shape);
    }
    return shape;
  }
}

function parsed<T>(parse: () => T): T {
  try {
    return parse();
  } catch {
    throw malformed('a record is not the JSON it should be');
  }
}
