// Times are bit fields, big-endian, followed by a byte of fraction for every two digits.

const PAIRS = Array.from({ length: 100 }, (_, n) => String(n).padStart(2, '0'));

export const fractionBytes = (digits: number) => (digits + 1) >> 1;

function fractionText(value: number, width: number): string {
  return value === 0
    ? ''
    : `.${String(value)
        .padStart(2 * width, '0')
        .replace(/0+$/, '')}`;
}

function fractionAt(bytes: Buffer, at: number, digits: number): string {
  const width = fractionBytes(digits);
  return width === 0 ? '' : fractionText(bytes.readUIntBE(at, width), width);
}

const dayText = (year: number, month: number, day: number) =>
  `${String(year).padStart(4, '0')}-${PAIRS[month]}-${PAIRS[day]}`;

export const clockText = (packed: number) =>
  `${PAIRS[packed >> 12] ?? packed >> 12}:${PAIRS[(packed >> 6) & 63]}:${PAIRS[packed & 63]}`;

export function packedDateTimeText(packed: number): string {
  const date = Math.floor(packed / 2 ** 17);
  const months = date >> 5;
  return `${dayText(Math.floor(months / 13), months % 13, date & 31)} ${clockText(packed % 2 ** 17)}`;
}

export function dateText(bytes: Buffer, at: number): string {
  const packed = bytes.readUIntLE(at, 3);
  return dayText(packed >> 9, (packed >> 5) & 15, packed & 31);
}

export function dateTimeText(bytes: Buffer, at: number, digits: number): string {
  return packedDateTimeText(bytes.readUIntBE(at, 5) - 2 ** 39) + fractionAt(bytes, at + 5, digits);
}

/** Only whole seconds pass through a Date, which holds them exactly. */
export function timestampText(bytes: Buffer, at: number, digits: number): string {
  const seconds = bytes.readUInt32BE(at);
  const fraction = fractionAt(bytes, at + 4, digits);
  if (seconds === 0 && !fraction) return '0000-00-00 00:00:00+00';
  const iso = new Date(seconds * 1000).toISOString();
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)}${fraction}+00`;
}

/** The clock and its fraction make one number, offset by half its range. */
export function timeText(bytes: Buffer, at: number, digits: number): string {
  const width = fractionBytes(digits);
  const unit = 256 ** width;
  const signed = bytes.readUIntBE(at, 3 + width) - 2 ** 23 * unit;
  const packed = Math.abs(signed);
  return `${signed < 0 ? '-' : ''}${clockText(Math.floor(packed / unit))}${fractionText(packed % unit, width)}`;
}
