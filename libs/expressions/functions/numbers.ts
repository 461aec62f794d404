import { type Builder, checkCount, constant, converted, mismatch, strict, type Term } from '../term.ts';
import { DECIMAL, negate, type Operator, type Rounding, round, signOf } from '../values/decimal.ts';
import { floatOf, floatOperation, formatFloat, roundToEven } from '../values/float.ts';
import { integerOperation } from '../values/integer.ts';
import { BIGINT, DOUBLE, INTEGER, MOMENTS, NUMBERS, NUMERIC, TEXT, unlimited } from '../values/types.ts';
import { dateArithmetic } from './durations.ts';
import { operandType } from './logic.ts';
import { exact, type Parameter, signature, whole } from './signature.ts';

const number: Parameter = (term, name) => {
  if (!term.isUntyped && !NUMBERS.includes(term.type.kind)) throw mismatch(term, name, 'a number');
  return converted(term, term.isUntyped ? NUMERIC : unlimited(term.type));
};

function arithmetic(operator: Operator): Builder {
  return (args, name) => {
    checkCount(args, name, 2);
    if ((operator === '+' || operator === '-') && args.some(({ type }) => MOMENTS.includes(type.kind)))
      return dateArithmetic(operator, args[0]!, args[1]!);
    const isOpen = args.every((arg) => arg.isUntyped);
    const [a, b] = args.map((arg) => (arg.isUntyped && !isOpen ? arg : number(arg, name))) as [Term, Term];
    const type = operandType(a, b, name);
    const inputs = [converted(a, type), converted(b, type)];
    if (type.kind === 'integer') return strict(type, inputs, integerOperation(operator, type));
    if (type.kind === 'decimal') return strict(type, inputs, DECIMAL[operator]);
    if (operator === '%') throw mismatch(a.type.kind === 'float' ? a : b, name, 'an integer or a decimal');
    return strict(type, inputs, floatOperation(operator, type));
  };
}

/** Changes the sign of the values for which `applies`. */
function negation(applies: (value: string) => boolean): Builder {
  return (args, name) => {
    checkCount(args, name, 1);
    const input = number(args[0]!, name);
    const { type } = input;
    const subtract = integerOperation('-', type);
    return strict(type, [input], (value) => {
      if (!applies(value)) return value;
      if (type.kind === 'float') return formatFloat(-floatOf(value, type), type);
      return type.kind === 'integer' ? subtract('0', value) : negate(value);
    });
  };
}

/** On a float alone it gives a double, and otherwise a decimal. */
function orOnFloat(compute: (value: number) => number, otherwise: Builder): Builder {
  return (args, name) => {
    if (args.length !== 1 || args[0]!.type.kind !== 'float') return otherwise(args, name);
    return strict(DOUBLE, [converted(args[0]!, DOUBLE)], (value) => formatFloat(compute(Number(value)), DOUBLE));
  };
}

const toDigits = (rounding: Rounding) =>
  signature([exact, whole], NUMERIC, (value, digits = '0') => round(value, Number(digits), rounding), 1);
const toWhole = (rounding: Rounding) => signature([exact], NUMERIC, (value) => round(value, 0, rounding));

const ceiling = orOnFloat(Math.ceil, toWhole('ceiling'));
const truncate = orOnFloat(Math.trunc, toDigits('towardZero'));

export const NUMBER_FUNCTIONS: Record<string, Builder> = {
  ...Object.fromEntries((['+', '-', '*', '/', '%'] as const).map((operator) => [operator, arithmetic(operator)])),
  'UNARY -': negation(() => true),
  'UNARY +': negation(() => false),
  abs: negation((value) => value[0] === '-'),
  mod: arithmetic('%'),
  round: orOnFloat(roundToEven, toDigits('nearest')),
  trunc: truncate,
  truncate,
  floor: orOnFloat(Math.floor, toWhole('floor')),
  ceil: ceiling,
  ceiling,
  sign: orOnFloat(
    (value) => Math.sign(value) || 0,
    signature([exact], NUMERIC, (value) => (value === 'NaN' ? value : String(signOf(value)))),
  ),
};

/** An integer if it fits, and otherwise a decimal. */
export function numeral(text: string): Term {
  const value = converted(constant(TEXT, text), NUMERIC);
  if (!/^-?\d{1,30}$/.test(text)) return value;
  const fits = (bits: number) => BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
  return fits(64) ? converted(value, fits(32) ? INTEGER : BIGINT) : value;
}
