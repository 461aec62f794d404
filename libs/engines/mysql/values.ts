import { type Fitter, fitterOf, misfit } from '../common/exact-values.ts';
import { floatText } from '../common/floats.ts';
import type { Value } from '../common/text-batch.ts';
import type { MyColumn } from './catalog.ts';
import { literal, quote } from './dialect.ts';

/** An expression for the column that the driver hands over without loss: the server prints a FLOAT with six digits. */
export function selected({ name, kind, baseType, declared }: MyColumn, alias = ''): string {
  const column = `${alias}${quote(name)}`;
  if (kind === 'float') return `CAST(${column} AS DOUBLE)`;
  // The driver would parse a geometry. HEX would give NULL for a value that is over half a packet long.
  if (baseType === 'geometry') return `CAST(${column} AS BINARY)`;
  return /^(bit|year)|zerofill$/.test(declared) ? `${column} + 0` : column;
}

/** Turns what the driver gives for `selected` into the form in which values travel. */
export function textOf({ kind, size, scale }: MyColumn): (value: unknown) => Value {
  const convert = (value: unknown) => {
    if (kind === 'float') return floatText(value as number, size);
    if (kind === 'binary') return `\\x${(value as Buffer).toString('hex')}`;
    const isTime = kind === 'time' || kind === 'timestamp' || kind === 'timestamptz';
    const text = isTime && scale ? (value as string).replace(/\.0*$|(\.\d*?[1-9])0*$/, '$1') : String(value);
    return kind === 'timestamptz' ? `${text}+00` : text;
  };
  return (value) => (value === null ? null : convert(value));
}

/** Adds what this server would change without an error, even in strict mode. */
export function myFitterOf(column: MyColumn): Fitter {
  const fit = fitterOf(column);
  const { kind, size, padded, dataType, declared, labels } = column;
  const only = (holds: (value: string) => boolean, why: string) => (value: string) => {
    const fitted = fit(value);
    if (!holds(fitted)) throw misfit(column, why);
    return fitted;
  };
  if (dataType === 'enum') return only((value) => labels.includes(value), 'it is not one of the labels');
  if (dataType === 'set') {
    const inOrder = (value: string) => labels.filter((label) => value.split(',').includes(label)).join() === value;
    return only(inOrder, 'it is not a list of the labels in their order');
  }
  if (dataType === 'year')
    return only((value) => value === '0' || value.length === 4, 'it would be taken for a short year');
  if (dataType === 'bit') return only((value) => !value.startsWith('-'), 'it is negative');
  if (kind === 'text' && padded) return (value) => fit(value.replace(/(?<! ) +$/, ''));
  if (kind !== 'float') return fit;
  const stored = (value: string) => (size === 4 ? Math.fround(Number(value)) : Number(value));
  const digits = /,(\d+)\)/.exec(declared)?.[1];
  const finite = only((value) => Number.isFinite(stored(value)), 'it is not a finite number');
  return (value) => {
    const number = stored(finite(value));
    if (digits && stored(number.toFixed(Number(digits))) !== number) throw misfit(column, 'it would be rounded');
    return number.toExponential();
  };
}

/** For a value that has been fitted to the column. */
export function literalOf({ kind }: MyColumn, value: string): string {
  if (kind === 'integer' || kind === 'decimal' || kind === 'float') return value;
  if (kind === 'binary') return `x'${value.slice(2)}'`;
  return kind === 'date' || kind === 'timestamp' ? `'${value}'` : literal(value);
}
