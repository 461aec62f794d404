import { z } from 'zod';
import { text } from './common.ts';

export const subscription = z.object({
  name: z.string(),
  target: z.string(),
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
