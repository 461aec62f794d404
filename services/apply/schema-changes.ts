import type { Destination } from '../../libs/changes/change-set.ts';
import { Router } from '../../libs/changes/routes.ts';
import { SPILL, type SpillKey, storeSpill } from '../../libs/control/spill.ts';
import { readSubscription } from '../../libs/control/targets.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { formatPosition } from '../../libs/model/position.ts';
import type { Subscription } from '../../libs/model/subscription.ts';
import { followChange } from '../../libs/schema/follow.ts';
import type { AlterRecord, Records } from '../../libs/wire/record-reader.ts';
import { rewriteFrom } from '../../libs/wire/rewrite.ts';
import type { Context } from './target-transaction.ts';

/** The schema changes of one target transaction, and the subscriptions as they stand after them. */
export class SchemaChanges {
  /** A copy, since the transaction may yet be rolled back. */
  readonly destination: Destination;
  /** The subscriptions whose rows are being sent again because their key's values may have changed. */
  readonly checking = new Set<string>();
  private readonly altered = new Set<string>();
  private readonly isDrain: boolean;

  constructor(
    private readonly context: Context,
    private readonly before: Destination,
  ) {
    this.destination = {
      writer: context.writer,
      router: new Router(context.writer),
      subscriptions: new Map(before.subscriptions),
    };
    this.isDrain = before !== context;
  }

  /** `leavesDrain` says that a drain must not go on with the table. */
  async follow(alter: AlterRecord, records: Records, key: SpillKey, hasWritten: boolean) {
    const { writer, control, queue } = this.context;
    const { subscriptions, router } = this.destination;
    const name = alter.change.subscription;
    const earlier = subscriptions.get(name);
    const isFlowing = earlier?.state === 'active';
    const spillRow = { recvq: queue, subname: name, src_commit_lsn: formatPosition(key.position), part: key.part };
    const { transactionalDdl } = writer.dialect;
    // A drain has taken its changes out of the spill, and DDL would commit that.
    const putsBack = !transactionalDdl && this.isDrain && isFlowing;
    if (putsBack) await storeSpill(control, queue, [{ ...key, subscription: name, body: rewriteFrom(records, alter) }]);
    const side = { writer, control, queue, aside: this.aside };
    const mayCommit = putsBack || !(this.isDrain || hasWritten || this.altered.has(name));
    const spilled = await followChange(side, alter, { isFlowing, mayCommit });
    if (putsBack) await control.delete(SPILL, spillRow);
    this.altered.add(name);

    const stored = await readSubscription(control, queue, name);
    const flowsOn = this.isDrain && isFlowing && stored?.state === 'draining';
    router.forget();
    if (!stored) subscriptions.delete(name);
    else {
      const { source, target, key } = stored;
      const rules = this.rulesAfter(alter, this.before.subscriptions.get(name) ?? stored);
      subscriptions.set(name, { ...stored, ...rules, state: flowsOn ? 'active' : stored.state });
      if (!transactionalDdl) Object.assign(this.context.subscriptions.get(name) ?? {}, { source, target, key });
    }
    return { spilled, leavesDrain: this.isDrain && !flowsOn };
  }

  /** Values from a snapshot come with no old rows to compare. */
  private rulesAfter({ change }: AlterRecord, { conflictRule, conflictAction }: Subscription) {
    const fill = change.steps.find((step) => step.kind === 'fill');
    if (fill?.strict) this.checking.add(change.subscription);
    else this.checking.delete(change.subscription);
    return fill
      ? ({ conflictRule: 'K', conflictAction: fill.strict ? 'disable' : 'ignore' } as const)
      : { conflictRule, conflictAction };
  }

  private readonly aside = async <T>(work: (db: Database) => Promise<T>): Promise<T> => {
    const db = await this.context.connect!();
    return work(db).finally(() => db.close());
  };
}
