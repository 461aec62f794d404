import iconv from 'iconv-lite';
import type { Column } from '../../model/table.ts';
import { type Fitter, fitterOf, misfit } from '../common/exact-values.ts';
import { isLob } from './types.ts';

const ERA = ' BC';
const SKIPPED_DAYS = /^1582-10-(0[5-9]|1[0-4])/;
const INTERVALS = /^[+-]?\d+(?:-\d+| \d\d:\d\d:\d\d(?:\.(\d*?)0*)?)$/;

/** Adds what Oracle would change in silence to the common checks. `encoding` is the database's character set. */
export function oracleFitter(column: Column, encoding: string): Fitter {
  const common = fitterOf(column);
  const fault = faultFinder(column, encoding);
  const isTime = column.kind === 'timestamp' || column.kind === 'timestamptz';
  return (value) => {
    const fitted = isTime && value.endsWith(ERA) ? common(value.slice(0, -ERA.length)) + ERA : common(value);
    const why = fault(fitted);
    if (why) throw misfit(column, why);
    return fitted;
  };
}

function faultFinder(column: Column, encoding: string): (value: string) => string | false {
  const { kind, type, baseType, scale } = column;
  const emptiness = (empty: string) => (value: string) =>
    value === empty && !isLob(column) && 'Oracle stores an empty value as NULL';
  switch (kind) {
    case 'decimal': {
      // FLOAT counts its precision in bits.
      const digits = baseType === 'FLOAT' ? Math.ceil(Number(/\d+/.exec(type)) * Math.log10(2)) : Infinity;
      return (value) => scale === undefined && !isExactNumber(value, digits) && 'it has too many digits';
    }
    case 'float':
      return (value) => Object.is(Number(value), -0) && 'Oracle has no negative zero';
    case 'timestamp':
    case 'timestamptz':
      return (value) => SKIPPED_DAYS.test(value) && !value.endsWith(ERA) && "Oracle's calendar skips that day";
    case 'binary':
      return emptiness('\\x');
    case 'other':
      return (value) => {
        const [found, fraction = ''] = INTERVALS.exec(value) ?? [];
        if (!found) return "it is not an interval in Oracle's form";
        return (
          fraction.length > Number(/SECOND\((\d)/.exec(type)?.[1] ?? 0) && 'it has too many digits after the point'
        );
      };
    default: {
      const holds = repertoireOf(baseType.startsWith('N') ? 'UTF' : encoding);
      const isEmpty = emptiness('');
      return (value) =>
        isEmpty(value) || (!holds(value) && `the character set ${encoding} lacks one of its characters`);
    }
  }
}

/** A NUMBER has twenty digits in base 100, and an exponent of its own. */
function isExactNumber(value: string, mostDigits: number): boolean {
  const [whole = '', fraction = ''] = value.replace('-', '').split('.');
  const digits = (whole.length % 2 === 0 ? whole : `0${whole}`) + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return true;
  const last = digits.search(/[1-9]0*$/);
  const pairs = (last >> 1) - (first >> 1) + 1;
  return pairs <= 20 && last - first < mostDigits && fraction.search(/[1-9]|$/) < (whole === '0' ? 130 : Infinity);
}

/** Oracle replaces a character that its character set lacks. Of a set that is not known here, only ASCII is trusted. */
function repertoireOf(encoding: string): (text: string) => boolean {
  if (encoding.includes('UTF')) return () => true;
  const [, windows, iso] = /MSWIN(\d+)$|ISO8859P(\d+)$/.exec(encoding) ?? [];
  const name = windows ? `windows-${windows}` : `iso-8859-${iso}`;
  const known = iconv.encodingExists(name) ? name : 'ascii';
  return (text) => !text.includes('\uFFFD') && iconv.decode(iconv.encode(text, known), known) === text;
}
