import { z } from 'zod';
import { outcome, pageOf, rowValues, text, time } from './common.ts';

const tableResult = z.object({
  name: z.string(),
  rows: z.number(),
  missing: z.number(),
  extra: z.number(),
  changed: z.number(),
  repaired: z.number(),
  unconfirmed: z.number(),
  problem: z.string().optional(),
});
export type TableResult = z.infer<typeof tableResult>;

export const job = z.object({
  id: z.string(),
  map: z.string(),
  kind: z.string(),
  state: z.string(),
  options: z.object({
    subscription: z.string().optional(),
    repair: z.boolean().optional(),
    where: z.string().optional(),
  }),
  progress: z.object({ chunks: z.number(), doneChunks: z.number(), rows: z.number() }),
  error: text,
  createdAt: time,
  endedAt: time.nullable(),
  result: z
    .object({
      tables: z.array(tableResult),
      retried: z.number().optional(),
      left: z.number().optional(),
      notes: z.array(z.string()),
    })
    .nullable(),
});
export type Job = z.infer<typeof job>;

export const jobOutcome = outcome.extend({ job: job.nullable().describe('Null if there was nothing to do') });
export type JobOutcome = z.infer<typeof jobOutcome>;

export const differencePage = pageOf(
  z.object({
    subscription: z.string(),
    kind: z.string(),
    status: z.string(),
    key: rowValues,
    source: rowValues.describe('Of a changed row, only the columns that differ. Long values are cut short'),
    target: rowValues,
    error: text,
  }),
);
export type DifferencePage = z.infer<typeof differencePage>;
