import type { ByteWriter } from '../../../wire/byte-writer.ts';
import { DASH, POINT, writeDigits } from './digits.ts';

/** The bytes that up to nine digits take. */
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

const bytesOfDigits = (digits: number) => 4 * Math.floor(digits / 9) + GROUP_BYTES[digits % 9]!;

export const decimalBytes = (precision: number, scale: number) =>
  bytesOfDigits(precision - scale) + bytesOfDigits(scale);

/** Digits come nine to a big-endian group. The top bit is set for a positive number, and a negative one is inverted. */
export function writeDecimal(out: ByteWriter, bytes: Buffer, start: number, precision: number, scale: number): void {
  const mask = bytes[start]! & 0x80 ? 0 : 0xff;
  let at = start;
  const group = (digits: number) => {
    let value = 0;
    for (const end = at + GROUP_BYTES[digits]!; at < end; at++)
      value = 256 * value + (bytes[at]! ^ mask ^ (at === start ? 0x80 : 0));
    return value;
  };
  if (mask) out.byte(DASH);
  const first = out.length;
  for (let left = precision - scale; left > 0; left -= left % 9 || 9) {
    const value = group(left % 9 || 9);
    if (out.length > first) writeDigits(out, value, 9);
    else if (value > 0) writeDigits(out, value);
  }
  if (out.length === first) writeDigits(out, 0);
  if (scale > 0) out.byte(POINT);
  for (let left = scale; left > 0; left -= 9) writeDigits(out, group(Math.min(left, 9)), Math.min(left, 9));
}
