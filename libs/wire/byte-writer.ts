import type { Position } from '../model/position.ts';

/** Below this, a loop beats the call into Buffer.copy. */
const SHORT_COPY_BYTES = 256;
const SHORT_TEXT = 40;

/** Buffer's own 64-bit methods take several BigInt steps each, where a DataView takes one. */
const scratch = new DataView(new ArrayBuffer(8));
const scratchBytes = new Uint8Array(scratch.buffer);

export function writeUint64(bytes: Buffer, at: number, value: bigint): void {
  scratch.setBigUint64(0, value);
  for (let i = 0; i < 8; i++) bytes[at + i] = scratchBytes[i]!;
}

export function readUint64(bytes: Buffer, at: number): bigint {
  for (let i = 0; i < 8; i++) scratchBytes[i] = bytes[at + i]!;
  return scratch.getBigUint64(0);
}

/** Unchecked, for loops that know their bounds. */
export function readInt32(bytes: Buffer, at: number): number {
  return (bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!;
}

export function writeInt32(bytes: Buffer, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

export function writePosition(bytes: Buffer, at: number, position: Position): void {
  writeUint64(bytes, at, position > 0xffff_ffff_ffff_ffffn ? position >> 64n : 0n);
  writeUint64(bytes, at + 8, position);
}

export function readPosition(bytes: Buffer, at: number): Position {
  const low = readUint64(bytes, at + 8);
  return readInt32(bytes, at) === 0 && readInt32(bytes, at + 4) === 0 ? low : (readUint64(bytes, at) << 64n) | low;
}

/** Reads a buffer four bytes at a time. The view is kept, since the same buffer is asked for many times running. */
export class WordView {
  private bytes?: Uint8Array;
  private view: DataView = scratch;

  of(bytes: Uint8Array): DataView {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    }
    return this.view;
  }
}

/** A growing buffer, big-endian. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;
  private readonly ownWords = new WordView();
  private readonly sourceWords = new WordView();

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
    writeInt32(this.bytes, at, value);
  }

  text(value: string): void {
    this.ensure(Buffer.byteLength(value));
    this.length += this.bytes.write(value, this.length);
  }

  /** With its length in front. Returns where that is. */
  prefixedText(value: string): number {
    const at = this.skip(4);
    const { length } = value;
    let written = 0;
    if (length <= SHORT_TEXT) {
      this.ensure(length);
      const { bytes } = this;
      for (let code = 0; written < length && code < 0x80; written += Number(code < 0x80)) {
        code = value.charCodeAt(written);
        bytes[at + 4 + written] = code;
      }
    }
    if (written === length) this.length += length;
    else this.text(value);
    writeInt32(this.bytes, at, this.length - at - 4);
    return at;
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    let at = this.skip(end - start);
    const isWhole = end - start === source.length;
    if (isWhole || end - start > SHORT_COPY_BYTES) {
      this.bytes.set(isWhole ? source : new Uint8Array(source.buffer, source.byteOffset + start, end - start), at);
      return;
    }
    const reading = this.sourceWords.of(source);
    const writing = this.words;
    let from = start;
    for (; from + 4 <= end; from += 4, at += 4) writing.setInt32(at, reading.getInt32(from, true), true);
    while (from < end) writing.setUint8(at++, reading.getUint8(from++));
  }

  get words(): DataView {
    return this.ownWords.of(this.bytes);
  }

  view(start = 0, end = this.length): Buffer {
    return this.bytes.subarray(start, end);
  }

  /** Removes the first `count` bytes. Memory taken for one huge value is given back. */
  drop(count = this.length): void {
    if (count === this.length && this.bytes.length <= this.capacity * 256) {
      this.length = 0;
      return;
    }
    const rest = this.view(count);
    if (this.bytes.length > this.capacity * 256) this.bytes = Buffer.allocUnsafe(Math.max(this.capacity, rest.length));
    this.length = rest.copy(this.bytes);
  }
}
