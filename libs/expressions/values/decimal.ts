import SharedBig from 'big.js';
import type { ColumnType } from '../../model/table.ts';
import { divisionByZero, notFinite, notValid, outOfRange } from './refusals.ts';
import { trimmed } from './text.ts';

/** Its own constructor, since a division's scale is set on that. */
const Big = SharedBig();
const MAX_WHOLE_DIGITS = 131_072;
const MAX_SCALE = 16_383;
const POWERS = Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));
const NUMBER = /^[+-]?(?:\d+(?:\.(\d*))?|\.(\d+))(?:e([+-]?\d+))?$/i;

export const isSpecial = (text: string) => text === 'NaN' || text.endsWith('Infinity');

export function scaleOf(text: string): number {
  const point = text.indexOf('.');
  return point < 0 ? 0 : text.length - point - 1;
}

/** The digits without the point, if they are so few that a JavaScript number is exact. Otherwise NaN. */
export function unscaled(text: string): number {
  if (text.length > 15) return Number.NaN;
  const isNegative = text.charCodeAt(0) === 45;
  let value = 0;
  for (let index = isNegative ? 1 : 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - 48;
    if (digit >= 0 && digit <= 9) value = value * 10 + digit;
    else if (digit !== -2) return Number.NaN;
  }
  return isNegative ? -value : value;
}

/** The value in units of 10^-scale if that is exact, and otherwise NaN. */
function unitsOf(text: string, scale: number): number {
  const units = unscaled(text) * (POWERS[scale - scaleOf(text)] ?? Number.NaN);
  return Number.isSafeInteger(units) ? units : Number.NaN;
}

function fromUnits(units: number | bigint, scale: number): string {
  if (scale === 0) return String(units);
  let digits = String(units < 0 ? -units : units);
  if (digits.length <= scale) digits = digits.padStart(scale + 1, '0');
  return `${units < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function big(text: string): SharedBig {
  if (!NUMBER.test(text)) throw notValid('number');
  return new Big(text[0] === '+' ? text.slice(1) : text);
}

function fromBig(value: SharedBig, scale: number, mode: SharedBig.RoundingMode = Big.roundHalfUp): string {
  if (value.e >= MAX_WHOLE_DIGITS) throw outOfRange('numeric');
  return value.round(scale, mode).toFixed(Math.max(scale, 0));
}

/** NaN or an infinity, in any of the ways in which they may be written. */
export function specialIn(text: string): string | undefined {
  if (/^nan$/i.test(text)) return 'NaN';
  return /^[+-]?inf(inity)?$/i.test(text) ? `${text[0] === '-' ? '-' : ''}Infinity` : undefined;
}

export const isNumeral = (text: string) => NUMBER.test(text);

export function parseDecimal(input: string): string {
  if (input.length < 1000 && /^(?:-(?=[0.]*[1-9]))?(?:[1-9]\d*|0)(?:\.\d+)?$/.test(input)) return input;
  const text = trimmed(input);
  const match = NUMBER.exec(text);
  if (!match) return specialIn(text) ?? big(text).toFixed();
  const exponent = Number(match[3] ?? 0);
  const scale = Math.max((match[1] ?? match[2] ?? '').length - exponent, 0);
  if (scale > MAX_SCALE || exponent > 1e9) throw outOfRange('numeric');
  return fromBig(big(text), scale);
}

export const signOf = (text: string) => (text[0] === '-' ? -1 : /[1-9I]/.test(text) ? 1 : 0);

/** Beside NaN or an infinity, only the sign of a number matters. */
const roughly = (text: string) => (isSpecial(text) ? Number(text) : signOf(text));

export const negate = (text: string) => (text[0] === '-' ? text.slice(1) : signOf(text) === 0 ? text : `-${text}`);

function sum(a: string, b: string, sign: 1 | -1): string {
  const scale = Math.max(scaleOf(a), scaleOf(b));
  const units = unitsOf(a, scale) + sign * unitsOf(b, scale);
  if (Number.isSafeInteger(units)) return fromUnits(units, scale);
  if (isSpecial(a) || isSpecial(b)) return String(roughly(a) + sign * roughly(b));
  return fromBig(sign > 0 ? big(a).plus(big(b)) : big(a).minus(big(b)), scale);
}

function multiply(a: string, b: string): string {
  const scale = scaleOf(a) + scaleOf(b);
  const units = unscaled(a) * unscaled(b);
  if (Number.isSafeInteger(units)) return fromUnits(units, scale);
  if (isSpecial(a) || isSpecial(b)) return String(roughly(a) * roughly(b));
  return fromBig(big(a).times(big(b)), Math.min(scale, MAX_SCALE));
}

/** The place and the value of the first digit in base 10,000, from which PostgreSQL takes a quotient's scale. */
function leadingGroup(text: string): [weight: number, group: number] {
  const digits = text.replace(/^[-0.]+|\./g, '');
  if (digits === '') return [0, 0];
  const exponent = digits.length - scaleOf(text) - 1;
  const weight = Math.floor(exponent / 4);
  const count = exponent - weight * 4 + 1;
  return [weight, Number(digits.slice(0, count).padEnd(count, '0'))];
}

function divide(a: string, b: string): string {
  if (a === 'NaN' || b === 'NaN') return 'NaN';
  if (signOf(b) === 0) throw divisionByZero();
  if (isSpecial(a) || isSpecial(b)) return String(roughly(a) / roughly(b));
  const [[weightA, groupA], [weightB, groupB]] = [leadingGroup(a), leadingGroup(b)];
  const weight = weightA - weightB - Number(groupA <= groupB);
  const scale = Math.min(Math.max(16 - weight * 4, scaleOf(a), scaleOf(b)), 1000);
  const [dividend, divisor] = [unscaled(a), unscaled(b)];
  if (Number.isNaN(dividend + divisor)) {
    Big.DP = scale;
    return fromBig(big(a).div(big(b)), scale);
  }
  // Twice the quotient, so that what is left over says which way to round.
  const twice = (BigInt(dividend * 2) * 10n ** BigInt(scale + scaleOf(b) - scaleOf(a))) / BigInt(divisor);
  return fromUnits(twice / 2n + (twice % 2n), scale);
}

function remainder(a: string, b: string): string {
  if (a === 'NaN' || b === 'NaN') return 'NaN';
  if (signOf(b) === 0) throw divisionByZero();
  if (isSpecial(a) || isSpecial(b)) return isSpecial(a) ? 'NaN' : a;
  const scale = Math.max(scaleOf(a), scaleOf(b));
  const units = unitsOf(a, scale) % unitsOf(b, scale);
  return Number.isNaN(units) ? fromBig(big(a).mod(big(b)), scale) : fromUnits(units, scale);
}

export type Operator = '+' | '-' | '*' | '/' | '%';

export const DECIMAL: Record<Operator, (a: string, b: string) => string> = {
  '+': (a, b) => sum(a, b, 1),
  '-': (a, b) => sum(a, b, -1),
  '*': multiply,
  '/': divide,
  '%': remainder,
};

/** NaN equals itself, and is above all else. */
export function compareNumbers(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

export function compareDecimals(a: string, b: string): number {
  const scale = Math.max(scaleOf(a), scaleOf(b));
  const difference = unitsOf(a, scale) - unitsOf(b, scale);
  if (!Number.isNaN(difference)) return Math.sign(difference) || 0;
  return isSpecial(a) || isSpecial(b) ? compareNumbers(roughly(a), roughly(b)) : big(a).cmp(big(b));
}

export type Rounding = 'nearest' | 'towardZero' | 'floor' | 'ceiling';

/** A half goes away from zero. */
export function round(text: string, digits: number, rounding: Rounding = 'nearest'): string {
  const scale = Math.max(Math.min(digits, MAX_SCALE), -MAX_WHOLE_DIGITS - 1);
  if (isSpecial(text)) return text;
  const surplus = scaleOf(text) - scale;
  if (surplus === 0) return text;
  if (surplus < 0) return `${text}${text.includes('.') ? '' : '.'}${'0'.repeat(-surplus)}`;
  const isAway = rounding === (text[0] === '-' ? 'floor' : 'ceiling');
  const units = unscaled(text);
  const unit = POWERS[surplus];
  if (scale < 0 || unit === undefined || Number.isNaN(units))
    return fromBig(big(text), scale, rounding === 'nearest' ? Big.roundHalfUp : isAway ? Big.roundUp : Big.roundDown);
  const rest = units % unit;
  const goesUp = rounding === 'nearest' ? Math.abs(rest) * 2 >= unit : isAway;
  return fromUnits((units - rest) / unit + (goesUp ? Math.sign(rest) : 0), scale);
}

/** Rounds to the type's scale, and refuses what is then too large. */
export function fitDecimal(text: string, { type, size, scale }: ColumnType): string {
  if (scale === undefined || text === 'NaN') return text;
  if (isSpecial(text)) throw notFinite(type);
  const rounded = round(text, scale);
  if (size === undefined || rounded.length - Math.max(scale, 0) <= size - scale) return rounded;
  if (signOf(rounded) !== 0 && big(rounded).e >= size - scale) throw outOfRange(type);
  return rounded;
}
