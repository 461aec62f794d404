import { z } from 'zod';
import { count, word } from './fields.ts';

export const ALERT_KINDS = [
  'stopped',
  'paused',
  'out-of-sync',
  'down',
  'exceptions',
  'lag',
  'retained-log',
  'schedule',
] as const;

const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (value === undefined || Array.isArray(value) ? value : [value]), z.array(item).min(1));

const address = z
  .string()
  .trim()
  .regex(/^[^\p{Cc}@]+@[^\p{Cc}]+$/u, 'write an e-mail address, such as ops@example.com');

const webhook = z.preprocess(
  (value) => (typeof value === 'string' ? { url: value } : value),
  z.strictObject({ url: z.string(), token: z.string().optional() }),
);

const alerts = z
  .strictObject({
    email: z.strictObject({ smtp: z.string(), from: address, to: oneOrMore(address) }).optional(),
    webhook: oneOrMore(webhook).optional(),
    ignore: oneOrMore(word(ALERT_KINDS)).optional(),
    lagSeconds: count(1, 10_000_000).default(300),
    checkSeconds: count(1, 3600).default(10),
    holdSeconds: count(0, 86_400).default(30),
    clearSeconds: count(0, 86_400).default(30),
    updateMinutes: count(1, 10_080).default(15),
    repeatHours: count(0, 720).default(24),
  })
  .refine(({ email, webhook }) => email || webhook, 'say where alerts go: add email, webhook or both');

export const alertSettings = { alerts: alerts.optional() };

export type AlertSettings = z.output<typeof alerts>;
