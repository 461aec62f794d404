import type { Column } from '../../model/table.ts';
import { fault } from '../engine.ts';

/** Gives a value in the form that its column takes, or throws if the column would not hold it exactly. */
export type Fitter = (value: string) => string;

const NUMBER = /^-?(\d+)(?:\.(\d*?)0*)?$/;
const FLOAT = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;
const MOMENT = /^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(?:\.(\d*?)0*)?)?(\+00)?$/;
const PLAIN_MOMENT = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?$/;
const TIME = /^-?\d+:\d\d:\d\d(?:\.(\d*?)0*)?$/;
const TRUTH_DIGITS: Record<string, string> = { t: '1', f: '0' };

/** The message names the column and never the value. */
export function misfit({ name, type }: Column, why: string, sqlState = '22000') {
  return fault(sqlState, `the column ${name} (${type}) cannot hold the value exactly: ${why}`);
}

/**
 * Databases round, cut and pad without a word, so this checks first. Truth values become 1 and 0 for a column of
 * numbers, and times lose their "+00". What passes for a number, a time or bytes is safe to write into SQL as it is.
 */
export function fitterOf(column: Column): Fitter {
  const { kind, size, scale, padded } = column;
  const refuse = (why: string, sqlState?: string): never => {
    throw misfit(column, why, sqlState);
  };
  const checkFraction = (digits = '', most = scale) => {
    if (most !== undefined && digits.length > Math.max(most, 0))
      refuse('it has too many digits after the point', '22003');
  };
  switch (kind) {
    case 'boolean':
      return (value) =>
        /^[tf01]$/.test(value) ? (value === 't' || value === '1' ? 't' : 'f') : refuse('it is not a truth value');
    case 'integer':
    case 'decimal': {
      const digits = kind === 'integer' ? 0 : (scale ?? 0);
      const plainlyFits =
        digits < 0 ? /(?!)/ : new RegExp(`^-?\\d+${digits > 0 ? `(\\.\\d{0,${digits - 1}}[1-9])?` : ''}$`);
      return (value) => {
        if (plainlyFits.test(value)) return value;
        if (Object.hasOwn(TRUTH_DIGITS, value)) return TRUTH_DIGITS[value]!;
        const [, whole, fraction = ''] = NUMBER.exec(value) ?? refuse('it is not a finite number', '22003');
        checkFraction(fraction, kind === 'integer' ? 0 : scale);
        if (scale !== undefined && scale < 0 && whole !== '0' && !whole!.endsWith('0'.repeat(-scale)))
          refuse('it would be rounded', '22003');
        return `${value.startsWith('-') ? '-' : ''}${whole}${fraction && `.${fraction}`}`;
      };
    }
    case 'float':
      return (value) => (FLOAT.test(value) || /^(NaN|-?Infinity)$/.test(value) ? value : refuse('it is not a number'));
    case 'binary':
      return (value) => {
        if (!value.startsWith('\\x') || /[^0-9a-f]/.test(value.slice(2))) refuse('it is not bytes');
        const length = value.length / 2 - 1;
        if (size !== undefined && (padded ? length !== size : length > size)) refuse(`it has ${length} bytes`, '22001');
        return value;
      };
    case 'time':
      return (value) => {
        checkFraction((TIME.exec(value) ?? refuse('it is not a time', '22007'))[1]);
        return value;
      };
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return (value) => {
        if (kind !== 'date' && scale === 6 && PLAIN_MOMENT.test(value)) return value;
        const [, clock, fraction, zone] = MOMENT.exec(value) ?? refuse('it lies outside the years 1 to 9999', '22008');
        if (clock && kind === 'date') refuse('it has a time of day', '22008');
        checkFraction(fraction);
        return zone ? value.slice(0, -zone.length) : value;
      };
    default:
      return (value) => {
        // Blanks past the limit would be cut off with no error.
        const isTooLong =
          size !== undefined && value.length > size && (value.length > 2 * size || [...value].length > size);
        return isTooLong ? refuse(`it is longer than ${size} characters`, '22001') : value;
      };
  }
}
