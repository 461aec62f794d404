import { type DatabaseError, fault } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { onlyAppends } from '../model/reshaping.ts';
import type { Shape } from '../model/shape.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Surroundings } from '../reshape/mapped-columns.ts';
import { Mapper } from '../reshape/mapper.ts';
import { planMapping } from '../reshape/mapping.ts';

export function mapperFor(subscription: Subscription, shape: Shape, around: Surroundings): Mapper | DatabaseError {
  const { reshaping, key, conflictRule } = subscription;
  try {
    const mapping = shape.note
      ? planMapping(
          { sql: reshaping.sql?.transaction ? { transaction: reshaping.sql.transaction } : {} },
          [],
          [],
          around,
        )
      : planMapping(reshaping, shape.columns, key, around);
    return new Mapper(mapping, conflictRule !== 'K' || mapping.key.length === 0 || reshaping.type === 'summary');
  } catch (error) {
    if (!(error instanceof QrelayError)) throw error;
    return fault('42703', `its rule no longer fits the tables: ${error.problem.split('\n')[0]!.replace(/\.$/, '')}`);
  }
}

/** The subscription as it treats rows that are mapped already. */
export function asApplied(subscription: Subscription, key: string[]): Subscription {
  const { type } = subscription.reshaping;
  if (type === undefined) return { ...subscription, key };
  return { ...subscription, key, conflictRule: 'K', ...(isAdaptive(subscription) && { conflictAction: 'force' }) };
}

/** A missing row is added, and one that is there is replaced, as a matter of course. */
export const isAdaptive = ({ reshaping }: Subscription) =>
  reshaping.type === 'adaptive' || (reshaping.type === 'ccd' && !onlyAppends(reshaping));
