import { z } from 'zod';
import { text, tombstones } from './common.ts';

export const subscription = z.object({
  name: z.string(),
  source: z.string(),
  target: z.string(),
  tombstones,
  key: z.array(z.string()),
  state: z.string(),
  reason: text,
  loadedRows: z.number(),
  expectedRows: z.number().describe("The source's estimate"),
  owner: z.string().describe('Only those of "console" can be changed through the API'),
  version: z.string().describe('To be sent with a change or a removal'),
  rule: z.record(z.string(), z.unknown()).describe('As under `subscriptions:` in the configuration'),
});
export type Subscription = z.infer<typeof subscription>;

export const sourceTable = z.object({
  name: z.string(),
  owner: text.describe('What defines its subscription; null if it has none'),
  note: text,
});
export type SourceTable = z.infer<typeof sourceTable>;

export const preview = z.object({
  source: z.object({
    columns: z.array(z.string()).describe('Without those that are masked or left out'),
    rows: z.array(z.object({ values: z.array(text), outcome: z.enum(['sent', 'left-out', 'failed']), problem: text })),
  }),
  target: z.object({
    table: z.string(),
    columns: z.array(z.object({ name: z.string(), type: z.string() })),
    rows: z.array(z.array(text)),
  }),
});
export type Preview = z.infer<typeof preview>;
