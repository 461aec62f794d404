/** Microseconds since 1970, UTC. For commit times only: column values are never parsed. */
export type Micros = number;

/** Commits come many to a second, and formatting a date is slow. */
const last = { second: Number.NaN, text: '' };

export function isoMicros(time: Micros): string {
  const second = Math.floor(time / 1_000_000);
  if (second !== last.second) Object.assign(last, { second, text: new Date(second * 1000).toISOString().slice(0, 20) });
  return `${last.text}${String(time - second * 1_000_000).padStart(6, '0')}Z`;
}

/** MySQL takes dates that are not: a month or day of zero, and the 30th of February. */
export function isOnCalendar(year: number, month: number, day: number): boolean {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = month === 2 ? 28 + Number(isLeap) : 30 + ((month + (month >> 3)) & 1);
  return month >= 1 && month <= 12 && day >= 1 && day <= days;
}
