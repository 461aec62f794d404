import { stateFields } from '../control/control.ts';
import { storeTrace } from '../control/history.ts';
import { revise } from '../control/receive-queues.ts';
import { SPILL } from '../control/spill.ts';
import { changeState } from '../control/subscription-states.ts';
import { buildPendingIndexes, readSubscription, type StoredSubscription, TARGETS } from '../control/targets.ts';
import { isRefusal } from '../engines/engine.ts';
import { START } from '../model/position.ts';
import type { SchemaChange, SchemaStep } from '../model/schema-change.ts';
import { awaitsLoad, hasFailedLoad, OUT_OF_SYNC, STATE_CODES } from '../model/subscription.ts';
import type { AlterRecord } from '../wire/record-reader.ts';
import { TargetAlteration, type TargetSide, undoing } from './alter-target.ts';
import { createTarget } from './create-target.ts';
import { CannotFollow } from './table-editor.ts';

export interface Circumstances {
  /** The table's rows are being applied, and not spilled. */
  isFlowing: boolean;
  /** No harm is done if DDL commits the open transaction. */
  mayCommit: boolean;
}

/** After one of these, rows that a load copied under the earlier definition may be wrong. */
const spoilsLoad = (step: SchemaStep) =>
  /^(add-column|widen-column|rename-table)$/.test(step.kind) || ('renames' in step && step.renames.length > 0);

/** Does what a schema change means for its subscription, in whatever state that is. Returns whether it must be spilled. */
export async function followChange(
  side: TargetSide,
  { transaction, change }: AlterRecord,
  how: Circumstances,
): Promise<boolean> {
  const { control, queue, writer } = side;
  const { position } = transaction;
  const creation = change.steps.find((step) => step.kind === 'create-table');
  if (creation) {
    await createTarget(side, change, creation, position);
    await revise(control, queue);
    return false;
  }
  const subscription = await readSubscription(control, queue, change.subscription);
  if (!subscription || position <= subscription.definedAt || subscription.lastChange === change.id) return false;
  // A load reads today's table, so its target cannot wait for the change to come out of the spill.
  const isLoadAhead = awaitsLoad(subscription) || position <= (subscription.loadPosition ?? START);
  if (!how.isFlowing && !isLoadAhead) return true;
  if (change.steps.every(({ kind }) => kind === 'fill' || kind === 'filled')) return false;
  if (writer.dialect.transactionalDdl) return alter(side, subscription, change, isLoadAhead);
  if (!how.mayCommit) {
    // DDL would commit this transaction's rows without its checkpoint, so a drain does it.
    if (subscription.state === 'active') await changeState(control, queue, subscription, 'draining');
    return true;
  }
  await writer.commit();
  if (await alter(side, subscription, change, isLoadAhead)) return true;
  await control.update(TARGETS, { last_change: change.id }, { recvq: queue, subname: subscription.name });
  await writer.commit();
  return false;
}

/** Returns true if the target refused, and `start` is to try again. */
async function alter(side: TargetSide, subscription: StoredSubscription, change: SchemaChange, isLoadAhead: boolean) {
  const { control, queue, writer } = side;
  const { name } = subscription;
  const row = { recvq: queue, subname: name };
  try {
    await undoing(writer, async () => {
      // They are written in the names that the table has now.
      if (isLoadAhead) await buildPendingIndexes(control, queue, name);
      await new TargetAlteration(side, subscription, change).run();
    });
  } catch (error) {
    if (!isRefusal(error) && !(error instanceof CannotFollow)) throw error;
    const canRetry = isRefusal(error) && !isLoadAhead;
    const refusal = `The target refused a schema change: ${error.message}. Mend the cause, or make the change there yourself.`;
    await stop(side, name, canRetry ? refusal : `${OUT_OF_SYNC}${error.message}.`);
    return canRetry;
  }
  await revise(control, queue);
  if (isLoadAhead) await loadAgain(side, name, change);
  const halt = change.steps.find((step) => step.kind === 'halt');
  if (halt) await stop(side, name, `${OUT_OF_SYNC}${halt.reason}.`);
  else
    await storeTrace(
      control,
      'target',
      'info',
      `${name} is altered: ${change.steps.map(({ kind }) => kind).join(', ')}.`,
    );
  if (change.steps.some(({ kind }) => kind === 'drop-table'))
    for (const table of [TARGETS, SPILL]) await control.delete(table, row);
  return false;
}

async function stop({ control, queue }: TargetSide, name: string, reason: string): Promise<void> {
  await revise(control, queue);
  await control.update(TARGETS, stateFields(STATE_CODES.stopped, reason), { recvq: queue, subname: name });
  await storeTrace(control, 'target', 'error', `${name} is stopped. ${reason}`);
}

/** A load that is under way, or that failed, starts again with the table as it is now. */
async function loadAgain({ control, queue }: TargetSide, name: string, { steps }: SchemaChange): Promise<void> {
  // Read again, since the load may have ended while the DDL waited for it.
  const subscription = (await readSubscription(control, queue, name))!;
  if (!awaitsLoad(subscription) && !steps.some(spoilsLoad)) return;
  const staysStopped = subscription.state === 'stopped' && !hasFailedLoad(subscription);
  const again = { load_id: null, load_lsn: null, pending_indexes: null };
  const replaces = subscription.loadPosition === null ? undefined : 'Y';
  await control.update(
    TARGETS,
    { ...(staysStopped ? {} : stateFields(STATE_CODES.loading)), ...again, load_replaces: replaces },
    { recvq: queue, subname: name },
  );
}
