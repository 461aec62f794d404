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
  z.strictObject({
    url: z.string().describe('An `http://` or `https://` URL'),
    token: z.string().optional().describe('Sent as a bearer token'),
  }),
);

const alerts = z
  .strictObject({
    email: z
      .strictObject({
        smtp: z.string().describe('An `smtp://` or `smtps://` URL'),
        from: address.describe("The sender's address"),
        to: oneOrMore(address).describe('One address, or several'),
      })
      .optional()
      .describe('Sends alerts by e-mail'),
    webhook: oneOrMore(webhook).optional().describe('Posts alerts to one URL, or to several. A URL alone will do'),
    ignore: oneOrMore(word(ALERT_KINDS)).optional().describe('Kinds of alert to leave out'),
    lagSeconds: count(1, 10_000_000).default(300).describe('The lag that counts as wrong'),
    checkSeconds: count(1, 3600).default(10).describe('Time between checks'),
    holdSeconds: count(0, 86_400).default(30).describe('How long a trouble must last'),
    clearSeconds: count(0, 86_400).default(30).describe('How long it must be gone'),
    updateMinutes: count(1, 10_080)
      .default(15)
      .describe('The least time between notices of further exceptions or failed runs'),
    repeatHours: count(0, 720).default(24).describe('Time between reminders. 0 sends none'),
  })
  .refine(({ email, webhook }) => email || webhook, 'say where alerts go: add email, webhook or both');

export const alertSettings = {
  alerts: alerts.optional().describe('Tells you when something is wrong. It needs `email`, `webhook` or both'),
};

export type AlertSettings = z.output<typeof alerts>;
