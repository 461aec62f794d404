import Big from 'big.js';
import { Mistake } from '../syntax/mistake.ts';
import { dateOf, dayOfYear, type Moment, weekday } from '../values/calendar.ts';
import { big, isSpecial } from '../values/decimal.ts';
import { digitsOf } from '../values/moments.ts';
import { notFinite, timeOutOfRange } from '../values/refusals.ts';
import { trimEnd } from '../values/text.ts';

const unquoted = (text: string) => text.replace(/''|'/g, (quotes) => quotes.slice(1));

const AFFIX = "((?:'[^']*'|[^'#0,.;¤‰])*)";
const SIDE = `${AFFIX}([#,]*(?:0[0,]*)?)(?:\\.(0*)(#*))?${AFFIX}`;
const DECIMAL_PATTERN = new RegExp(`^${SIDE}(?:;${SIDE})?$`);

/** Java's DecimalFormat, without exponents and currencies. As there, a half goes to the even neighbour. */
export function decimalFormat(pattern: string): (value: string) => string {
  const match = pattern.length <= 200 && DECIMAL_PATTERN.exec(pattern);
  const [, prefix = '', whole = '', fixed = '', optional = '', suffix = '', minusPrefix, , , , minusSuffix = ''] =
    match || [];
  if (!/[#0]/.test(whole + fixed + optional) || whole.endsWith(','))
    throw new Mistake('This number pattern is not supported', 'Write one such as #,##0.00 or 0.0%;(0.0%).');
  const factor = (prefix + suffix).replace(/'[^']*'/g, '').includes('%') ? 100 : 1;
  const group = whole.includes(',') ? whole.length - whole.lastIndexOf(',') - 1 : Infinity;
  // Java takes #.## as #0.##, but #.00 as it stands.
  const leastDigits = whole.replace(/[#,]/g, '').length || Number(whole !== '' && fixed === '' && optional !== '');
  return (value) => {
    if (isSpecial(value)) throw notFinite('a number pattern');
    const rounded = big(value)
      .abs()
      .times(factor)
      .toFixed(fixed.length + optional.length, Big.roundHalfEven);
    const [before = '', after = ''] = rounded.split('.');
    const fraction = trimEnd(after, '0').padEnd(fixed.length, '0');
    const digits = (before === '0' && fraction ? '' : before).padStart(leastDigits, '0');
    const grouped = Array.from(digits, (digit, index) =>
      index > 0 && (digits.length - index) % group === 0 ? `,${digit}` : digit,
    );
    const number = grouped.join('') + (fraction && `.${fraction}`);
    if (value[0] === '-' && minusPrefix !== undefined) return unquoted(minusPrefix) + number + unquoted(minusSuffix);
    return (value[0] === '-' ? '-' : '') + unquoted(prefix) + number + unquoted(suffix);
  };
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');

const named = (name: string, count: number) => (count > 3 ? name : name.slice(0, 3));
const hourOf = ({ seconds }: Moment) => Math.floor(seconds / 3600);

/** `count` is how often the letter is repeated. A number gets at least that many digits. */
type Letter = (moment: Moment, count: number) => string | number;

const DATE_LETTERS: Record<string, Letter> = {
  y: ({ days }, count) => dateOf(days).year % (count === 2 ? 100 : Infinity),
  M: ({ days }, count) => (count > 2 ? named(MONTHS[dateOf(days).month - 1]!, count) : dateOf(days).month),
  d: ({ days }) => dateOf(days).day,
  D: ({ days }) => dayOfYear(days),
  E: ({ days }, count) => named(WEEKDAYS[weekday(days) - 1]!, count),
  u: ({ days }) => weekday(days),
};
const CLOCK_LETTERS: Record<string, Letter> = {
  H: hourOf,
  k: (moment) => hourOf(moment) || 24,
  h: (moment) => hourOf(moment) % 12 || 12,
  K: (moment) => hourOf(moment) % 12,
  a: (moment) => (hourOf(moment) % 24 < 12 ? 'AM' : 'PM'),
  m: ({ seconds }) => Math.floor(seconds / 60) % 60,
  s: ({ seconds }) => seconds % 60,
  S: ({ fraction }) => Number(fraction.padEnd(3, '0').slice(0, 3)),
};

/** Java's SimpleDateFormat, in English and without zones. */
export function dateFormat(pattern: string, hasDate: boolean): (moment: Moment) => string {
  const letters = { ...(hasDate && DATE_LETTERS), ...CLOCK_LETTERS };
  const pieces = [...pattern.matchAll(/''|'(?:[^']|'')*'|([a-zA-Z'])\1*|[^a-zA-Z']+/g)].map(([piece, letter]) => {
    if (!letter) return () => unquoted(piece);
    const field = letters[letter];
    if (!field)
      throw new Mistake(
        `The pattern cannot have ${letter} here`,
        `Use ${Object.keys(letters).join(' ')}, and put other letters between a pair of apostrophes.`,
      );
    return (moment: Moment) => {
      const value = field(moment, piece.length);
      return typeof value === 'number' ? digitsOf(value, piece.length) : value;
    };
  });
  return (moment) => {
    if (!Number.isFinite(moment.days) || dateOf(moment.days).year < 1) throw timeOutOfRange();
    return pieces.map((piece) => piece(moment)).join('');
  };
}
