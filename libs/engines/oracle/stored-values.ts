import type { Column } from '../../model/table.ts';
import { floatText } from '../common/floats.ts';
import { UnreadableRedo } from './redo-parser.ts';
import { fromOracle } from './values.ts';

const NEGATIVE_END = 102;

/**
 * Reads a value as Oracle stores it. LogMiner gives no more than that for rows that were written before their table's
 * latest DDL. `encoding` is the database's character set, under Oracle's name.
 */
export function fromStored(column: Column, bytes: Buffer, encoding: string): string {
  const { kind, baseType, size } = column;
  if (kind === 'binary') return `\\x${bytes.toString('hex')}`;
  if (kind === 'integer' || kind === 'decimal') return fromOracle(column, storedNumber(bytes));
  if (kind === 'float' && bytes.length === size) return floatText(storedFloat(bytes), size);
  if (kind === 'text' && !baseType.startsWith('N') && encoding === 'AL32UTF8') return bytes.toString();
  // A time with a zone is stored in UTC, but a local one in the database's zone.
  if ((kind === 'timestamp' || baseType === 'TIMESTAMP WITH TIME ZONE') && bytes.length >= 7)
    return fromOracle(column, storedMoment(bytes));
  throw new UnreadableRedo(`the table was altered before capture had read its column ${column.name}`);
}

/** An exponent, then digits in base 100. A negative number has them complemented. */
function storedNumber(bytes: Buffer): string {
  const [first = 0, ...rest] = bytes;
  if (first === 0x80 && rest.length === 0) return '0';
  const isNegative = first < 0x80;
  if (isNegative && rest.at(-1) === NEGATIVE_END) rest.pop();
  const pairs = rest.map((byte) => (isNegative ? 101 - byte : byte - 1));
  if (pairs.length === 0 || pairs.some((pair) => pair < 0 || pair > 99))
    throw new UnreadableRedo('a stored number is not finite');
  const exponent = (isNegative ? 0xff - first : first) - 0xc0;
  return `${isNegative ? '-' : ''}.${pairs.map((pair) => String(pair).padStart(2, '0')).join('')}E${2 * exponent}`;
}

/** IEEE 754, with the bits changed so that values sort as bytes. */
function storedFloat(bytes: Buffer): number {
  const isPositive = bytes[0]! >= 0x80;
  const plain = Buffer.from(bytes.map((byte, i) => (isPositive ? (i === 0 ? byte ^ 0x80 : byte) : ~byte)));
  return plain.length === 4 ? plain.readFloatBE() : plain.readDoubleBE();
}

function storedMoment(bytes: Buffer): string {
  const [century = 0, years = 0, month = 0, day = 0, ...clock] = bytes;
  const year = (century - 100) * 100 + years - 100;
  const pad = (value: number, width = 2) => String(value).padStart(width, '0');
  const time = clock.slice(0, 3).map((part) => pad(part - 1));
  const nanoseconds = bytes.length >= 11 ? bytes.readUInt32BE(7) : 0;
  return `${year < 0 ? '-' : ''}${pad(Math.abs(year), 4)}-${pad(month)}-${pad(day)} ${time.join(':')}.${pad(nanoseconds, 9)}`;
}
