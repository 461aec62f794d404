import { z } from 'zod';
import { text, time } from './common.ts';

export const alerts = z.object({
  configured: z.boolean().describe('Nothing is watched unless the configuration has `alerts:`'),
  problem: text.describe('Why the list is not being kept up to date, if it is not'),
  firing: z.array(
    z.object({
      kind: z.string(),
      subject: z.string(),
      summary: z.string(),
      remedy: z.string(),
      since: time,
      undelivered: z.array(z.string()).describe('The channels that have not taken it yet'),
    }),
  ),
});
export type Alerts = z.infer<typeof alerts>;

export const schedule = z.object({
  name: z.string(),
  cron: z.string(),
  timeZone: z.string(),
  steps: z.array(z.string()),
  next: time.nullable(),
  last: z.object({ state: z.string(), started: time, reason: text }).nullable(),
  problem: text,
});
export type Schedule = z.infer<typeof schedule>;
