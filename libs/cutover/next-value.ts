import type { Counter } from '../engines/cutover.ts';

/**
 * Where a counter must go on from: past every row, and not before any of `others`, such as the source's counter and
 * its own present value. It keeps to the series of the first of those, as when each server has every tenth number.
 */
export function nextValue(
  { step, cycles }: Pick<Counter, 'step' | 'cycles'>,
  others: bigint[],
  rows: bigint[],
): bigint {
  const sign = step > 0n ? 1n : -1n;
  const base = others[0] ?? sign;
  // Rows say nothing about where a counter stands that has gone round.
  if (cycles) return base;
  const furthest = (values: bigint[]) => values.reduce((a, b) => (b * sign > a * sign ? b : a), base);
  const lastRow = furthest(rows.map((value) => value + sign));
  const stride = step * sign;
  const pastRows = base + (((lastRow - base) * sign + stride - 1n) / stride) * step;
  return furthest([pastRows, ...others]);
}
