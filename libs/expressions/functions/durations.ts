import { Mistake } from '../syntax/mistake.ts';
import type { Duration } from '../syntax/tree.ts';
import { constant, converted, mismatch, strict, type Term } from '../term.ts';
import { DAY, type Moment, midnight, modulo, plusMonths, plusSeconds } from '../values/calendar.ts';
import { digitsOf, formatMoment, readMoment, withoutZeros } from '../values/moments.ts';
import { timeOutOfRange } from '../values/refusals.ts';
import { DATE, hasClock, INTEGER, TIMESTAMP, unlimited } from '../values/types.ts';
import { option, whole } from './signature.ts';

interface Span {
  months?: number;
  days?: number;
  seconds?: number;
  micros?: number;
}

const UNITS: Record<string, Span> = {
  year: { months: 12 },
  month: { months: 1 },
  week: { days: 7 },
  day: { days: 1 },
  hour: { seconds: 3600 },
  minute: { seconds: 60 },
  second: { seconds: 1 },
  millisecond: { micros: 1000 },
  microsecond: { micros: 1 },
};

const unitNamed = (word: string, at: number) =>
  option({ ...constant(DATE, word.replace(/s$/i, '')), at }, 'INTERVAL', UNITS);

/** From `2 days 3 hours`. */
function spanOf(text: string, at: number): Span {
  if (!/^(\s*[+-]?\d{1,9}\s*[a-z]+)+\s*$/i.test(text))
    throw new Mistake(
      'This interval cannot be read',
      "Write whole numbers with units, as in INTERVAL '1 day 2 hours'.",
      at,
    );
  const span = { months: 0, days: 0, seconds: 0, micros: 0 };
  for (const [, count, word] of text.matchAll(/([+-]?\d+)\s*([a-z]+)/gi))
    for (const [field, size] of Object.entries(unitNamed(word!, at))) span[field as keyof Span] += Number(count) * size;
  return span;
}

function plus(moment: Moment, { months = 0, days = 0, seconds = 0, micros = 0 }: Span, times: number): Moment {
  if (!Number.isFinite(moment.days)) return moment;
  const total = Number(moment.fraction.slice(0, 6).padEnd(6, '0')) + micros * times;
  const fraction = withoutZeros(digitsOf(modulo(total, 1e6), 6) + moment.fraction.slice(6));
  const day = plusMonths(moment.days, months * times) + days * times;
  return plusSeconds({ days: day, seconds: moment.seconds, fraction }, seconds * times + Math.floor(total / 1e6));
}

/** With an INTERVAL a date becomes a timestamp, as in PostgreSQL. With Db2's `1 MONTH` it stays a date. */
export function shifted(start: Term, sign: 1 | -1, { is, unit, at }: Duration, amount: Term): Term {
  const isDate = start.type.kind === 'date';
  if (!isDate && !hasClock(start.type)) throw mismatch(start, 'A duration', 'a date or a time');
  const span = is === 'interval' ? spanOf(`${amount.constant} ${unit ?? ''}`, at) : unitNamed(unit!, at);
  const times = is === 'interval' ? constant(INTEGER, '1') : whole(amount, 'A duration');
  const type = isDate && (is === 'interval' || span.seconds || span.micros) ? TIMESTAMP : unlimited(start.type);
  return strict(type, [converted(start, type), times], (value, count) => {
    const moment = plus(readMoment(value, type.kind), span, sign * Number(count));
    return formatMoment({ ...moment, seconds: moment.seconds % DAY }, type.kind);
  });
}

const daysIn = (date: string) => readMoment(date, 'date').days;

export function dateArithmetic(operator: '+' | '-', a: Term, b: Term): Term {
  const isDate = (term: Term) => term.type.kind === 'date';
  if (operator === '-' && [a, b].every((term) => isDate(term) || term.isUntyped))
    return strict(INTEGER, [converted(a, DATE), converted(b, DATE)], (x, y) => {
      const difference = daysIn(x) - daysIn(y);
      if (!Number.isFinite(difference)) throw timeOutOfRange();
      return String(difference);
    });
  const [date, count] = operator === '+' && isDate(b) ? [b, a] : [a, b];
  if (!isDate(date) || !(count.isUntyped || count.type.kind === 'integer' || count.type.kind === 'decimal'))
    throw new Mistake(
      `There is no ${a.type.type} ${operator} ${b.type.type}`,
      "Add an INTERVAL '1' DAY or the like. For the seconds between two times, subtract their EXTRACT(EPOCH FROM ...).",
    );
  const sign = operator === '+' ? 1 : -1;
  return strict(DATE, [date, whole(count, operator)], (x, days) =>
    formatMoment(midnight(daysIn(x) + sign * Number(days)), 'date'),
  );
}
