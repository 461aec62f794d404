import type { SourceSubscription } from '../../libs/control/send-queues.ts';
import type { Relation } from '../../libs/engines/source.ts';
import { TRUNCATE } from '../../libs/model/change.ts';
import { QrelayError, UsageError } from '../../libs/model/errors.ts';
import { selects } from '../../libs/model/reshaping.ts';
import { UNNAMED } from '../../libs/model/shape.ts';
import { keepsOrder, secrecyOf } from '../../libs/reshape/renames.ts';
import { planSelection, type Selection } from '../../libs/reshape/selection.ts';
import { Selector, type TableSink } from '../../libs/reshape/selector.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Lane } from './lane.ts';

const NO_BYTES = Buffer.alloc(0);
const RENAMED = 'a column that it hides may have another name by now';

/** The selection names what the table does not have, so no row of it can safely be sent. */
export class Misfit extends QrelayError {}

/** The relation as the subscription's selection leaves it. */
export function selectionOf(
  lane: Lane,
  { name, reshaping }: SourceSubscription,
  relation: Relation,
): Selection | undefined {
  const misfit = (why: string, remedy?: string) =>
    new Misfit(`the rule of ${name} no longer fits its table: ${why}`, remedy);
  const withheldUnder = lane.followers.get(name)?.followed.withheldUnder;
  if (withheldUnder && withheldUnder === secrecyOf(reshaping)) throw misfit(RENAMED);
  const names = relation.columns.map((column) => column.name).filter((one) => one !== UNNAMED);
  if (!keepsOrder(reshaping, names))
    throw misfit(
      `${RENAMED}.`,
      `Mend the rule or, if it is right, run \`qrelay publication snapshot ${lane.definition.name}/${name}\`.`,
    );
  try {
    return selects(reshaping) ? planSelection(reshaping, relation.columns, lane.tools!) : undefined;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw misfit(error.problem.split('\n')[0]!.replace(/\.$/, ''));
  }
}

/** The way of a relation's rows to the lane's encoder, through the subscription's selection. */
export function sinkFor(lane: Lane, subscription: SourceSubscription, relation: Relation): TableSink {
  const selection = selectionOf(lane, subscription, relation);
  const encoded = lane.encoder.table(subscription, selection ? { ...relation, columns: selection.columns } : relation);
  const sink = subscription.reshaping.sql?.transaction ? withEnding(lane, subscription, encoded) : encoded;
  if (!selection) return sink;
  const key = lane.followers.get(subscription.name)?.keyNames ?? [];
  return new Selector(selection, sink).refusing(key, (columns, note) => {
    if (!lane.definition.publication) return lane.encoder.table(subscription, { ids: [], columns }, note);
    // A publication has no table of exceptions, so it waits.
    return () =>
      lane.scope.fail(
        new QrelayError(`In ${subscription.name}, ${'message' in note && note.message}.`, 'Mend its rule.'),
      );
  });
}

/** Apply may meet a transaction in several parts, so capture tells it where one ends. */
function withEnding(lane: Lane, subscription: SourceSubscription, sink: TableSink): TableSink {
  const ending = lane.encoder.table(subscription, { ids: [], columns: [] }, { kind: 'end' });
  let last: Transaction;
  const end = () => ending(last, TRUNCATE, NO_BYTES, 0, 0);
  return (transaction, ...change) => {
    last = transaction;
    if (!transaction.isSnapshot) lane.endings.set(subscription.name, end);
    sink(transaction, ...change);
  };
}
