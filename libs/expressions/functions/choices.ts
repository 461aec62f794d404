import type { Value } from '../expression.ts';
import { asText, asTruth, type Builder, checkCount, commonType, converted, derived, type Term } from '../term.ts';
import { compareValues } from '../values/order.ts';
import { NUMBERS } from '../values/types.ts';
import { checkOrder, comparison, operandType, sharing } from './logic.ts';

/** Conditions and results in turn, then the result for when none holds. */
const choice: Builder = (args, name) => {
  const branches = args.slice(0, -1);
  const results = [args.at(-1)!, ...branches.filter((_, index) => index % 2 === 1)];
  const type = commonType(results, name);
  const [otherwise, ...runs] = results.map((result) => converted(result, type).run);
  const tests = branches.filter((_, index) => index % 2 === 0).map((test) => asTruth(test, name).run);
  return derived(type, args, (row) => {
    for (let index = 0; index < tests.length; index++) if (tests[index]!(row) === 't') return runs[index]!(row);
    return otherwise!(row);
  });
};

function unified(args: Term[], name: string) {
  checkCount(args, name, 1, Infinity);
  const type = commonType(args, name);
  return { type, runs: args.map((arg) => converted(arg, type).run) };
}

const coalesce: Builder = (args, name) => {
  const { type, runs } = unified(args, name);
  return derived(type, args, (row) => {
    for (const run of runs) {
      const value = run(row);
      if (value !== null) return value;
    }
    return null;
  });
};

function extreme(sign: 1 | -1): Builder {
  return (args, name) => {
    const { type, runs } = unified(args, name);
    checkOrder(args, name);
    const compare = compareValues(type);
    const better = (best: Value, next: Value) =>
      best === null || (next !== null && compare(next, best) === sign) ? next : best;
    return derived(type, args, (row) => runs.map((run) => run(row)).reduce(better));
  };
}

const nullIf: Builder = (args, name) => {
  checkCount(args, name, 2);
  const [a, b] = args as [Term, Term];
  const type = operandType(a, b, name);
  const isPromoted = a.isUntyped || type.kind === 'text' || (NUMBERS.includes(type.kind) && type.kind !== a.type.kind);
  return sharing(isPromoted ? converted(a, type) : a, (shared) => {
    const isEqual = comparison('=', shared, b, name);
    return derived(shared.type, [isEqual], (row) => (isEqual.run(row) === 't' ? null : shared.run(row)));
  });
};

export const CHOICES: Record<string, Builder> = {
  CASE: choice,
  'CASE OF': ([subject, ...rest]) =>
    sharing(subject!.isUntyped && subject!.constant !== undefined ? asText(subject!) : subject!, (shared) => {
      const isTest = (index: number) => index % 2 === 0 && index < rest.length - 1;
      return choice(
        rest.map((arg, index) => (isTest(index) ? comparison('=', shared, arg, 'CASE') : arg)),
        'CASE',
      );
    }),
  '%if': (args, name) => {
    checkCount(args, name, 3);
    return choice(args, name);
  },
  coalesce,
  nvl: coalesce,
  ifnull: coalesce,
  value: coalesce,
  nullif: nullIf,
  greatest: extreme(1),
  least: extreme(-1),
};
