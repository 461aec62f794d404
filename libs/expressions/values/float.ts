import Big from 'big.js';
import type { ColumnType } from '../../model/table.ts';
import { isNumeral, type Operator, specialIn } from './decimal.ts';
import { divisionByZero, notValid, outOfRange } from './refusals.ts';
import { trimmed } from './text.ts';

const narrowed = (value: number, { size }: ColumnType) => (size === 4 ? Math.fround(value) : value);

export const floatOf = (text: string, type: ColumnType) => narrowed(Number(text), type);

/** A half goes to the even neighbour. */
export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** So many digits and an exponent, as C prints them: JavaScript would round an exact half up. */
export function significant(value: number, digits: number): string {
  if (!value.toExponential(digits).includes('5e')) return value.toExponential(digits - 1);
  return new Big(value.toExponential(100)).toExponential(digits - 1, Big.roundHalfEven);
}

/** The fewest digits that are nearer to the value than to its neighbours. PostgreSQL avoids those just between two. */
function shortest(value: number, isSingle: boolean): string {
  if (!isSingle && value < 2 ** 53) return value.toExponential();
  const leadsBack = (text: string) => {
    const read = Number(text);
    if (isSingle) return [1 - 2 ** -52, 1 + 2 ** -52].every((nudge) => Math.fround(read * nudge) === value);
    return read === value && [-0.5, 0.5].every((nudge) => new Big(text).plus(nudge).toNumber() === value);
  };
  for (let digits = isSingle ? 6 : 15; ; digits++) {
    // The smallest singles have fewer than six digits.
    const count = isSingle && value < 2 ** -126 ? digits - 5 : digits;
    const nearest = significant(value, count);
    // A power of two is twice as far from its upper neighbour as from its lower.
    const above = Number.isInteger(Math.log2(value)) ? [new Big(value).toExponential(count - 1, Big.roundUp)] : [];
    const text = count === 17 ? nearest : [nearest, ...above].find(leadsBack);
    if (text) return text.replace(/(\.\d*?[1-9])0+e|\.0+e/, '$1e');
  }
}

export function formatFloat(value: number, { size }: ColumnType): string {
  if (value === 0 || !Number.isFinite(value)) return Object.is(value, -0) ? '-0' : String(value);
  const magnitude = Math.abs(value);
  if (size !== 4 && magnitude >= 1e-4 && magnitude < 1e15) return String(value);
  const text = `${value < 0 ? '-' : ''}${shortest(magnitude, size === 4)}`;
  const exponent = Number(text.slice(text.indexOf('e') + 1));
  return exponent >= -4 && exponent < (size === 4 ? 6 : 15)
    ? String(Number(text))
    : text.replace(/(e[+-])(\d)$/, '$10$2');
}

/** Refuses a result that became infinite or zero only because the type cannot hold it. */
function checked(exact: number, type: ColumnType, mayBeInfinite: boolean, mayBeZero: boolean): string {
  const value = narrowed(exact, type);
  if ((Math.abs(value) === Infinity && !mayBeInfinite) || (value === 0 && !mayBeZero)) throw outOfRange(type.type);
  return formatFloat(value, type);
}

export const fitFloat = (value: number, type: ColumnType) => checked(value, type, !Number.isFinite(value), value === 0);

export function parseFloating(input: string, type: ColumnType): string {
  const text = trimmed(input);
  if (isNumeral(text)) return checked(Number(text), type, false, !/^[^e]*[1-9]/i.test(text));
  const special = specialIn(text);
  if (!special) throw notValid('number');
  return special;
}

export function floatOperation(operator: Exclude<Operator, '%'>, type: ColumnType): (a: string, b: string) => string {
  return (left, right) => {
    const [a, b] = [floatOf(left, type), floatOf(right, type)];
    const mayBeInfinite = !Number.isFinite(a) || !Number.isFinite(b);
    if (operator === '*') return checked(a * b, type, mayBeInfinite, a === 0 || b === 0);
    if (operator !== '/') return checked(operator === '+' ? a + b : a - b, type, mayBeInfinite, true);
    if (b === 0 && !Number.isNaN(a)) throw divisionByZero();
    return checked(a / b, type, mayBeInfinite, a === 0 || mayBeInfinite);
  };
}
