import type { ColumnType, ValueKind } from '../../model/table.ts';
import { checkedDays, DAY, dateOf, daysOf, type Moment, midnight, plusSeconds } from './calendar.ts';
import { compareNumbers } from './decimal.ts';
import { roundToEven } from './float.ts';
import { badTimeFormat, timeOutOfRange } from './refusals.ts';
import { compareText, trimEnd, trimmed } from './text.ts';

// Db2 writes 2024-01-31-10.20.30.
const CLOCK = String.raw`(\d\d?)(?::|\.(?=\d\d\.))(\d\d?)(?:[:.](\d\d?)(?:\.(\d{0,30}))?)?`;
const ZONE = String.raw`(?: ?(?:Z|UTC|GMT|([+-])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?))?`;
const DATE_TIME = new RegExp(String.raw`^(\d{4,7})-(\d\d?)-(\d\d?)(?:(?: +|[T-])${CLOCK}${ZONE})?( BC| AD)?$`, 'i');
const TIME = new RegExp(`^${CLOCK}${ZONE}$`, 'i');

// PostgreSQL's ranges.
const FIRST_DAY = daysOf(-4713, 11, 24);
const LAST_DATE = daysOf(5_874_897, 12, 31);
const LAST_TIMESTAMP = daysOf(294_276, 12, 31);
const YEAR_2000 = daysOf(2000, 1, 1);

export const withoutZeros = (fraction: string) => (fraction.endsWith('0') ? trimEnd(fraction, '0') : fraction);

function clockOf([hour = '0', minute = '0', second = '0', digits = '']: (string | undefined)[]): Moment {
  const seconds = Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  const fraction = withoutZeros(digits);
  if (Number(minute) > 59 || Number(second) > 60 || seconds + Number(fraction !== '') > DAY) throw timeOutOfRange();
  return { days: 0, seconds, fraction };
}

/** Reads ISO 8601 alone, in which day and month cannot be mistaken. As in SQL, only a zoned type heeds a zone. */
export function readMoment(input: string, kind: ValueKind): Moment {
  const text = trimmed(input);
  const time = kind === 'time' && TIME.exec(text);
  if (time) return clockOf(time.slice(1, 5));
  const match = DATE_TIME.exec(text.length === 8 ? text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3') : text);
  if (!match || (kind === 'time' && !match[4])) {
    if (kind !== 'time' && /^[+-]?infinity$/i.test(text)) return midnight(text[0] === '-' ? -Infinity : Infinity);
    throw badTimeFormat({ date: 'YYYY-MM-DD', time: 'HH:MM:SS' }[kind as string] ?? 'YYYY-MM-DD HH:MM:SS');
  }
  const year = Number(match[1]);
  if (year === 0) throw timeOutOfRange();
  const days = checkedDays(match[12]?.toUpperCase() === ' BC' ? 1 - year : year, Number(match[2]), Number(match[3]));
  const clock = clockOf(match.slice(4, 8));
  if (kind === 'time' || kind === 'date') return kind === 'time' ? clock : midnight(days);
  const [hours, minutes, seconds] = [Number(match[9] ?? 0), Number(match[10] ?? 0), Number(match[11] ?? 0)];
  if (hours > 15 || minutes > 59 || seconds > 59) throw timeOutOfRange();
  const offset = kind === 'timestamptz' ? hours * 3600 + minutes * 60 + seconds : 0;
  return plusSeconds({ ...clock, days }, match[8] === '-' ? offset : -offset);
}

export const digitsOf = (value: number, count = 2) => String(value).padStart(count, '0');

export function formatMoment({ days, seconds, fraction }: Moment, kind: ValueKind): string {
  const [hour, minute] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const clock = `${digitsOf(hour)}:${digitsOf(minute)}:${digitsOf(seconds % 60)}${fraction && `.${fraction}`}`;
  if (kind === 'time') return clock;
  if (!Number.isFinite(days)) return days < 0 ? '-infinity' : 'infinity';
  if (days < FIRST_DAY || days > (kind === 'date' ? LAST_DATE : LAST_TIMESTAMP)) throw timeOutOfRange();
  const { year, month, day } = dateOf(days);
  const date = `${digitsOf(year > 0 ? year : 1 - year, 4)}-${digitsOf(month)}-${digitsOf(day)}`;
  return `${date}${kind === 'date' ? '' : ` ${clock}`}${kind === 'timestamptz' ? '+00' : ''}${year > 0 ? '' : ' BC'}`;
}

function withFraction(moment: Moment, units: number, scale: number, kind: ValueKind): Moment {
  if (units < 10 ** scale) return { ...moment, fraction: withoutZeros(digitsOf(units, scale)) };
  const next = { ...moment, seconds: moment.seconds + 1, fraction: '' };
  return kind === 'time' ? next : plusSeconds(next, 0);
}

/** Rounds as PostgreSQL does: first to microseconds, and then a half goes away from the year 2000. */
export function fitMoment(exact: Moment, { kind, scale = 12 }: ColumnType): string {
  if (kind === 'date' || exact.fraction.length <= scale) return formatMoment(exact, kind);
  const moment = scale > 6 ? exact : withFraction(exact, roundToEven(Number(`0.${exact.fraction}`) * 1e6), 6, kind);
  const rest = moment.fraction.slice(scale);
  const goesUp = rest === '5' ? kind === 'time' || moment.days >= YEAR_2000 : rest > '5';
  const units = Number(moment.fraction.slice(0, scale).padEnd(scale, '0')) + Number(goesUp);
  return formatMoment(withFraction(moment, units, scale, kind), kind);
}

/** Some engines write all the digits of a second that the type has. */
export function withoutTrailingZeros(text: string): string {
  return text.includes('.') ? text.replace(/(\.\d*[1-9])0+(?!\d)|\.0+(?!\d)/, '$1') : text;
}

const hasPlainYear = (text: string) => text[4] === '-' && !text.endsWith('C');

export function compareMoments(a: string, b: string, kind: ValueKind): number {
  if (
    kind === 'time' ? a[2] === ':' && b[2] === ':' && a[0] !== '-' && b[0] !== '-' : hasPlainYear(a) && hasPlainYear(b)
  )
    return compareText(withoutTrailingZeros(a), withoutTrailingZeros(b));
  const [x, y] = [readMoment(a, kind), readMoment(b, kind)];
  return compareNumbers(x.days, y.days) || compareNumbers(x.seconds, y.seconds) || compareText(x.fraction, y.fraction);
}
