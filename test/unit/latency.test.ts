import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LatencyMeans, splitLatency } from '../../services/apply/latency.ts';

test('with clocks that agree, each stage gets the time between its ends', () => {
  expect(splitLatency(1000, 1007, 1030, 1100)).toEqual({ capture: 7, queue: 23, apply: 70 });
  expect(Object.values(new LatencyMeans().columns())).toEqual([null, null, null, null, null]);
});

test('whatever the clocks say, no stage is negative and the stages add up', () => {
  const time = fc.integer({ min: 0, max: 100_000 }).map((micros) => micros / 1000);
  fc.assert(
    fc.property(fc.array(fc.tuple(time, time, time, time, time), { minLength: 1 }), (groups) => {
      const means = new LatencyMeans();
      let total = 0;
      for (const [committed, sent, received, applied, writeMs] of groups) {
        const latency = splitLatency(committed, sent, received, applied);
        expect(Math.min(...Object.values(latency))).toBeGreaterThanOrEqual(0);
        means.add(latency, writeMs);
        total += Math.max(0, applied - committed);
      }
      const row = means.columns();
      expect(row.capture_latency + row.qlatency + row.apply_latency).toBe(row.end2end_latency);
      expect(Math.abs(row.end2end_latency - total / groups.length)).toBeLessThan(0.51);
      expect(row.dbms_time).toBeLessThanOrEqual(row.apply_latency);
    }),
    { seed: 1 },
  );
});
