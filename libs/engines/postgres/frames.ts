import { readInt32 } from '../../wire/byte-writer.ts';

const FRAME_HEADER_BYTES = 5;

/** Cuts a socket's bytes into protocol messages, making no object for each. */
export class FrameReader {
  /** The current frame's contents lie from `start` to `end` of `bytes`. */
  bytes: Buffer = Buffer.alloc(0);
  type = 0;
  start = 0;
  end = 0;
  private readonly waiting: Buffer[] = [];
  private waitingBytes = 0;

  push(chunk: Buffer): void {
    this.waiting.push(chunk);
    this.waitingBytes += chunk.length;
  }

  /** Moves to the next frame, if all of it has arrived. */
  next(): boolean {
    for (;;) {
      const { bytes, end: at } = this;
      const left = bytes.length - at;
      const needed = left < FRAME_HEADER_BYTES ? FRAME_HEADER_BYTES : 1 + readInt32(bytes, at + 1);
      if (left >= needed) {
        this.type = bytes[at]!;
        this.start = at + FRAME_HEADER_BYTES;
        this.end = at + needed;
        return true;
      }
      // Only a frame that spans reads is copied, and only once it is whole.
      if (left + this.waitingBytes < needed) return false;
      const parts = this.take(left === 0 ? this.waiting[0]!.length : needed - left);
      this.bytes = left === 0 ? parts[0]! : Buffer.concat([bytes.subarray(at), ...parts]);
      this.end = 0;
    }
  }

  private take(count: number): Buffer[] {
    let length = 0;
    let chunks = 0;
    while (length < count) length += this.waiting[chunks++]!.length;
    const parts = this.waiting.splice(0, chunks);
    if (length > count) {
      const last = parts.pop()!;
      parts.push(last.subarray(0, count - length));
      this.waiting.unshift(last.subarray(count - length));
    }
    this.waitingBytes -= count;
    return parts;
  }
}

export function readCString(bytes: Buffer, at: number): [text: string, next: number] {
  const end = bytes.indexOf(0, at);
  return [bytes.toString('utf8', at, end), end + 1];
}

const MICROS_FROM_1970_TO_2000 = 946_684_800_000_000;

export function readTime(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4) + MICROS_FROM_1970_TO_2000;
}
