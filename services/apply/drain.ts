import { takeSpill } from '../../libs/control/spill.ts';
import { changeState } from '../../libs/control/subscription-states.ts';
import { TARGETS } from '../../libs/control/targets.ts';
import { formatPosition, type Position, START } from '../../libs/model/position.ts';
import type { Subscription } from '../../libs/model/subscription.ts';
import { MAX_GROUP_BYTES } from '../../libs/scheduling/group-size.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import type { TargetTransaction } from './target-transaction.ts';

/** The queue waits during a drain, so a long spill is drained in rounds of this size. */
const ROUND_BYTES = 16 * MAX_GROUP_BYTES;

/** Applies spilled changes. A table whose spill runs out turns active in the same commit. */
export async function drain(transaction: TargetTransaction, names: string[], checkpoint: Position): Promise<boolean> {
  const { writer, control, queue, subscriptions, router, trail } = transaction.context;
  const draining = names.map((name) => subscriptions.get(name)!);
  const destination = {
    writer,
    trail,
    router: router.fresh(false),
    subscriptions: new Map(draining.map((one) => [one.name, asActive(one)])),
  };
  const reader = new RecordReader();
  let budget = ROUND_BYTES;
  for (const subscription of draining) {
    const { name, loadPosition } = subscription;
    // These number a transaction's changes, which another round would begin anew.
    const isNumbered = /^(audit|ccd)$/.test(subscription.reshaping.type ?? '');
    let goesOn = false;
    while ((budget > 0 || goesOn) && !transaction.stop && !transaction.tally.disabled.includes(name)) {
      const spill = await takeSpill(control, queue, name, MAX_GROUP_BYTES / 2);
      if (!spill) {
        if (!(await changeState(control, queue, subscription, 'active')))
          throw new Error(`${name} changed state during its drain.`);
        if (loadPosition === null)
          await control.update(TARGETS, { load_lsn: formatPosition(checkpoint) }, { recvq: queue, subname: name });
        transaction.tally.activated.push(name);
        break;
      }
      budget -= spill.bytes.length;
      goesOn = isNumbered && spill.mayBeCut;
      const piece = await transaction.prepare(reader.readWhole(spill.bytes), START, destination);
      if (!(await transaction.write(piece, spill.key, loadPosition === null))) return false;
    }
  }
  return true;
}

/** An external load has no known position, so the changes made meanwhile are forced over whatever it saw. */
function asActive(subscription: Subscription): Subscription {
  const rules = subscription.loadPosition === null ? ({ conflictRule: 'K', conflictAction: 'force' } as const) : {};
  return { ...subscription, ...rules, state: 'active' };
}
