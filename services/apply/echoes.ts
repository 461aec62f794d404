import { SUBS } from '../../libs/control/send-queues.ts';
import type { Records } from '../../libs/wire/record-reader.ts';
import type { Context } from './target-transaction.ts';

/**
 * Drops changes that have come back to a table which sends its own. Capture leaves those out, where one `setup` has seen
 * both directions.
 */
export async function withoutEchoes(records: Records, { trail, control, subscriptions }: Context): Promise<Records> {
  const returned = trail ? records.changes.filter(({ transaction }) => trail.returns(transaction)) : [];
  if (returned.length === 0) return records;
  const captured = new Set<string>();
  for (const name of new Set(returned.map(({ shape }) => shape.subscription))) {
    const target = subscriptions.get(name)?.target;
    const match = target && { source_owner: target.schema, source_name: target.name, options: null };
    if (match && (await control.select(SUBS, match, { columns: 'subname' })).length > 0) captured.add(name);
  }
  const echoes = new Set(returned.filter(({ shape }) => captured.has(shape.subscription)));
  return { ...records, changes: records.changes.filter((record) => !echoes.has(record)) };
}
