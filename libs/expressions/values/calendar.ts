import { isOnCalendar } from '../../model/time.ts';
import { timeOutOfRange } from './refusals.ts';

export const DAY = 86_400;

/** A date, a time or both. */
export interface Moment {
  /** Since 1970, and infinite for `infinity`. 0 for a time of day. */
  days: number;
  seconds: number;
  /** The digits after the point, of which some engines have twelve. No trailing zeros. */
  fraction: string;
}

export const midnight = (days: number): Moment => ({ days, seconds: 0, fraction: '' });

export const modulo = (value: number, divisor: number) => ((value % divisor) + divisor) % divisor;

/** Year 0 is 1 BC. Counting years from March puts the leap day last. */
export function daysOf(year: number, month: number, day: number): number {
  const years = month > 2 ? year : year - 1;
  const leapDays = Math.floor(years / 4) - Math.floor(years / 100) + Math.floor(years / 400);
  return years * 365 + leapDays + Math.floor((153 * ((month + 9) % 12) + 2) / 5) + day - 719_469;
}

export function checkedDays(year: number, month: number, day: number): number {
  if (!isOnCalendar(year, month, day)) throw timeOutOfRange();
  return daysOf(year, month, day);
}

export function dateOf(days: number): { year: number; month: number; day: number } {
  let year = Math.floor((days + 719_468) / 365.2425) + 1;
  while (daysOf(year, 3, 1) > days) year--;
  const sinceMarch = days - daysOf(year, 3, 1);
  const months = Math.floor((5 * sinceMarch + 2) / 153);
  const day = sinceMarch - Math.floor((153 * months + 2) / 5) + 1;
  return months < 10 ? { year, month: months + 3, day } : { year: year + 1, month: months - 9, day };
}

/** Monday is 1, and Sunday 7. */
export const weekday = (days: number) => modulo(days + 3, 7) + 1;

export const dayOfYear = (days: number) => days - daysOf(dateOf(days).year, 1, 1) + 1;

export function plusSeconds({ days, seconds, fraction }: Moment, more: number): Moment {
  return { days: days + Math.floor((seconds + more) / DAY), seconds: modulo(seconds + more, DAY), fraction };
}

/** The 31st becomes the last day of a shorter month. */
export function plusMonths(days: number, more: number): number {
  const { year, month, day } = dateOf(days);
  const first = (months: number) => daysOf(Math.floor(months / 12), modulo(months, 12) + 1, 1);
  const months = year * 12 + month - 1 + more;
  return Math.min(first(months) + day - 1, first(months + 1) - 1);
}
