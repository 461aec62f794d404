import { createHash } from 'node:crypto';
import type { Position } from '../model/position.ts';
import type { Shape, ShapeColumn } from '../model/shape.ts';
import type { ValueKind } from '../model/table.ts';
import type { Micros } from '../model/time.ts';

// A body is a run of records: a tag byte, a 32-bit length, then that many bytes. Row records are tagged by operation.
export const RECORD_HEADER_BYTES = 5;
export const BEGIN_RECORD = 0x42;
export const SHAPE_RECORD = 0x53;
export const SIGNAL_RECORD = 0x47;
export const ALTER_RECORD = 0x41;
export const SHAPE_ID_BYTES = 6;

export interface Transaction {
  position: Position;
  commitTime: Micros;
  /** The source's own transaction id. */
  id: bigint;
  /** Its rows were read from the tables, and not from the log. */
  isSnapshot?: boolean;
  /** Who made it, where the log tells. */
  user?: string;
  /** The nodes that its changes came through on their way to the source. Absent for those made there. */
  visited?: string[];
  /** What the application has marked it with. These do not travel. */
  marks?: string[];
}

/** A shape beside its bytes, which are made once and copied into each message that needs them. */
export interface EncodedShape extends Shape {
  encoded: Buffer;
}

/** A kind travels as its index here, so the order is part of the format. */
const KINDS: ValueKind[] = [
  'other',
  'boolean',
  'integer',
  'decimal',
  'float',
  'text',
  'binary',
  'date',
  'time',
  'timestamp',
  'timestamptz',
  'uuid',
  'json',
  'xml',
  'enum',
];
const FIRST_FLAG = 0x41;

const extraOf = ({ note, cascades, partition }: Shape) =>
  note ? `!${JSON.stringify(note)}` : (JSON.stringify(cascades ?? partition) ?? '');

/** Every message repeats its shapes, so they are kept short: fields with a NUL between them. */
export function encodeShape(shape: Shape): EncodedShape {
  const columns = shape.columns.flatMap(({ name, type, kind, identity, size, scale, padded }) => [
    String.fromCharCode(FIRST_FLAG + 2 * KINDS.indexOf(kind) + Number(identity)) + name,
    type === kind ? '' : type,
    // Just what it takes to tell whether a target's column would change the values.
    (kind === 'float' ? size : padded ? 'p' : scale) ?? '',
  ]);
  const text = Buffer.from([shape.subscription, extraOf(shape), ...columns].join('\0'));
  const id = createHash('sha256').update(text).digest().subarray(0, SHAPE_ID_BYTES);
  return { ...shape, encoded: Buffer.concat([id, text]) };
}

export function decodeShape(encoded: Buffer): EncodedShape {
  const [subscription = '', extra, ...fields] = encoded.toString('utf8', SHAPE_ID_BYTES).split('\0');
  const columns = Array.from({ length: fields.length / 3 }, (_, i): ShapeColumn => {
    const [named = '', type, detail] = fields.slice(3 * i, 3 * i + 3);
    const flag = named.charCodeAt(0) - FIRST_FLAG;
    const kind = KINDS[flag >> 1] ?? 'other';
    const details = !detail
      ? {}
      : kind === 'text'
        ? { padded: true }
        : { [kind === 'float' ? 'size' : 'scale']: Number(detail) };
    return { name: named.slice(1), type: type || kind, kind, identity: (flag & 1) === 1, ...details };
  });
  return {
    subscription,
    columns,
    partition: extra?.startsWith('{') ? JSON.parse(extra) : undefined,
    ...(extra?.startsWith('[') && { cascades: JSON.parse(extra) }),
    ...(extra?.startsWith('!') && { note: JSON.parse(extra.slice(1)) }),
    encoded: Buffer.from(encoded),
  };
}
