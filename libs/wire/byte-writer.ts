import type { Position } from '../model/position.ts';

/** Below this, a loop beats the call into Buffer.copy. */
const SHORT_COPY_BYTES = 48;

export function writePosition(bytes: Buffer, at: number, position: Position): void {
  bytes.writeBigUInt64BE(position >> 64n, at);
  bytes.writeBigUInt64BE(BigInt.asUintN(64, position), at + 8);
}

export function readPosition(bytes: Buffer, at: number): Position {
  const high = bytes.readBigUInt64BE(at);
  const low = bytes.readBigUInt64BE(at + 8);
  return high === 0n ? low : (high << 64n) | low;
}

/** A growing buffer, big-endian. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;

  constructor(private readonly capacity = 64 * 1024) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  /** Makes room for `count` more bytes without using it. */
  ensure(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const grown = Buffer.allocUnsafe(Math.max(this.bytes.length * 2, this.length + count + 1024));
    this.bytes.copy(grown, 0, 0, this.length);
    this.bytes = grown;
  }

  /** Returns where the skipped bytes start. */
  skip(count: number): number {
    this.ensure(count);
    this.length += count;
    return this.length - count;
  }

  byte(value: number): void {
    this.ensure(1);
    this.bytes[this.length++] = value;
  }

  int32(value: number): void {
    const at = this.skip(4);
    this.bytes.writeInt32BE(value, at);
  }

  text(value: string): void {
    this.ensure(Buffer.byteLength(value));
    this.length += this.bytes.write(value, this.length);
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    let at = this.skip(end - start);
    const bytes = this.bytes;
    if (end - start > SHORT_COPY_BYTES)
      bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), at);
    else for (let from = start; from < end; from++) bytes[at++] = source[from]!;
  }

  view(start = 0, end = this.length): Buffer {
    return this.bytes.subarray(start, end);
  }

  /** Removes the first `count` bytes. Memory taken for one huge value is given back. */
  drop(count = this.length): void {
    const rest = this.view(count);
    if (this.bytes.length > this.capacity * 256) this.bytes = Buffer.allocUnsafe(Math.max(this.capacity, rest.length));
    this.length = rest.copy(this.bytes);
  }
}
