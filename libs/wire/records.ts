import { createHash } from 'node:crypto';
import type { Position } from '../model/position.ts';
import type { Partition, Shape } from '../model/shape.ts';
import type { ValueKind } from '../model/table.ts';
import type { Micros } from '../model/time.ts';

// A body is a run of records: a tag byte, a 32-bit length, then that many bytes. Row records are tagged by operation.
export const RECORD_HEADER_BYTES = 5;
export const BEGIN_RECORD = 0x42;
export const SHAPE_RECORD = 0x53;
export const SIGNAL_RECORD = 0x47;
export const SHAPE_ID_BYTES = 6;

export interface Transaction {
  position: Position;
  commitTime: Micros;
  /** The source's own transaction id. */
  id: bigint;
}

/** A shape beside its bytes, which are made once and copied into each message that needs them. */
export interface EncodedShape extends Shape {
  encoded: Buffer;
}

type ColumnTuple = [name: string, type: string, kind: ValueKind, identity: 0 | 1];

export function encodeShape(shape: Shape): EncodedShape {
  const columns = shape.columns.map((c): ColumnTuple => [c.name, c.type, c.kind, c.identity ? 1 : 0]);
  const json = Buffer.from(
    JSON.stringify([shape.subscription, columns, ...(shape.partition ? [shape.partition] : [])]),
  );
  const id = createHash('sha256').update(json).digest().subarray(0, SHAPE_ID_BYTES);
  return { ...shape, encoded: Buffer.concat([id, json]) };
}

export function decodeShape(encoded: Buffer): EncodedShape {
  const [subscription, tuples, partition]: [string, ColumnTuple[], Partition?] = JSON.parse(
    encoded.toString('utf8', SHAPE_ID_BYTES),
  );
  const columns = tuples.map(([name, type, kind, identity]) => ({ name, type, kind, identity: identity === 1 }));
  return { subscription, columns, partition, encoded: Buffer.from(encoded) };
}
