import { z } from 'zod';
import { EXCEPTION_STATUSES, REASONS } from '../../../libs/control/exceptions.ts';
import { OPERATIONS } from '../../../libs/operations/exceptions.ts';
import { givenName, pageOf, rowValues, text, time } from './common.ts';

export const exceptionId = z.string().regex(/^\d{1,18}$/, 'an id is a number');

export const exceptionFilter = {
  subscription: givenName.optional(),
  status: z.enum(EXCEPTION_STATUSES).optional(),
  reason: z.enum(REASONS).optional(),
  operation: z.enum(OPERATIONS).optional(),
  since: z.iso.datetime({ offset: true }).optional(),
  until: z.iso.datetime({ offset: true }).optional(),
};

const { status: _onlyOpenOnes, ...settleFilter } = exceptionFilter;

/** An empty body must not mean everything. */
export const exceptionChoice = z.union(
  [
    z.strictObject({ ids: z.array(exceptionId).min(1).max(500) }),
    z.strictObject({ all: z.literal(true), ...settleFilter }),
  ],
  'give either "ids", or "all": true and any filters',
);

const summary = z.object({
  id: z.string(),
  time,
  subscription: text,
  operation: text,
  reason: z.string(),
  status: z.string(),
});

export const exceptionPage = pageOf(summary);
export type ExceptionPage = z.infer<typeof exceptionPage>;

export const exception = summary.extend({
  applied: z.boolean(),
  position: z.string(),
  commitTime: time.nullable(),
  sqlState: text,
  text,
  before: rowValues.describe('What the source expected to find'),
  after: rowValues.describe('What the source wrote'),
  found: rowValues.describe('What the target held'),
});
export type Exception = z.infer<typeof exception>;
