import type { Column } from '../../model/table.ts';
import { floatText } from '../common/floats.ts';
import { UnreadableRedo } from './redo-parser.ts';

// Every session writes times with these masks, whether in TO_CHAR or in SQL_REDO.
export const DATE_MASK = 'SYYYY-MM-DD HH24:MI:SS';
export const TIMESTAMP_MASK = `${DATE_MASK}.FF9`;
export const ZONED_MASK = `${TIMESTAMP_MASK} TZH:TZM`;

const NUMBER = /^(-?)(\d*)(?:\.(\d*))?(?:E([+-]?\d{1,3}))?$/i;
const MOMENT = /^ ?(-?)(\d{4})-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d)(?:\.(\d*?)0*)?(?: ([+-])(\d\d):(\d\d))?$/;
const INTERVAL = /^([+-]?)0*(\d+[ -][\d:]+)(?:\.(\d*?)0*)?$/;

function malformed(what: string): never {
  throw new UnreadableRedo(`a value does not have the form of ${what}`);
}

/** From Oracle's text for a value of the column to the text that travels. */
export function fromOracle(column: Column, text: string): string {
  switch (column.kind) {
    case 'integer':
    case 'decimal':
      return plainNumber(text, column.scale);
    case 'float':
      return floatText(parseFloatText(text), column.size);
    case 'timestamp':
    case 'timestamptz':
      return moment(text, column.kind === 'timestamptz');
    case 'binary':
      return malformed('bytes');
    case 'other': {
      const [, sign, whole, fraction] = INTERVAL.exec(text) ?? malformed('an interval');
      return `${sign || '+'}${whole}${fraction ? `.${fraction}` : ''}`;
    }
    default:
      return text;
  }
}

/** With no exponent, a digit before the point, and at least `scale` after it. */
function plainNumber(text: string, scale = 0): string {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text) ?? malformed('a number');
  if (whole + fraction === '') malformed('a number');
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const before = digits.slice(0, Math.max(0, point)).replace(/^0+/, '') || '0';
  const after = digits.slice(Math.max(0, point)).replace(/0+$/, '').padEnd(scale, '0');
  return `${sign}${before}${after && `.${after}`}`;
}

function parseFloatText(text: string): number {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^-?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return NUMBER.test(text) && /\d/.test(text) ? Number(text) : malformed('a number');
}

const two = (value: number) => String(value).padStart(2, '0');

function moment(text: string, zoned: boolean): string {
  const [, era, ...parts] = MOMENT.exec(text) ?? malformed('a time');
  const [second, fraction, zoneSign, zoneHours = 0, zoneMinutes = 0] = parts.slice(5);
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0] = parts.map(Number);
  const offset = (Number(zoneHours) * 60 + Number(zoneMinutes)) * (zoneSign === '-' ? -1 : 1);
  const minutes = hour * 60 + minute - offset;
  const days = Math.floor(minutes / 1440);
  const date = addDay(era ? -year : year, month, day, days);
  const clock = minutes - days * 1440;
  const calendar = `${String(Math.abs(date[0])).padStart(4, '0')}-${two(date[1])}-${two(date[2])}`;
  const time = `${two(Math.floor(clock / 60))}:${two(clock % 60)}:${second}${fraction ? `.${fraction}` : ''}`;
  return `${calendar} ${time}${zoned ? '+00' : ''}${date[0] < 0 ? ' BC' : ''}`;
}

/** In Oracle's calendar, which is Julian until 4 October 1582 and has no year 0. `step` is -1, 0 or 1. */
function addDay(year: number, month: number, day: number, step: number): [number, number, number] {
  const lengthOf = (of: number) => {
    const isLeap = year % 4 === 0 && (year < 1582 || year % 100 !== 0 || year % 400 === 0);
    return of === 2 ? 28 + Number(isLeap) : [4, 6, 9, 11].includes(of) ? 30 : 31;
  };
  const next = day + step;
  if (step === 0) return [year, month, day];
  if (year === 1582 && month === 10 && next > 4 && next < 15) return [year, month, step > 0 ? 15 : 4];
  if (next < 1) return month > 1 ? [year, month - 1, lengthOf(month - 1)] : [year - 1 || -1, 12, 31];
  if (next > lengthOf(month)) return month < 12 ? [year, month + 1, 1] : [year + 1 || 1, 1, 1];
  return [year, month, next];
}

/** A time as it travels, written for TIMESTAMP_MASK. */
export function toOracleMoment(value: string): string {
  const [, date, clock = '00:00:00', fraction = '', era] = /^(\S+)(?: ([\d:]+))?(?:\.(\d+))?(?:\+00)?( BC)?$/.exec(
    value,
  )!;
  return `${era ? '-' : ''}${date} ${clock}.${fraction.padEnd(9, '0')}`;
}
