import type { RecordReader, Records } from './record-reader.ts';
import { RECORD_HEADER_BYTES } from './records.ts';

/** Reads a large transaction a segment at a time, carrying over the record that each cut runs through. */
export class SegmentJoiner {
  private parts: Uint8Array[] = [];
  private length = 0;
  private needed = 0;

  constructor(private readonly reader: RecordReader) {}

  /** Undefined while one long record is still coming in. */
  add(segment: Uint8Array, isLast: boolean): Records | undefined {
    this.parts.push(segment);
    this.length += segment.length;
    if (this.length < this.needed && !isLast) return undefined;
    const bytes = Buffer.concat(this.parts);
    const records = isLast ? this.reader.readWhole(bytes) : this.reader.read(bytes);
    const rest = Buffer.from(bytes.subarray(records.consumed));
    this.parts = [rest];
    this.length = rest.length;
    this.needed = RECORD_HEADER_BYTES + (rest.length < RECORD_HEADER_BYTES ? 0 : rest.readUInt32BE(1));
    return records;
  }
}
