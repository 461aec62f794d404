const FULL_READ_BYTES = 64 * 1024;
const READ_INTERVAL_MS = 1;

const neverWoken = new Int32Array(new SharedArrayBuffer(4));

/**
 * The server sends a packet for every row, and a reader that wakes for each slows both sides down severalfold.
 * After a short read, this lets packets gather. It sleeps the thread, because a paused stream goes on reading its
 * socket, and only once other ready work has had its turn.
 */
export class ReadPacer {
  private lastReadAt = 0;
  private scheduled = false;

  afterRead(bytes: number): void {
    if (bytes >= FULL_READ_BYTES || this.scheduled) return;
    this.lastReadAt = performance.now();
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      const left = this.lastReadAt + READ_INTERVAL_MS - performance.now();
      if (left > 0) Atomics.wait(neverWoken, 0, 0, left);
    });
  }
}
