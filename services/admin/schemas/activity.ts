import { z } from 'zod';
import { amount, time } from './common.ts';

const latency = amount.describe('A mean; null if nothing was applied');

export const activity = z.object({
  stepSeconds: z.number(),
  points: z.array(
    z.object({
      time,
      rowsPerSecond: z.number(),
      transactionsPerSecond: z.number(),
      notAppliedPerSecond: z.number(),
      captureMs: latency,
      queueMs: latency,
      applyMs: latency,
      depth: amount,
    }),
  ),
});
export type Activity = z.infer<typeof activity>;

export const hotTable = z.object({ name: z.string(), inserts: z.number(), updates: z.number(), deletes: z.number() });
export type HotTable = z.infer<typeof hotTable>;
