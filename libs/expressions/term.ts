import type { ColumnType } from '../model/table.ts';
import type { Row, Value } from './expression.ts';
import { Mistake, placed } from './syntax/mistake.ts';
import { cast, unchanged } from './values/casts.ts';
import { BOOLEAN, MOMENTS, NUMBERS, NUMERIC, standard, TEXT, TEXTS, unlimited } from './values/types.ts';

/** A compiled part of an expression. */
export interface Term {
  type: ColumnType;
  run(row: Row): Value;
  /** Its value, if that is the same for every row. */
  constant?: Value;
  /** Text that takes the type of what it meets, as a string literal does. */
  isUntyped?: boolean;
  at?: number;
}

/** Makes the term of an operator or a function, whose name is given as messages show it. */
export type Builder = (args: Term[], name: string) => Term;

export const constant = (type: ColumnType, value: Value): Term => ({ type, constant: value, run: () => value });

export const untyped = (value: Value): Term => ({ ...constant(TEXT, value), isUntyped: true });

/** `run` must depend on the inputs alone. If those are constants, so is the result. */
export function derived(type: ColumnType, inputs: Term[], run: Term['run']): Term {
  return inputs.every((input) => input.constant !== undefined)
    ? constant(type, run(undefined as never))
    : { type, run };
}

/** NULL if any input is. */
export function strict(type: ColumnType, inputs: Term[], compute: (...values: string[]) => Value): Term {
  const runs = inputs.map((input) => input.run);
  const [first, second] = runs as [Term['run'], Term['run']];
  const fixed = inputs[1]?.constant;
  if (runs.length === 1 || (runs.length === 2 && typeof fixed === 'string'))
    return derived(type, inputs, (row) => {
      const a = first(row);
      return a === null ? null : runs.length === 1 ? compute(a) : compute(a, fixed!);
    });
  if (runs.length === 2)
    return derived(type, inputs, (row) => {
      const a = first(row);
      const b = second(row);
      return a === null || b === null ? null : compute(a, b);
    });
  return derived(type, inputs, (row) => {
    const values = runs.map((run) => run(row));
    return values.includes(null) ? null : compute(...(values as string[]));
  });
}

export function converted(term: Term, type: ColumnType): Term {
  return placed(term.at, () => {
    const convert = cast(term.type, type);
    const result =
      convert === unchanged ? { type, run: term.run, constant: term.constant } : strict(type, [term], convert);
    return { ...result, at: term.at };
  });
}

export const asText = (term: Term) => converted(term, TEXT);

export function mismatch(term: Term, user: string, wanted: string): Mistake {
  return new Mistake(`${user} needs ${wanted}, but this is ${term.type.type}`, 'Convert it with CAST.', term.at);
}

export function asTruth(term: Term, user: string): Term {
  if (term.isUntyped || term.type.kind === 'boolean') return converted(term, BOOLEAN);
  const problem = `${user} needs a truth value, but this is ${term.type.type}`;
  throw new Mistake(problem, 'Compare it with something.', term.at);
}

function wider(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (a.kind !== b.kind) {
    const family = [NUMBERS, MOMENTS, TEXTS].find((kinds) => kinds.includes(a.kind) && kinds.includes(b.kind));
    if (!family) return undefined;
    const [narrow, wide] = family.indexOf(a.kind) < family.indexOf(b.kind) ? [a, b] : [b, a];
    return unlimited(family === MOMENTS ? { ...wide, scale: Math.max(wide.scale ?? 6, narrow.scale ?? 6) } : wide);
  }
  if (a.type === b.type && a.padded === b.padded && a.scale === b.scale) return a;
  if (a.kind === 'other') return undefined;
  if (a.kind === 'enum') return TEXT;
  if (a.kind === 'integer' || a.kind === 'float') return (a.size ?? 8) >= (b.size ?? 8) ? a : b;
  // Among texts, the first decides whether trailing blanks count.
  if (a.kind === 'text' && !a.padded && a.type !== 'text') return standard({ kind: 'text', type: 'varchar' });
  return unlimited(a.kind !== 'text' && (b.scale ?? 0) > (a.scale ?? 0) ? b : a);
}

/** The type that holds the values of all. */
export function commonType(terms: Term[], user: string): ColumnType {
  let type: ColumnType | undefined;
  for (const term of terms.filter(({ isUntyped }) => !isUntyped)) {
    const next: ColumnType | undefined = type ? wider(type, term.type) : term.type;
    const problem = `${user} cannot mix ${type?.type} with ${term.type.type}`;
    if (!next) throw new Mistake(problem, 'Convert one of them with CAST.', term.at);
    type = next;
  }
  const open = terms.filter((term) => term.isUntyped && term.constant !== null);
  if (!type || open.length === 0) return type ?? TEXT;
  // What a variable or a user's function gives may have a fraction.
  if (type.kind === 'integer' && open.some((term) => term.constant === undefined)) return NUMERIC;
  return type.kind === 'enum' ? TEXT : type.kind === 'text' ? wider(type, TEXT)! : unlimited(type);
}

export function checkCount(args: unknown[], name: string, least: number, most = least): void {
  if (args.length >= least && args.length <= most) return;
  const count = most === least ? least : most === Infinity ? `${least} or more` : `${least} to ${most}`;
  const problem = `${name} takes ${count} argument${count === 1 ? '' : 's'}, but has ${args.length}`;
  throw new Mistake(problem, args.length < least ? 'Add what is missing.' : 'Remove the rest.');
}
