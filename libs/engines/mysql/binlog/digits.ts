import type { ByteWriter } from '../../../wire/byte-writer.ts';

// Numbers and times go straight into the row's bytes, since making a string of each took most of capture's time.

export const [DASH, POINT, COLON, BLANK] = [0x2d, 0x2e, 0x3a, 0x20];
const ZERO = 0x30;

/** A whole number below 2^53, with zeros in front up to `width`. */
export function writeDigits(out: ByteWriter, value: number, width = 1): void {
  let count = 1;
  for (let limit = 10; limit <= value; limit *= 10) count++;
  const start = out.skip(Math.max(count, width));
  const { bytes } = out;
  for (let at = out.length - 1, rest = value; at >= start; at--) {
    const tens = Math.floor(rest / 10);
    bytes[at] = ZERO + (rest - 10 * tens);
    rest = tens;
  }
}

export function writeInteger(out: ByteWriter, value: number): void {
  if (value < 0) out.byte(DASH);
  writeDigits(out, Math.abs(value));
}
