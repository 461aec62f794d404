import type { Destination } from '../../libs/changes/change-set.ts';
import { SPILL, type SpillKey, storeSpill } from '../../libs/control/spill.ts';
import { readSubscription } from '../../libs/control/targets.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { findByName } from '../../libs/model/names.ts';
import { formatPosition } from '../../libs/model/position.ts';
import type { SchemaChange } from '../../libs/model/schema-change.ts';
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
  /** Those whose rows now bring values for columns that the target had first, and that came from there. */
  readonly echoing = new Set<string>();
  private readonly hadColumns = new Set<string>();
  private readonly altered = new Set<string>();
  private readonly isDrain: boolean;

  constructor(
    private readonly context: Context,
    private readonly before: Destination,
  ) {
    this.destination = {
      writer: context.writer,
      trail: context.trail,
      router: context.router.fresh(),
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
    if (earlier?.reshaping.twoWay) await this.noteEcho(earlier, alter.change);
    await this.destination.trail?.mark(writer, alter.transaction);
    const side = { writer, control, queue, aside: this.aside, toolbox: () => router.toolbox() };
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

  private async noteEcho({ name, target }: Subscription, { steps }: SchemaChange): Promise<void> {
    const added = steps.flatMap((step) => (step.kind === 'add-column' ? step.column.name : []));
    const [table] = added.length > 0 ? await this.context.writer.describe([target]) : [];
    if (table && added.every((column) => findByName(table.columns, column))) this.hadColumns.add(name);
    if (this.hadColumns.has(name) && steps.some(({ kind }) => kind === 'fill')) this.echoing.add(name);
    else this.echoing.delete(name);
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
