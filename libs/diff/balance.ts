import { crc32 } from 'node:zlib';
import { type Body, Spool } from '../runtime/spool.ts';

const MEMORY_BYTES = 16 * 1024 * 1024;
/** What a map's entry costs beside its text. */
const ENTRY_BYTES = 80;
const PART_BITS = 6;
const PARTS = 2 ** PART_BITS;
/** Each split takes other bits of a key's hash, and by then they are used up. */
const DEEPEST = 5;

/** Lines with how many more copies the source has than the target. None is 0. */
export type Surplus = Map<string, number>;

/**
 * Cancels the lines of one side against those of the other, in whatever order they come. What does not fit in memory
 * waits on disk, in parts that are then balanced one at a time.
 */
export class Balance {
  private readonly surplus: Surplus = new Map();
  private readonly spool = new Spool(0);
  private parts?: Body[][];
  private bytes = 0;

  constructor(
    private readonly keyOf: (line: string) => string,
    private readonly memoryBytes = MEMORY_BYTES,
    private readonly depth = 0,
  ) {}

  /** Positive for the source, and negative for the target. */
  add(line: string, copies: number): void {
    const before = this.surplus.get(line);
    if (before === -copies) {
      this.surplus.delete(line);
      this.bytes -= line.length + ENTRY_BYTES;
      return;
    }
    this.surplus.set(line, (before ?? 0) + copies);
    if (before === undefined) this.bytes += line.length + ENTRY_BYTES;
    if (this.bytes > this.memoryBytes && this.depth < DEEPEST) this.spill();
  }

  /** What is left, some at a time. The lines of one key come together. */
  *remainder(): Generator<Surplus> {
    if (!this.parts) return yield this.surplus;
    this.spill();
    for (const bodies of this.parts) {
      const part = new Balance(this.keyOf, this.memoryBytes, this.depth + 1);
      try {
        for (const body of bodies) {
          for (const [line, copies] of JSON.parse(this.spool.read(body).toString())) part.add(line, copies);
          this.spool.free(body);
        }
        if (bodies.length > 0) yield* part.remainder();
      } finally {
        part.close();
      }
    }
  }

  close(): void {
    this.spool.close();
  }

  private spill(): void {
    this.parts ??= Array.from({ length: PARTS }, () => []);
    const entries = this.parts.map((): [string, number][] => []);
    for (const entry of this.surplus)
      entries[(crc32(this.keyOf(entry[0])) >>> (PART_BITS * this.depth)) % PARTS]!.push(entry);
    for (const [i, own] of entries.entries())
      if (own.length > 0) this.parts[i]!.push(this.spool.put(Buffer.from(JSON.stringify(own))));
    this.surplus.clear();
    this.bytes = 0;
  }
}
