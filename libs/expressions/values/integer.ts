import type { ColumnType } from '../../model/table.ts';
import { type Operator, unscaled } from './decimal.ts';
import { divisionByZero, notValid, outOfRange } from './refusals.ts';
import { trimmed } from './text.ts';

/** The least value that is too large. Integers of 1 and 3 bytes count as the next standard size. */
const limitOf = ({ size = 8 }: ColumnType) => (size <= 2 ? 2 ** 15 : size <= 4 ? 2 ** 31 : 2 ** 63);

function whole(input: string): bigint {
  const text = trimmed(input);
  if (!/^[+-]?\d+$/.test(text)) throw notValid('integer');
  // Reading digits takes more than linear time.
  if (/[1-9]\d{20}/.test(text)) throw outOfRange('an integer');
  return BigInt(text);
}

function checked(value: number | bigint, limit: number, type: ColumnType): string {
  if (value >= limit || value < -limit) throw outOfRange(type.type);
  return String(value);
}

export function parseInteger(text: string, type: ColumnType): string {
  return checked(/^-?\d{1,15}$/.test(text) ? Number(text) : whole(text), limitOf(type), type);
}

const SMALL: Record<Operator, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => (a - (a % b)) / b,
  '%': (a, b) => a % b,
};

const LARGE: Record<Operator, (a: bigint, b: bigint) => bigint> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};

export function integerOperation(operator: Operator, type: ColumnType): (a: string, b: string) => string {
  const [small, large, limit] = [SMALL[operator], LARGE[operator], limitOf(type)];
  const divides = operator === '/' || operator === '%';
  return (a, b) => {
    const right = unscaled(b);
    if (divides && right === 0) throw divisionByZero();
    const result = small(unscaled(a), right);
    if (Number.isSafeInteger(result) && result < limit && result >= -limit) return String(result);
    return checked(large(whole(a), whole(b)), limit, type);
  };
}

export function compareIntegers(a: string, b: string): number {
  const difference = unscaled(a) - unscaled(b);
  return Math.sign(Number.isNaN(difference) ? Number(whole(a) - whole(b)) : difference) || 0;
}
