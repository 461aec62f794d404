import { z } from 'zod';
import { pageOf, text, time } from './common.ts';

const journalOf = <Shape extends z.ZodRawShape>(entry: Shape) =>
  pageOf(z.object({ time, database: z.string(), ...entry })).extend({
    problems: z.array(z.string()).describe('Databases whose entries are missing, and why'),
  });

export const eventPage = journalOf({ side: z.string(), level: z.string(), text: z.string() });
export type EventPage = z.infer<typeof eventPage>;

export const auditPage = journalOf({
  user: z.string(),
  address: text,
  action: z.string(),
  subject: z.string(),
  parameters: text,
  outcome: z.string().describe('begun, done or failed'),
  text,
});
export type AuditPage = z.infer<typeof auditPage>;
