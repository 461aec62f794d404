import type { ColumnType } from '../../model/table.ts';
import type { Value } from '../expression.ts';
import { Mistake, placed } from '../syntax/mistake.ts';
import { asTruth, type Builder, commonType, converted, derived, strict, type Term } from '../term.ts';
import { likeToRegExp } from '../values/like.ts';
import { compareValues, isOrdered } from '../values/order.ts';
import { lower, withoutPadding } from '../values/text.ts';
import { BOOLEAN, DOUBLE, TEXT, unlimited } from '../values/types.ts';
import { text, textWithPadding } from './signature.ts';

/** The type in which an operator works on two values. */
export function operandType(a: Term, b: Term, name: string): ColumnType {
  const type = commonType([a, b], name);
  const typed = [a, b].filter((term) => !term.isUntyped).map((term) => term.type);
  if (type.kind === 'float' && typed.some(({ kind }) => kind !== 'float')) return DOUBLE;
  if (type.kind !== 'text') return unlimited(type);
  // Beside a CHAR, trailing blanks count only in a TEXT.
  const fixed = typed.find((one) => one.padded);
  return fixed && typed.every((one) => one.padded || one.type !== 'text') ? unlimited(fixed) : TEXT;
}

function comparer(type: ColumnType, name: string, needsOrder: boolean) {
  if (isOrdered(type) || (type.kind === 'enum' && !needsOrder)) return compareValues(type);
  throw new Mistake(`${name} cannot compare values of type ${type.type}`, 'Cast them to TEXT to compare their text.');
}

/** An enum's labels are not in the order of their text. */
export function checkOrder(terms: Term[], name: string): void {
  for (const { type } of terms) comparer(type, name, true);
}

/** The results for less, equal and greater. */
const OUTCOMES = { '=': 'ftf', '<>': 'tft', '<': 'tff', '<=': 'ttf', '>': 'fft', '>=': 'ftt' };

export function comparison(operator: keyof typeof OUTCOMES, a: Term, b: Term, name: string): Term {
  const type = operandType(a, b, name);
  if (operator !== '=' && operator !== '<>') checkOrder([a, b], name);
  const compare = comparer(type, name, false);
  const outcomes = [...OUTCOMES[operator]];
  return strict(BOOLEAN, [converted(a, type), converted(b, type)], (x, y) => outcomes[compare(x, y) + 1]!);
}

/** AND stops at the first false, and OR at the first true. */
function connective(decisive: 't' | 'f', terms: Term[]): Term {
  const runs = terms.map((term) => term.run);
  const otherwise = decisive === 't' ? 'f' : 't';
  return derived(BOOLEAN, terms, (row) => {
    let result: Value = otherwise;
    for (const run of runs) {
      const value = run(row);
      if (value === decisive) return value;
      if (value === null) result = null;
    }
    return result;
  });
}

/** Evaluates the subject once, however often the term that `build` makes reads it. */
export function sharing(subject: Term, build: (shared: Term) => Term): Term {
  if (subject.constant !== undefined) return build(subject);
  let value: Value = null;
  const { type, run } = build({ ...subject, run: () => value });
  return {
    type,
    run(row) {
      value = subject.run(row);
      return run(row);
    },
  };
}

/** Kinds in which equal values are spelt alike, but for padding. */
const SPELT_ONCE = ['integer', 'text', 'uuid', 'date', 'boolean', 'binary'];

const isIn: Builder = ([subject, ...members], name) => {
  const constants = members.filter((member) => member.constant !== undefined);
  const type = constants.length > 1 ? unlimited(commonType([subject!, ...constants], name)) : undefined;
  const listed = members.map((member) => (type && member.constant !== undefined ? converted(member, type) : member));
  if (type && constants.length === members.length && SPELT_ONCE.includes(type.kind)) {
    const key = (value: string) => (type.kind === 'text' && type.padded ? withoutPadding(value) : value);
    const keys = new Set(listed.map((member) => (member.constant === null ? null : key(member.constant!))));
    const otherwise = keys.has(null) ? null : 'f';
    return strict(BOOLEAN, [converted(subject!, type)], (value) => (keys.has(key(value)) ? 't' : otherwise));
  }
  return sharing(subject!, (shared) =>
    connective(
      't',
      listed.map((member) => comparison('=', shared, member, name)),
    ),
  );
};

function like(fold: (text: string) => string): Builder {
  return ([subject, ...rest], name) => {
    const searched = textWithPadding(subject!, name);
    const inputs = rest.map((term) => text(term, name));
    const compile = (pattern: string, mark = '\\') => likeToRegExp(fold(pattern), fold(mark));
    const [pattern, mark] = inputs.map((input) => input.constant);
    if (inputs.some((input) => typeof input.constant !== 'string'))
      return strict(BOOLEAN, [searched, ...inputs], (value, a, b) => (compile(a, b).test(fold(value)) ? 't' : 'f'));
    const matcher = placed(rest[0]!.at, () => compile(pattern!, mark ?? undefined));
    return strict(BOOLEAN, [searched], (value) => (matcher.test(fold(value)) ? 't' : 'f'));
  };
}

const isSame: Builder = ([a, b], name) => {
  const type = operandType(a!, b!, name);
  const [left, right, compare] = [converted(a!, type).run, converted(b!, type).run, comparer(type, name, false)];
  return derived(BOOLEAN, [a!, b!], (row) => {
    const [x, y] = [left(row), right(row)];
    return (x === null || y === null ? x === y : compare(x, y) === 0) ? 't' : 'f';
  });
};

const operators = Object.keys(OUTCOMES) as (keyof typeof OUTCOMES)[];

export const LOGIC: Record<string, Builder> = {
  ...Object.fromEntries(operators.map((one): [string, Builder] => [one, ([a, b]) => comparison(one, a!, b!, one)])),
  AND: (args, name) =>
    connective(
      'f',
      args.map((arg) => asTruth(arg, name)),
    ),
  OR: (args, name) =>
    connective(
      't',
      args.map((arg) => asTruth(arg, name)),
    ),
  NOT: ([a], name) => strict(BOOLEAN, [asTruth(a!, name)], (value) => (value === 't' ? 'f' : 't')),
  IS: isSame,
  'IS NULL': ([a]) => derived(BOOLEAN, [a!], (row) => (a!.run(row) === null ? 't' : 'f')),
  IN: isIn,
  BETWEEN: ([subject, low, high], name) =>
    sharing(subject!, (shared) =>
      connective('f', [comparison('>=', shared, low!, name), comparison('<=', shared, high!, name)]),
    ),
  LIKE: like((value) => value),
  ILIKE: like(lower),
};
