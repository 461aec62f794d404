import type { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { TLSSocket } from 'node:tls';

const FULL_READ_BYTES = 64 * 1024;
const GATHER_MS = 10;

/**
 * The server sends a packet for every row, and a reader that wakes for each slows both sides down severalfold.
 * While there is a backlog, this stops reading after a short read, so that packets gather.
 */
export class ReadPacer {
  /** A paused stream fills its own buffer with short reads, which say nothing about what the socket holds now. */
  private staleBytes = 0;

  constructor(private readonly socket: Readable) {}

  /** Returns what to wait for before reading on, if anything. */
  afterRead(bytes: number, behind: boolean): Promise<void> | undefined {
    // TLS hands over even a full read row by row, so there every read would look short.
    if (this.socket instanceof TLSSocket) return undefined;
    const stale = this.staleBytes > 0;
    this.staleBytes -= bytes;
    if (stale || !behind || bytes >= FULL_READ_BYTES) return undefined;
    return setTimeout(GATHER_MS).then(() => {
      this.staleBytes = this.socket.readableLength;
    });
  }
}
