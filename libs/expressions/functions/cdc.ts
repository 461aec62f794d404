import { Mistake, placed } from '../syntax/mistake.ts';
import { asText, type Builder, checkCount, converted, mismatch, strict, type Term } from '../term.ts';
import { checkedDays, dateOf, daysOf, midnight } from '../values/calendar.ts';
import { isSpecial, parseDecimal } from '../values/decimal.ts';
import { formatMoment, readMoment } from '../values/moments.ts';
import { badTimeFormat, notValid, timeOutOfRange } from '../values/refusals.ts';
import { translate, trimEnd, trimmed, trimStart } from '../values/text.ts';
import { DATE, hasClock, INTEGER, NUMBERS, NUMERIC, TEXT, TEXTS, TIME, TIMESTAMP, typeNamed } from '../values/types.ts';
import { dateFormat, decimalFormat } from './java-formats.ts';
import { option, signature, text, whole } from './signature.ts';

const LAYOUTS = {
  '*YMD': 'YYMMDD',
  '*MDY': 'MMDDYY',
  '*DMY': 'DDMMYY',
  '*YYMD': 'YYYYMMDD',
  '*CYMD': 'CYYMMDD',
  '*JUL': 'YYJJJ',
  '*CJUL': 'CYYJJJ',
  '*YJUL': 'YYYYJJJ',
};
const CENTURY_LAYOUTS = {
  '*YMD': 'YYMMDD',
  '*MDY': 'MMDDYY',
  '*DMY': 'DDMMYY',
  '*YM': 'YYMM',
  '*MY': 'MMYY',
  '*JUL': 'YYJJJ',
};

/** A number has lost its leading zeros, which it gets back. */
function digitsIn(term: Term, name: string, count: number): Term {
  if (TEXTS.includes(term.type.kind)) return strict(TEXT, [term], trimmed);
  if (!NUMBERS.includes(term.type.kind)) throw mismatch(term, name, 'text or a number');
  return strict(TEXT, [asText(term)], (value) =>
    value[0] === '-' ? 'negative' : value.replace(/\.0+$/, '').padStart(count, '0'),
  );
}

function readDate(value: string, layout: string, firstOf1900s = 40): number {
  const digits = value.replace(/[-/]/g, '');
  if (digits.length !== layout.length || /\D/.test(digits)) throw badTimeFormat(layout);
  const field = (letter: string) =>
    layout.includes(letter) ? Number(digits.slice(layout.indexOf(letter), layout.lastIndexOf(letter) + 1)) : undefined;
  const isOld = layout.includes('C') ? field('C') === 0 : field('Y')! >= firstOf1900s;
  const year = field('Y')! + (layout.includes('YYYY') ? 0 : isOld ? 1900 : 2000);
  const day = field('J');
  const days = day === undefined ? checkedDays(year, field('M')!, field('D') ?? 1) : daysOf(year, 1, day);
  if (year === 0 || dateOf(days).year !== year) throw timeOutOfRange();
  return days;
}

const toDate: Builder = (args, name) => {
  checkCount(args, name, 2);
  const layout = option(args[1]!, name, LAYOUTS);
  return strict(DATE, [digitsIn(args[0]!, name, layout.length)], (value) =>
    formatMoment(midnight(readDate(value, layout)), 'date'),
  );
};

const toTime: Builder = (args, name) => {
  checkCount(args, name, 1);
  if (hasClock(args[0]!.type)) return converted(args[0]!, TIME);
  return strict(TIME, [digitsIn(args[0]!, name, 6)], (value) => {
    const parts = /^(\d\d?)(\d\d)(\d\d)$/.exec(value) ?? /^(\d\d?)[:,. ]+(\d\d?)(?:[:,. ]+(\d\d?))?$/.exec(value);
    if (!parts || (args[0]!.type.kind !== 'text' && value.includes('.'))) throw badTimeFormat('HHMMSS');
    if (Number(parts[3]) > 59) throw timeOutOfRange();
    return formatMoment(readMoment(`${parts[1]}:${parts[2]}:${parts[3] ?? 0}`, 'time'), 'time');
  });
};

/** Each says which part of the text to change, as its start and its end. */
const REACHES: Record<string, (value: string, old: string) => [number, number]> = {
  '*ALL': (value) => [0, value.length],
  '*LEAD': (value, old) => [0, value.length - trimStart(value, old).length],
  '*TRAIL': (value, old) => [trimEnd(value, old).length, value.length],
};

const toCharFormat: Builder = (args, name) => {
  checkCount(args, name, 2);
  const [value, { constant: pattern, at }] = args as [Term, Term];
  if (typeof pattern !== 'string') throw new Mistake(`${name} needs a constant pattern`, 'Write it as a string.', at);
  const { kind } = value.type;
  if (TEXTS.includes(kind)) return asText(value);
  if (NUMBERS.includes(kind))
    return strict(
      TEXT,
      [converted(value, NUMERIC)],
      placed(at, () => decimalFormat(pattern)),
    );
  if (kind !== 'date' && !hasClock(value.type)) throw mismatch(value, name, 'a number, a date, a time or text');
  const format = placed(at, () => dateFormat(pattern, kind !== 'time'));
  return strict(TEXT, [value], (moment) => format(readMoment(moment, kind)));
};

export const CDC_FUNCTIONS: Record<string, Builder> = {
  '%upper': signature([text], TEXT, (value) => value.toUpperCase()),
  '%lower': signature([text], TEXT, (value) => value.toLowerCase()),
  '%proper': signature([text], TEXT, (value) =>
    value.toLowerCase().replace(/(?<![^ ])./gu, (first) => first.toUpperCase()),
  ),
  '%concat'(args, name) {
    checkCount(args, name, 1, Infinity);
    return strict(TEXT, args.map(asText), (...values) => values.join(''));
  },
  '%replace'(args, name) {
    checkCount(args, name, 4);
    const reach = option(args[1]!, name, REACHES);
    const inputs = args.toSpliced(1, 1).map((arg) => text(arg, name));
    return strict(TEXT, inputs, (value, old, partners) => {
      const [start, end] = reach(value, old);
      return value.slice(0, start) + translate(value.slice(start, end), old, partners) + value.slice(end);
    });
  },
  '%tochar'(args, name) {
    checkCount(args, name, 2);
    const { constant: size, at = 0 } = whole(args[1]!, name);
    if (!size) throw new Mistake(`${name} needs a constant length`, 'Write it as a number.', at);
    const sized = (words: string) => typeNamed({ at, words, modifiers: [Number(size)] });
    // As a CHAR, it would lose its padding in the next function.
    return strict(sized('varchar'), [converted(args[0]!, sized('char'))], (value) => value);
  },
  '%tocharformat': toCharFormat,
  '%tonumber': signature([asText], NUMERIC, (value) => {
    const number = parseDecimal(value);
    if (isSpecial(number)) throw notValid('number');
    return number;
  }),
  '%todate': toDate,
  '%totime': toTime,
  '%todatetime'(args, name) {
    checkCount(args, name, args[0]?.type.kind === 'date' ? 2 : 3, 3);
    const date = args[0]!.type.kind === 'date' ? args[0]! : toDate(args.slice(0, 2), name);
    return strict(TIMESTAMP, [date, toTime(args.slice(-1), name)], (day, time) =>
      formatMoment(readMoment(`${day} ${time}`, 'timestamp'), 'timestamp'),
    );
  },
  '%century'(args, name) {
    checkCount(args, name, 2, 3);
    const layout = option(args[1]!, name, CENTURY_LAYOUTS);
    const inputs = [digitsIn(args[0]!, name, layout.length), ...args.slice(2).map((line) => whole(line, name))];
    return strict(INTEGER, inputs, (value, line = '40') =>
      String(dateOf(readDate(value, layout, Number(line))).year).slice(0, 2),
    );
  },
};
