import prettyBytes from 'pretty-bytes';

type Amount = number | null | undefined;

export const UNKNOWN = '–';

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const known = (format: (value: number) => string) => (value: Amount) =>
  value === null || value === undefined ? UNKNOWN : format(value);

export const count = known(whole.format);
export const compact = known((value) => short.format(Math.round(value * 100) / 100));
export const bytes = known(prettyBytes);

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export const duration = known((ms) => {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ['ms', 1];
  return `${Number((ms / size).toFixed(ms / size < 10 ? 1 : 0))} ${unit}`;
});

/** The server stops counting a queue map's at this many. */
const MOST_EXCEPTIONS = 10_000;
export const openExceptions = (maps: { openExceptions: Amount }[], format = count) =>
  format(sum(maps.map((map) => map.openExceptions))) +
  (maps.some((map) => map.openExceptions === MOST_EXCEPTIONS) ? '+' : '');

export const lag = (seconds: Amount) => duration(seconds && seconds * 1000);

export const plural = (number: number, noun: string) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** "out-of-sync" becomes "Out of sync". */
export const label = (word: string) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll('-', ' ');

export const sum = (amounts: Amount[]) =>
  amounts.some((amount) => typeof amount === 'number')
    ? amounts.reduce<number>((total, amount) => total + (amount ?? 0), 0)
    : null;
