import type { z } from 'zod';
import type { exceptionFilter } from '../../../schemas/exceptions.ts';

/** Each reason's name, and what it means. */
export const REASONS: Record<string, [name: string, meaning: string]> = {
  NOTFOUND: ['Row not found', 'The target has no row with this key.'],
  DUPLICATE: ['Duplicate key', 'The target already has a row with this key.'],
  CHECKFAILED: ['Values differ', "The target's row is not as the source expected it."],
  SQLERROR: ['SQL error', 'The target refused the change.'],
  OKSQLSTATE: ['Accepted error', 'The target refused the change, with an error that the subscription accepts.'],
  SKIPPED: ['Skipped', 'An operator skipped its transaction.'],
  P2PVERLOSER: ['Older version', 'The target has a later version of this row, or has deleted it since.'],
  DIVERGED: ['Diverged', 'After a conflict, this row still differed from that of the side that leads.'],
} satisfies Record<NonNullable<z.infer<typeof exceptionFilter.reason>>, [string, string]>;

export const reasonName = (reason: string) => REASONS[reason]?.[0] ?? reason;
