import type { ByteWriter } from '../../../wire/byte-writer.ts';
import { BLANK, COLON, DASH, POINT, writeDigits, writePair } from './digits.ts';

// Times are bit fields, big-endian, followed by a byte of fraction for every two digits.

const UTC = Buffer.from('+00');

export const fractionBytes = (digits: number) => (digits + 1) >> 1;

function writeFraction(out: ByteWriter, value: number, width: number): void {
  if (value === 0) return;
  let [rest, digits] = [value, 2 * width];
  for (; rest % 10 === 0; digits--) rest /= 10;
  out.byte(POINT);
  writeDigits(out, rest, digits);
}

function fractionAt(bytes: Buffer, at: number, digits: number): number {
  return digits === 0 ? 0 : bytes.readUIntBE(at, fractionBytes(digits));
}

function writeThree(out: ByteWriter, width: number, between: number, first: number, second: number, third: number) {
  writeDigits(out, first, width);
  writePair(out, between, second);
  writePair(out, between, third);
}

export function writeClock(out: ByteWriter, packed: number): void {
  writeThree(out, 2, COLON, packed >> 12, (packed >> 6) & 63, packed & 63);
}

export function writePackedDateTime(out: ByteWriter, packed: number): void {
  const date = Math.floor(packed / 2 ** 17);
  const months = date >> 5;
  writeThree(out, 4, DASH, Math.floor(months / 13), months % 13, date & 31);
  out.byte(BLANK);
  writeClock(out, packed - date * 2 ** 17);
}

export function writeDate(out: ByteWriter, bytes: Buffer, at: number): void {
  const packed = bytes.readUIntLE(at, 3);
  writeThree(out, 4, DASH, packed >> 9, (packed >> 5) & 15, packed & 31);
}

export function writeDateTime(out: ByteWriter, bytes: Buffer, at: number, digits: number): void {
  writePackedDateTime(out, bytes.readUIntBE(at, 5) - 2 ** 39);
  writeFraction(out, fractionAt(bytes, at + 5, digits), fractionBytes(digits));
}

/** Only whole seconds pass through a Date, which holds them exactly. */
export function writeTimestamp(out: ByteWriter, bytes: Buffer, at: number, digits: number): void {
  const seconds = bytes.readUInt32BE(at);
  const fraction = fractionAt(bytes, at + 4, digits);
  if (seconds === 0 && fraction === 0) writePackedDateTime(out, 0);
  else {
    const time = new Date(seconds * 1000);
    writeThree(out, 4, DASH, time.getUTCFullYear(), time.getUTCMonth() + 1, time.getUTCDate());
    out.byte(BLANK);
    writeThree(out, 2, COLON, time.getUTCHours(), time.getUTCMinutes(), time.getUTCSeconds());
  }
  writeFraction(out, fraction, fractionBytes(digits));
  out.copy(UTC);
}

/** The clock and its fraction make one number, offset by half its range. */
export function writeTime(out: ByteWriter, bytes: Buffer, at: number, digits: number): void {
  const width = fractionBytes(digits);
  const unit = 256 ** width;
  const signed = bytes.readUIntBE(at, 3 + width) - 2 ** 23 * unit;
  const packed = Math.abs(signed);
  if (signed < 0) out.byte(DASH);
  writeClock(out, Math.floor(packed / unit));
  writeFraction(out, packed % unit, width);
}
