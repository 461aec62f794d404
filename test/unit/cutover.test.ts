import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextValue } from '../../libs/cutover/next-value.ts';
import { portableDefault } from '../../libs/engines/cutover.ts';

test('a counter goes on from the first value of its series that is past every row, and stays there', () => {
  const value = fc.bigInt(-(2n ** 63n), 2n ** 63n);
  const steps = fc.bigInt(-20n, 20n).filter((step) => step !== 0n);
  fc.assert(
    fc.property(steps, value, fc.array(value), (step, source, rows) => {
      const counter = { step, cycles: false };
      const isFree = (next) => (next - source) * step >= 0n && rows.every((row) => (next - row) * step > 0n);
      const next = nextValue(counter, [source], rows);
      expect([isFree(next), isFree(next - step), (next - source) % step]).toEqual([true, false, 0n]);
      expect(nextValue(counter, [source, next], rows)).toBe(next);
      expect(nextValue(counter, [source, next + step], rows)).toBe(next + step);
    }),
    { seed: 6 },
  );
});

test.for([
  ["'it''s'", { constant: "it's" }],
  ['((-1.50))', { constant: '-1.50' }],
  ["DATE '2020-01-02' ", { constant: '2020-01-02' }],
  ['current_timestamp(6)', 'now'],
  ['CURRENT TIMESTAMP', 'now'],
  ["'a' || 'b'", undefined],
  ['(1) + (2)', undefined],
  ['uuid()', undefined],
])('the default %s is read as %o', ([expression, portable]) => {
  expect(portableDefault(expression)).toEqual(portable);
});
