import type { ColumnType } from '../../model/table.ts';
import { Mistake } from '../syntax/mistake.ts';
import { type Builder, checkCount, converted, mismatch, strict, type Term, untyped } from '../term.ts';
import {
  checkedDays,
  DAY,
  dateOf,
  dayOfYear,
  daysOf,
  type Moment,
  midnight,
  plusMonths,
  weekday,
} from '../values/calendar.ts';
import { DECIMAL, round } from '../values/decimal.ts';
import { formatMoment, readMoment, withoutZeros } from '../values/moments.ts';
import { timeOutOfRange } from '../values/refusals.ts';
import { DATE, DOUBLE, INTEGER, MOMENTS, NUMERIC, TIMESTAMP, TIMESTAMPTZ, unlimited } from '../values/types.ts';
import { option, type Parameter, signature, whole } from './signature.ts';

const moment: Parameter = (term, name) => {
  if (term.isUntyped) return converted(term, TIMESTAMP);
  if (MOMENTS.includes(term.type.kind) || term.type.kind === 'time') return term;
  throw mismatch(term, name, 'a date or a time');
};

/** There is no year 0. */
const counted = (year: number) => (year > 0 ? year : year - 1);
const thursday = (days: number) => days - weekday(days) + 4;
const withFraction = (seconds: number, fraction: string) =>
  DECIMAL['+'](String(seconds), `0.${fraction.padEnd(6, '0')}`);
const inUnits = (perSecond: string, scale: number) => (time: Moment) =>
  round(DECIMAL['*'](withFraction(time.seconds % 60, time.fraction), perSecond), scale, 'towardZero');

type Field = (moment: Moment, type: ColumnType) => number | string;

const DATE_FIELDS: Record<string, Field> = {
  year: ({ days }) => counted(dateOf(days).year),
  quarter: ({ days }) => Math.ceil(dateOf(days).month / 3),
  month: ({ days }) => dateOf(days).month,
  week: ({ days }) => Math.ceil(dayOfYear(thursday(days)) / 7),
  day: ({ days }) => dateOf(days).day,
  dow: ({ days }) => weekday(days) % 7,
  isodow: ({ days }) => weekday(days),
  doy: ({ days }) => dayOfYear(days),
  isoyear: ({ days }) => counted(dateOf(thursday(days)).year),
};
const CLOCK_FIELDS: Record<string, Field> = {
  hour: ({ seconds }) => Math.floor(seconds / 3600),
  minute: ({ seconds }) => Math.floor(seconds / 60) % 60,
  second: ({ seconds, fraction }) => withFraction(seconds % 60, fraction),
  milliseconds: inUnits('1000', 3),
  microseconds: inUnits('1000000', 0),
};
const epoch: Field = ({ days, seconds, fraction }, { kind }) =>
  kind === 'date' ? days * DAY : withFraction(days * DAY + seconds, fraction);

const extract: Builder = (args, name) => {
  checkCount(args, name, 2);
  const input = moment(args[1]!, name);
  const { type } = input;
  const fields = { ...(type.kind !== 'time' && DATE_FIELDS), ...(type.kind !== 'date' && CLOCK_FIELDS), epoch };
  const field = option<Field>(args[0]!, `${name} from a ${type.type}`, fields);
  const grows = [epoch, DATE_FIELDS.year, DATE_FIELDS.isoyear].includes(field);
  return strict(NUMERIC, [input], (value) => {
    const read = readMoment(value, type.kind);
    return Number.isFinite(read.days) ? String(field(read, type)) : grows ? String(read.days) : null;
  });
};

/** Db2's YEAR, MONTH and so on, which give integers. */
function part(field: string, adjust = (value: number) => value): Builder {
  return (args, name) => {
    checkCount(args, name, 1);
    return strict(INTEGER, [extract([{ ...untyped(field), at: args[0]!.at }, args[0]!], name)], (value) => {
      if (value.endsWith('Infinity')) throw timeOutOfRange();
      return String(adjust(Number.parseInt(value, 10)));
    });
  };
}

const toMonths = (months: number) => (time: Moment) => {
  const { year, month } = dateOf(time.days);
  return midnight(daysOf(year, month - ((month - 1) % months), 1));
};
const toSeconds = (unit: number) => (time: Moment) => ({
  ...time,
  seconds: time.seconds - (time.seconds % unit),
  fraction: '',
});
const toDigits = (count: number) => (time: Moment) => ({
  ...time,
  fraction: withoutZeros(time.fraction.slice(0, count)),
});

const TRUNCATIONS: Record<string, (moment: Moment) => Moment> = {
  year: toMonths(12),
  quarter: toMonths(3),
  month: toMonths(1),
  week: ({ days }) => midnight(days - weekday(days) + 1),
  day: toSeconds(DAY),
  hour: toSeconds(3600),
  minute: toSeconds(60),
  second: toSeconds(1),
  milliseconds: toDigits(3),
  microseconds: toDigits(6),
};

function dated(term: Term, name: string): Term {
  const input = moment(term, name);
  if (input.type.kind === 'time')
    throw new Mistake(`${name} needs a date, but this is a time of day`, 'Give it one.', term.at);
  return input;
}

function moved(input: Term, type: ColumnType, move: (moment: Moment) => Moment): Term {
  return strict(type, [input], (value) => {
    const read = readMoment(value, input.type.kind);
    return formatMoment(Number.isFinite(read.days) ? move(read) : read, type.kind);
  });
}

export const TIME_FUNCTIONS: Record<string, Builder> = {
  extract,
  date_part: (args, name) => converted(extract(args, name), DOUBLE),
  ...Object.fromEntries(['year', 'quarter', 'month', 'day', 'hour', 'minute', 'second'].map((one) => [one, part(one)])),
  microsecond: part('microseconds', (micros) => micros % 1e6),
  dayofweek: part('dow', (day) => day + 1),
  dayofweek_iso: part('isodow'),
  dayofyear: part('doy'),
  week_iso: part('week'),
  date_trunc(args, name) {
    checkCount(args, name, 2);
    const input = dated(args[1]!, name);
    const type = input.type.kind === 'date' ? TIMESTAMPTZ : unlimited(input.type);
    return moved(converted(input, type), type, option(args[0]!, name, TRUNCATIONS));
  },
  last_day(args, name) {
    checkCount(args, name, 1);
    return moved(dated(args[0]!, name), DATE, (time) => midnight(plusMonths(toMonths(1)(time).days, 1) - 1));
  },
  make_date: signature([whole, whole, whole], DATE, (year, month, day) => {
    if (year === '0') throw timeOutOfRange();
    return formatMoment(
      midnight(checkedDays(Number(year) + Number(year[0] === '-'), Number(month), Number(day))),
      'date',
    );
  }),
};

/** The time now, in UTC or in this machine's zone. */
export function clock(type: ColumnType, isLocal = false): Term {
  const run = () => {
    const now = new Date();
    const shown = new Date(now.getTime() - (isLocal ? now.getTimezoneOffset() * 60_000 : 0));
    return formatMoment(readMoment(shown.toISOString(), type.kind), type.kind);
  };
  return { type, run };
}
