import { inflateSync } from 'node:zlib';

// https://mariadb.com/kb/en/replication-protocol/ and MySQL's libbinlogevents.
export const HEADER_BYTES = 19;
export const CHECKSUM_BYTES = 4;

export const QUERY = 2;
export const ROTATE = 4;
export const FORMAT_DESCRIPTION = 15;
export const XID = 16;
export const EXECUTE_LOAD_QUERY = 18;
export const TABLE_MAP = 19;
export const INCIDENT = 26;
export const MYSQL_GTID = 33;
export const MYSQL_ANONYMOUS_GTID = 34;
export const XA_PREPARE = 38;
export const PARTIAL_UPDATE_ROWS = 39;
export const TRANSACTION_PAYLOAD = 40;
export const MYSQL_TAGGED_GTID = 42;
export const MARIADB_GTID = 162;
export const COMPRESSED_QUERY = 165;

/** Events that change no row: housekeeping, heartbeats, comments, and the context of a statement that follows. */
export const HARMLESS = new Set([3, 5, 9, 11, 13, 14, 17, 27, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164]);

/** Reads an event's fields in order. They are little-endian. */
export class Cursor {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  uint(width: number): number {
    this.at += width;
    return this.bytes.readUIntLE(this.at - width, width);
  }

  packed(): number {
    const first = this.uint(1);
    if (first < 0xfb) return first;
    if (first < 0xfe) return this.uint(first - 0xfa);
    return Number(this.take(8).readBigUInt64LE());
  }

  take(length: number): Buffer {
    this.at += length;
    if (this.at > this.bytes.length) throw new Undecodable('an event ends too soon');
    return this.bytes.subarray(this.at - length, this.at);
  }
}

/** The log holds a change to a table that cannot be turned into rows. */
export class Undecodable extends Error {}

/** MariaDB's compressed part: a byte that tells how long the length is, the length, then zlib's data. */
export function inflated(bytes: Buffer): Buffer {
  return inflateSync(bytes.subarray(1 + (bytes[0]! & 7)));
}
