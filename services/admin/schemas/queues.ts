import { z } from 'zod';
import { rowValues, text, time } from './common.ts';

const transaction = z.object({
  position: z.string(),
  commitTime: time,
  rows: z.number().describe('How many changes it has, of which `changes` may show only the first'),
  changes: z.array(z.object({ table: z.string(), operation: z.string(), before: rowValues, after: rowValues })),
});
export type Transaction = z.infer<typeof transaction>;

export const queueHead = z.object({
  stoppedAt: text.describe('The position of the transaction that stops the queue, if one does'),
  transactions: z.array(transaction),
});
export type QueueHead = z.infer<typeof queueHead>;
