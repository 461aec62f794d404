import type { ByteWriter } from '../../../wire/byte-writer.ts';

// Numbers and times go straight into the row's bytes, since making a string of each took most of capture's time.

export const [DASH, POINT, COLON, BLANK] = [0x2d, 0x2e, 0x3a, 0x20];
const ZERO = 0x30;

const BILLION = 1_000_000_000;

/** A whole number below 2^53, with zeros in front up to `width`. */
export function writeDigits(out: ByteWriter, value: number, width = 1): void {
  if (value >= BILLION) {
    const high = Math.floor(value / BILLION);
    writeSmall(out, high, Math.max(width - 9, 1));
    writeSmall(out, value - high * BILLION, 9);
  } else writeSmall(out, value, width);
}

/** Nine digits fit in 32 bits, where dividing by ten is a multiplication. */
function writeSmall(out: ByteWriter, value: number, width: number): void {
  let count = 1;
  for (let limit = 10; limit <= value; limit *= 10) count++;
  const start = out.skip(Math.max(count, width));
  const { bytes } = out;
  for (let at = out.length - 1, rest = value | 0; at >= start; at--) {
    const tens = (rest / 10) | 0;
    bytes[at] = ZERO + rest - 10 * tens;
    rest = tens;
  }
}

export function writeInteger(out: ByteWriter, value: number): void {
  if (value < 0) out.byte(DASH);
  writeDigits(out, Math.abs(value));
}

/** A sign such as a colon, and two digits. */
export function writePair(out: ByteWriter, sign: number, value: number): void {
  const at = out.skip(3);
  const { bytes } = out;
  const tens = (value / 10) | 0;
  bytes[at] = sign;
  bytes[at + 1] = ZERO + tens;
  bytes[at + 2] = ZERO + value - 10 * tens;
}
