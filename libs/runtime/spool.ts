import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MEMORY_BYTES = 32 * 1024 * 1024;
const SPARES = 2;
const FILE_BYTES = 64 * 1024 * 1024;

interface SpoolFile {
  descriptor: number;
  size: number;
  bodies: number;
}

export type Body = Buffer | { file: SpoolFile; offset: number; length: number };

/** Holds bytes for a while: in memory up to a budget, and past it in temporary files that do not outlive the process. */
export class Spool {
  memoryBytes = 0;
  private readonly files = new Set<SpoolFile>();
  private readonly spares: ArrayBuffer[] = [];
  private current?: SpoolFile;

  constructor(private readonly memoryLimit = MEMORY_BYTES) {}

  put(bytes: Buffer): Body {
    if (this.memoryBytes + bytes.length <= this.memoryLimit) {
      this.memoryBytes += bytes.length;
      return bytes;
    }
    if (!this.current || this.current.size > FILE_BYTES) this.current = this.createFile();
    const file = this.current;
    writeFileSync(file.descriptor, bytes);
    file.size += bytes.length;
    file.bodies++;
    return { file, offset: file.size - bytes.length, length: bytes.length };
  }

  /** In a buffer of its own, which can be handed to another thread. */
  join(bodies: Body[]): Buffer<ArrayBuffer> {
    const length = bodies.reduce((total, body) => total + body.length, 0);
    const spare = this.spares.pop();
    const joined = Buffer.from(
      spare && spare.byteLength >= length ? spare : new ArrayBuffer(Math.ceil(length * 1.5)),
      0,
      length,
    );
    let at = 0;
    for (const body of bodies) {
      if (body instanceof Uint8Array) joined.set(body, at);
      else if (readSync(body.file.descriptor, joined, at, body.length, body.offset) < body.length)
        throw new Error('A spool file is short.');
      at += body.length;
    }
    return joined;
  }

  read(body: Body): Buffer {
    return body instanceof Uint8Array ? body : this.join([body]);
  }

  /** Takes back a buffer that `join` made, since fresh memory costs page faults and collections. */
  recycle(buffer: ArrayBuffer): void {
    if (this.spares.length < SPARES) this.spares.push(buffer);
  }

  free(body: Body): void {
    if (body instanceof Uint8Array) this.memoryBytes -= body.length;
    else if (--body.file.bodies === 0) this.closeFile(body.file);
  }

  close(): void {
    for (const file of this.files) this.closeFile(file);
  }

  /** Unlinked at once, so that no row stays on disk however the process ends. */
  private createFile(): SpoolFile {
    const path = join(tmpdir(), `qrelay-${randomUUID()}`);
    const file = { descriptor: openSync(path, 'wx+', 0o600), size: 0, bodies: 0 };
    unlinkSync(path);
    this.files.add(file);
    return file;
  }

  private closeFile(file: SpoolFile): void {
    if (this.files.delete(file)) closeSync(file.descriptor);
    if (this.current === file) this.current = undefined;
  }
}
