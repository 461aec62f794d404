import type { ColumnType } from '../../model/table.ts';
import type { Value } from '../expression.ts';
import { Mistake } from '../syntax/mistake.ts';
import { asText, type Builder, checkCount, converted, mismatch, strict, type Term } from '../term.ts';
import { INTEGER, NUMERIC, TEXTS } from '../values/types.ts';

/** Checks an argument of the named function, and converts it to what the function works on. */
export type Parameter = (term: Term, name: string) => Term;

export const text: Parameter = (term, name) => {
  if (!TEXTS.includes(term.type.kind)) throw mismatch(term, name, 'text');
  return asText(term);
};

export const textWithPadding: Parameter = (term, name) => (term.type.kind === 'text' ? term : text(term, name));

/** Its values are small enough for a JavaScript number. */
export const whole: Parameter = (term, name) => {
  const { kind, scale } = term.type;
  if (term.isUntyped || kind === 'integer' || (kind === 'decimal' && scale === 0)) return converted(term, INTEGER);
  throw mismatch(term, name, 'an integer');
};

export const exact: Parameter = (term, name) => {
  if (term.isUntyped || term.type.kind === 'integer' || term.type.kind === 'decimal') return converted(term, NUMERIC);
  throw mismatch(term, name, 'an integer or a decimal');
};

/** A function that gives NULL for NULL. The last `optional` arguments may be left out. */
export function signature(
  parameters: Parameter[],
  result: ColumnType,
  compute: (...values: string[]) => Value,
  optional = 0,
): Builder {
  return (args, name) => {
    checkCount(args, name, parameters.length - optional, parameters.length);
    const inputs = args.map((arg, index) => parameters[index]!(arg, name));
    return strict(result, inputs, compute);
  };
}

/** The entry that a constant argument names, in any letter case. */
export function option<Entry>(term: Term, name: string, entries: Record<string, Entry>): Entry {
  const key = Object.keys(entries).find((one) => one.toLowerCase() === term.constant?.toLowerCase());
  if (key !== undefined) return entries[key]!;
  throw new Mistake(`${name} does not take this`, `Write one of ${Object.keys(entries).join(', ')}.`, term.at);
}
