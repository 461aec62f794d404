import sql, { raw, type Sql } from 'sql-template-tag';
import { type Fitter, fitterOf, misfit } from '../common/exact-values.ts';
import type { Value } from '../common/text-batch.ts';
import type { Db2Column } from './catalog.ts';

const LONGEST_DECFLOAT_TEXT = 42;
/** The smallest normal value of each size of float. Db2 has none below them. */
const SMALLEST_FLOAT: Record<number, number> = { 4: 2 ** -126, 8: 2 ** -1022 };

/** An expression of the column's type. Db2 itself reads the text of numbers and times, so the driver cannot round. */
export function typed(column: Db2Column, value: Value): Sql {
  const type = raw(column.type);
  switch (column.kind) {
    case 'binary':
      // The driver binds NULL as text, which Db2 does not take for bytes.
      return value === null ? sql`CAST(NULL AS ${type})` : sql`CAST(${Buffer.from(value.slice(2), 'hex')} AS ${type})`;
    case 'text':
      return sql`CAST(${value} AS ${type})`;
    case 'xml':
      return sql`XMLPARSE(DOCUMENT CAST(${value} AS CLOB(1G OCTETS)) PRESERVE WHITESPACE)`;
    default: {
      const text = column.family === 'DECFLOAT' && value !== null ? withinDecfloatText(value) : value;
      return sql`CAST(CAST(${text} AS VARCHAR(64)) AS ${type})`;
    }
  }
}

function significant(number: string): { digits: string; exponent: number } {
  const [whole = '', fraction = ''] = number.replace('-', '').split('.');
  const all = `${whole}${fraction}`.replace(/^0+/, '');
  const digits = all.replace(/(?<!0)0+$/, '');
  return { digits: digits || '0', exponent: digits ? all.length - digits.length - fraction.length : 0 };
}

function withinDecfloatText(number: string): string {
  if (number.length <= LONGEST_DECFLOAT_TEXT) return number;
  const { digits, exponent } = significant(number);
  return `${number.startsWith('-') ? '-' : ''}${digits}E${exponent}`;
}

/** The shared checks, and Db2's own limits. */
export function db2Fitter(column: Db2Column): Fitter {
  const fit = fitterOf(column);
  const { kind, family, size = 0, type } = column;
  const unless = (holds: (value: string) => boolean, why: string, state: string): Fitter => {
    return (value) => {
      const fitted = fit(value);
      if (!holds(fitted)) throw misfit(column, why, state);
      return fitted;
    };
  };
  if (family === 'DECFLOAT') {
    const [precision, mostExponent] = type === 'DECFLOAT(16)' ? [16, 384] : [34, 6144];
    const holds = (value: string) => {
      const { digits, exponent } = significant(value);
      return digits.length <= precision && Math.abs(exponent + digits.length - 1) < mostExponent;
    };
    const check = unless(holds, 'it has too many digits', '22003');
    return (value) => {
      if (/^(NaN|-?Infinity)$/.test(value)) return value;
      const fitted = check(value);
      // Unlike other decimals, it keeps trailing zeros.
      return value.includes('.') ? value : fitted;
    };
  }
  if (kind === 'float') {
    const holds = (value: string) => {
      const magnitude = Math.abs(size === 4 ? Math.fround(Number(value)) : Number(value));
      return Number(value) === 0 || (magnitude >= SMALLEST_FLOAT[size]! && Number.isFinite(magnitude));
    };
    return unless(holds, 'Db2 has no such number', '22003');
  }
  if (kind === 'time') return (value) => fit(value).replace(/\..*/, '');
  if (kind === 'text' && column.units !== 'CODEUNITS32') {
    const length = column.units === 'OCTETS' ? Buffer.byteLength : (value: string) => value.length;
    // Blanks that fill a value up count for nothing where it is filled up again.
    const kept = (value: string) => (column.padded ? value.replace(/(?<! ) +$/, '') : value);
    const check = unless((value) => length(value) <= size, 'it is too long', '22001');
    return (value) => check(kept(value));
  }
  return fit;
}
