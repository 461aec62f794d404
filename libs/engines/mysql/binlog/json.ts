import { ByteWriter } from '../../../wire/byte-writer.ts';
import { writeDecimal } from './decimal.ts';
import { Undecodable } from './events.ts';
import { writeClock, writePackedDateTime } from './temporal.ts';

const [SMALL_OBJECT, LARGE_OBJECT, SMALL_ARRAY, LARGE_ARRAY, LITERAL, INT16, UINT16, INT32, UINT32] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8,
];
const [INT64, UINT64, DOUBLE, STRING, OPAQUE] = [9, 10, 11, 12, 15];
const [TIMESTAMP, DATE, TIME, DATETIME, DECIMAL] = [7, 10, 11, 12, 246];

/** MySQL's binary JSON, in the very text that the server prints for it. */
export function jsonText(bytes: Buffer): string {
  return bytes.length === 0 ? 'null' : valueText(bytes, bytes[0]!, 1);
}

function valueText(bytes: Buffer, type: number, at: number): string {
  switch (type) {
    case SMALL_OBJECT:
    case LARGE_OBJECT:
    case SMALL_ARRAY:
    case LARGE_ARRAY:
      return containerText(bytes, at, type < SMALL_ARRAY, type & 1 ? 4 : 2);
    case LITERAL:
      return ['null', 'true', 'false'][bytes[at]!]!;
    case INT16:
    case INT32:
      return String(bytes.readIntLE(at, type === INT16 ? 2 : 4));
    case UINT16:
    case UINT32:
      return String(bytes.readUIntLE(at, type === UINT16 ? 2 : 4));
    case INT64:
      return String(bytes.readBigInt64LE(at));
    case UINT64:
      return String(bytes.readBigUInt64LE(at));
    case DOUBLE:
      return doubleText(bytes.readDoubleLE(at));
    case STRING:
      return JSON.stringify(counted(bytes, at).toString());
    case OPAQUE:
      return opaqueText(bytes[at]!, counted(bytes, at + 1));
    default:
      throw new Undecodable(`a JSON value has the unknown type ${type}`);
  }
}

/** A count and a size, an entry for each key, then one for each value. Offsets count from the start. */
function containerText(bytes: Buffer, start: number, isObject: boolean, width: number): string {
  const count = bytes.readUIntLE(start, width);
  const keys = start + 2 * width;
  const values = keys + (isObject ? count * (width + 2) : 0);
  const members = Array.from({ length: count }, (_, i) => {
    const entry = values + i * (1 + width);
    const type = bytes[entry]!;
    const isInline = type >= LITERAL && type <= (width === 4 ? UINT32 : UINT16);
    const value = valueText(bytes, type, isInline ? entry + 1 : start + bytes.readUIntLE(entry + 1, width));
    if (!isObject) return value;
    const key = start + bytes.readUIntLE(keys + i * (width + 2), width);
    return `${JSON.stringify(bytes.toString('utf8', key, key + bytes.readUInt16LE(keys + i * (width + 2) + width)))}: ${value}`;
  });
  return isObject ? `{${members.join(', ')}}` : `[${members.join(', ')}]`;
}

/** The length comes seven bits to a byte. */
function counted(bytes: Buffer, start: number): Buffer {
  let at = start;
  let length = 0;
  do length += (bytes[at]! & 0x7f) * 128 ** (at - start);
  while (bytes[at++]! & 0x80);
  return bytes.subarray(at, at + length);
}

function doubleText(value: number): string {
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  const [mantissa, exponent] = Math.abs(value).toExponential().split('e') as [string, string];
  const digits = mantissa.replace('.', '');
  const point = Number(exponent) + 1;
  if (point < -14 || (point > 15 && digits.length <= point)) return `${sign}${mantissa}e${point - 1}`;
  if (point <= 0) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  return `${sign}${digits.slice(0, point).padEnd(point, '0')}.${digits.slice(point) || '0'}`;
}

function opaqueText(type: number, data: Buffer): string {
  if (type === DECIMAL) return written((out) => writeDecimal(out, data, 2, data[0]!, data[1]!));
  if (![TIMESTAMP, DATE, TIME, DATETIME].includes(type))
    return JSON.stringify(`base64:type${type}:${data.toString('base64').replace(/.{76}(?!$)/g, '$&\n')}`);
  const signed = data.readBigInt64LE();
  const packed = signed < 0n ? -signed : signed;
  const fraction = String(packed & 0xffffffn).padStart(6, '0');
  const whole = Number(packed >> 24n);
  if (type === TIME) return `"${signed < 0n ? '-' : ''}${written((out) => writeClock(out, whole))}.${fraction}"`;
  const moment = written((out) => writePackedDateTime(out, whole));
  return `"${type === DATE ? moment.slice(0, 10) : `${moment}.${fraction}`}"`;
}

function written(write: (out: ByteWriter) => void): string {
  const out = new ByteWriter(128);
  write(out);
  return out.view().toString();
}
