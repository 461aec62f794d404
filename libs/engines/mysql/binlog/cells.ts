import { SocketAddress } from 'node:net';
import type { ByteWriter } from '../../../wire/byte-writer.ts';
import { floatText } from '../../common/floats.ts';
import type { TypeFacts } from '../types.ts';
import type { Charset } from './charsets.ts';
import { decimalBytes, writeDecimal } from './decimal.ts';
import { writeDigits, writeInteger } from './digits.ts';
import { jsonText } from './json.ts';
import type { MappedColumn } from './table-map.ts';
import { fractionBytes, writeDate, writeDateTime, writeTime, writeTimestamp } from './temporal.ts';

/** Writes the value at `at` as text, and returns where the next one starts. */
export type CellReader = (bytes: Buffer, at: number, out: ByteWriter) => number;

type ContentsWriter = (bytes: Buffer, start: number, end: number, out: ByteWriter) => void;

const INTEGER_BYTES = { tinyint: 1, smallint: 2, mediumint: 3, int: 4 };
const BLOB_PREFIXES = ['', 'tiny', '', 'medium', 'long'];

const fixed =
  (width: number, write: (out: ByteWriter, bytes: Buffer, at: number) => void): CellReader =>
  (bytes, at, out) => {
    write(out, bytes, at);
    return at + width;
  };

const counted =
  (width: number, write: ContentsWriter): CellReader =>
  (bytes, at, out) => {
    const end = at + width + (width === 1 ? bytes[at]! : bytes.readUIntLE(at, width));
    if (end <= bytes.length) write(bytes, at + width, end, out);
    return end;
  };

/** The log leaves out the zeros that end a value of fixed length. */
const asHex =
  (length = 0): ContentsWriter =>
  (bytes, start, end, out) =>
    out.text(`\\x${bytes.toString('hex', start, end).padEnd(2 * length, '0')}`);

function asText({ name, decode }: Charset): ContentsWriter {
  if (name.startsWith('utf8')) return (bytes, start, end, out) => out.copy(bytes, start, end);
  const converting: ContentsWriter = (bytes, start, end, out) => out.text(decode(bytes.subarray(start, end)));
  if (name !== 'latin1' && name !== 'ascii') return converting;
  return (bytes, start, end, out) => {
    for (let at = start; at < end; at++) if (bytes[at]! > 0x7f) return converting(bytes, start, end, out);
    out.copy(bytes, start, end);
  };
}

/** Unlike the standard, MariaDB shortens even a single group of zeros. */
function inet6Text(hex: string): string {
  const { address } = new SocketAddress({ family: 'ipv6', address: hex.replace(/.{4}(?!$)/g, '$&:') });
  return address.includes('::') ? address : address.replace(/(^|:)0(:|$)/, '::');
}

/** MariaDB's own types, which the log shows as BINARY. */
const DISGUISED: Record<string, [length: number, text: (hex: string) => string]> = {
  uuid: [16, (hex) => hex.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')],
  inet4: [4, (hex) => Buffer.from(hex, 'hex').join('.')],
  inet6: [16, inet6Text],
};

/** `declared` is the type that the catalog gives today to a column of that name. */
export function cellOf(
  column: MappedColumn,
  charset: Charset | undefined,
  declared = '',
): { facts: TypeFacts; read: CellReader } {
  const { type, length, scale, unsigned } = column;
  const plain = (read: CellReader, facts: Partial<TypeFacts> = {}) => ({
    facts: { name: type, unsigned, ...facts },
    read,
  });
  const isBinary = charset?.name === 'binary';
  switch (type) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int': {
      const width = INTEGER_BYTES[type];
      return plain(
        fixed(width, (out, bytes, at) =>
          writeInteger(out, unsigned ? bytes.readUIntLE(at, width) : bytes.readIntLE(at, width)),
        ),
      );
    }
    case 'bigint':
      return plain(
        fixed(8, (out, bytes, at) => {
          if (bytes.readUInt16LE(at + 6) === 0) writeDigits(out, bytes.readUIntLE(at, 6));
          else out.text(String(unsigned ? bytes.readBigUInt64LE(at) : bytes.readBigInt64LE(at)));
        }),
      );
    case 'float':
    case 'double':
      return plain(
        fixed(length, (out, bytes, at) =>
          out.text(floatText(length === 4 ? bytes.readFloatLE(at) : bytes.readDoubleLE(at), length)),
        ),
      );
    case 'decimal':
      return plain(
        fixed(decimalBytes(length, scale), (out, bytes, at) => writeDecimal(out, bytes, at, length, scale)),
        { length, scale },
      );
    case 'bit': {
      const width = (length + 7) >> 3;
      return plain(
        fixed(width, (out, bytes, at) => out.text(String(BigInt(`0x${bytes.toString('hex', at, at + width)}`)))),
        { length },
      );
    }
    case 'year':
      return plain(fixed(1, (out, bytes, at) => writeDigits(out, bytes[at]! && bytes[at]! + 1900)));
    case 'date':
      return plain(fixed(3, writeDate));
    case 'time':
    case 'timestamp':
    case 'datetime': {
      const [width, write] = (
        { time: [3, writeTime], timestamp: [4, writeTimestamp], datetime: [5, writeDateTime] } as const
      )[type];
      return plain(
        fixed(width + fractionBytes(length), (out, bytes, at) => write(out, bytes, at, length)),
        { scale: length },
      );
    }
    case 'enum':
    case 'set': {
      const labels = column.labels.map(charset!.decode);
      const read: CellReader = (bytes, at, out) => {
        const chosen =
          type === 'enum'
            ? [labels[bytes.readUIntLE(at, length) - 1]]
            : labels.filter((_, i) => bytes[at + (i >> 3)]! & (1 << (i & 7)));
        out.text(chosen.join());
        return at + length;
      };
      return plain(read, { labels });
    }
    case 'json':
      return plain(counted(length, (bytes, start, end, out) => out.text(jsonText(bytes.subarray(start, end)))));
    case 'geometry':
      return plain(counted(length, asHex()));
    case 'blob': {
      const name = declared === 'json' && !isBinary ? declared : BLOB_PREFIXES[length] + (isBinary ? 'blob' : 'text');
      return plain(counted(length, isBinary ? asHex() : asText(charset!)), { name });
    }
    default: {
      const width = length > 255 ? 2 : 1;
      if (!isBinary) return plain(counted(width, asText(charset!)), { length: length / charset!.width });
      if (type === 'varchar') return plain(counted(width, asHex()), { name: 'varbinary', length });
      const [size, text] = Object.hasOwn(DISGUISED, declared) ? DISGUISED[declared]! : [];
      if (size !== length) return plain(counted(width, asHex(length)), { name: 'binary', length });
      return plain(
        counted(width, (bytes, start, end, out) =>
          out.text(text!(bytes.toString('hex', start, end).padEnd(2 * length, '0'))),
        ),
        { name: declared },
      );
    }
  }
}
