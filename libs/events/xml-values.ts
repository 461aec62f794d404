import type { ColumnType } from '../model/table.ts';
import { isOnCalendar } from '../model/time.ts';
import { asDigit, asHex, asIs, Escaper, isDigit, isFiniteNumber, type ValueWriter } from './text.ts';

/** How a column's values appear in the type elements of IBM's schema. */
export interface XmlType {
  element: string;
  write: ValueWriter;
  /** Whether the element can hold this value. Absent if it can hold them all. */
  fits?(bytes: Buffer, start: number, end: number): boolean;
  isText?: boolean;
}

// A parser turns a raw CR into LF, and one message to a line is easier on files and pipes.
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;', '\n': '&#10;' };
const escaper = new Escaper((character) => ENTITIES[character]);

/** Common validators refuse longer decimals. */
const MAX_DECIMAL_DIGITS = 24;
const DASH = 0x2d;

export function attribute(text: string): string {
  return text
    .replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(
      /[^\x20-\ufffd]/g,
      (character) => `_x${character.charCodeAt(0).toString(16).padStart(4, '0').toUpperCase()}_`,
    );
}

/** XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF. */
export function isXmlText(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (
      byte < 0x20
        ? byte !== 9 && byte !== 10 && byte !== 13
        : byte === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2]! >= 0xbe
    )
      return false;
  }
  return true;
}

export const asRawHex: ValueWriter = (out, bytes, start, end) => out.text(bytes.toString('hex', start, end));

const text = (element: string): XmlType => ({ element, isText: true, write: (...value) => escaper.write(...value) });
export const VARCHAR = text('varchar');

/** Not infinity, not BC, on the calendar, and with a year of four digits. */
const isOrdinaryDate = (bytes: Buffer, start: number, end: number) => {
  if (bytes[start + 4] !== DASH || !isDigit(bytes[end - 1])) return false;
  const pair = (at: number) => 10 * bytes[start + at]! + bytes[start + at + 1]! - 11 * 0x30;
  const year = 100 * pair(0) + pair(2);
  return year > 0 && isOnCalendar(year, pair(5), pair(8));
};

/** MySQL's TIME is a span, which may be negative or longer than a day. */
const isTimeOfDay = (bytes: Buffer, start: number, end: number) =>
  /^([01]\d:|2[0-3]:|24:00:00$)/.test(bytes.toString('latin1', start, end));

const timestamp = (zoneBytes: number): XmlType => ({
  element: 'timestamp',
  fits: isOrdinaryDate,
  write(out, bytes, start, end) {
    const at = out.length;
    out.copy(bytes, start, end - zoneBytes);
    out.bytes[at + 10] = 0x54;
    if (zoneBytes > 0) out.byte(0x5a);
  },
});

export function xmlTypeOf({ kind, size, padded }: ColumnType): XmlType {
  switch (kind) {
    case 'boolean':
      return { element: 'smallint', write: asDigit };
    case 'integer':
      return { element: size === 2 ? 'smallint' : size === 4 ? 'integer' : 'bigint', write: asIs };
    case 'decimal':
      return {
        element: 'decimal',
        write: asIs,
        fits: (bytes, start, end) => isFiniteNumber(bytes, end) && end - start <= MAX_DECIMAL_DIGITS,
      };
    case 'float':
      return {
        element: size === 4 ? 'real' : 'double',
        write: (out, bytes, start, end) =>
          isFiniteNumber(bytes, end)
            ? out.copy(bytes, start, end)
            : out.text(bytes.toString('latin1', start, end).replace('Infinity', 'INF')),
      };
    case 'binary':
      return { element: 'blob', write: asHex };
    case 'date':
      return { element: 'date', write: asIs, fits: isOrdinaryDate };
    case 'time':
      return { element: 'time', write: asIs, fits: isTimeOfDay };
    case 'timestamp':
      return timestamp(0);
    case 'timestamptz':
      // Always logged in UTC, as "+00".
      return timestamp(3);
    case 'xml':
      return text('xml');
    default:
      return padded ? text('char') : VARCHAR;
  }
}
