import type { ByteWriter } from '../wire/byte-writer.ts';
import { lengthAt } from '../wire/row-images.ts';

/** Constant text, kept as whole words so that writing it takes a few moves. */
export class Fragment {
  private readonly words: Int32Array;
  private readonly length: number;

  constructor(text: string) {
    const bytes = Buffer.from(text);
    const padded = Buffer.concat([bytes], (bytes.length + 3) & ~3);
    this.length = bytes.length;
    this.words = Int32Array.from({ length: padded.length / 4 }, (_, i) => padded.readInt32LE(4 * i));
  }

  writeTo(out: ByteWriter): void {
    const { words } = this;
    out.ensure(4 * words.length);
    const to = out.words;
    for (let i = 0, at = out.length; i < words.length; i++, at += 4) to.setInt32(at, words[i]!, true);
    out.length += this.length;
  }
}

/** Copies UTF-8 text, replacing certain ASCII characters. */
export class Escaper {
  private readonly replacements: (Fragment | undefined)[];
  private readonly isSpecial = new Uint8Array(256);

  constructor(replace: (character: string) => string | undefined) {
    this.replacements = Array.from({ length: 128 }, (_, code) => {
      const replacement = replace(String.fromCharCode(code));
      this.isSpecial[code] = Number(replacement !== undefined);
      return replacement === undefined ? undefined : new Fragment(replacement);
    });
  }

  write(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
    const { isSpecial } = this;
    let plainFrom = start;
    for (let at = start; at < end; at++) {
      if (isSpecial[bytes[at]!] === 0) continue;
      out.copy(bytes, plainFrom, at);
      this.replacements[bytes[at]!]!.writeTo(out);
      plainFrom = at + 1;
    }
    out.copy(bytes, plainFrom, end);
  }
}

/** Writes one column's value, which lies from `start` to `end`. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export function writeCell(write: ValueWriter, out: ByteWriter, bytes: Buffer, cell: number): void {
  write(out, bytes, cell + 4, cell + 4 + lengthAt(bytes, cell));
}

export const asIs: ValueWriter = (out, bytes, start, end) => out.copy(bytes, start, end);

/** `quote` is one ASCII character. */
export function inQuotes(write: ValueWriter, quote = '"'): ValueWriter {
  const byte = quote.charCodeAt(0);
  return (out, bytes, start, end) => {
    out.byte(byte);
    write(out, bytes, start, end);
    out.byte(byte);
  };
}

/** Binary values are logged as `\x` and hexadecimal digits. */
export const asHex: ValueWriter = (out, bytes, start, end) => out.copy(bytes, start + 2, end);

export const isTrue = (bytes: Buffer, start: number) => bytes[start] === 0x74;
export const asDigit: ValueWriter = (out, bytes, start) => out.byte(isTrue(bytes, start) ? 0x31 : 0x30);

export const isDigit = (byte: number | undefined) => byte !== undefined && byte >= 0x30 && byte <= 0x39;

/** False for NaN and the infinities, the only numbers that do not end in a digit. */
export const isFiniteNumber = (bytes: Buffer, end: number) => isDigit(bytes[end - 1]);

/** IBM's spelling of a position or an id: groups of four hexadecimal digits. */
export function hexGroups(value: bigint, groups: number): string {
  return value
    .toString(16)
    .padStart(4 * groups, '0')
    .replace(/(.{4})(?!$)/g, '$1:');
}
