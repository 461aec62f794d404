/** The bytes that up to nine digits take. */
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

const bytesOfDigits = (digits: number) => 4 * Math.floor(digits / 9) + GROUP_BYTES[digits % 9]!;

export const decimalBytes = (precision: number, scale: number) =>
  bytesOfDigits(precision - scale) + bytesOfDigits(scale);

/** Digits come nine to a big-endian group. The top bit is set for a positive number, and a negative one is inverted. */
export function decimalText(bytes: Buffer, start: number, precision: number, scale: number): string {
  const mask = bytes[start]! & 0x80 ? 0 : 0xff;
  let at = start;
  const group = (digits: number) => {
    let value = 0;
    for (const end = at + GROUP_BYTES[digits]!; at < end; at++)
      value = 256 * value + (bytes[at]! ^ mask ^ (at === start ? 0x80 : 0));
    return value;
  };
  let whole = '';
  for (let left = precision - scale; left > 0; ) {
    const digits = left % 9 || 9;
    const value = group(digits);
    whole = whole ? whole + String(value).padStart(9, '0') : value ? String(value) : '';
    left -= digits;
  }
  let fraction = '';
  for (let left = scale; left > 0; left -= 9)
    fraction += String(group(Math.min(left, 9))).padStart(Math.min(left, 9), '0');
  return `${mask ? '-' : ''}${whole || '0'}${fraction && '.'}${fraction}`;
}
