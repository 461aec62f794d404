import { changeDefinitions } from '../../libs/control/installations.ts';
import {
  removeSourceSubscription,
  type SourceSubscription,
  storeSnapshotDone,
} from '../../libs/control/send-queues.ts';
import { storeTableVersion, type TableVersion } from '../../libs/control/table-versions.ts';
import { isRefusal } from '../../libs/engines/engine.ts';
import { MARKERS } from '../../libs/engines/markers.ts';
import { INSERT, TRUNCATE, UPDATE } from '../../libs/model/change.ts';
import type { Followed } from '../../libs/model/definition.ts';
import { START } from '../../libs/model/position.ts';
import { onlyAppends, reshapes, skipsChanges } from '../../libs/model/reshaping.ts';
import type { SchemaStep } from '../../libs/model/schema-change.ts';
import { keyOf, loggedColumns, sameName, type Table } from '../../libs/model/table.ts';
import { mayUse } from '../../libs/reshape/selection.ts';
import type { TableSink } from '../../libs/reshape/selector.ts';
import { Wakeup } from '../../libs/runtime/wakeup.ts';
import { addColumn } from '../../libs/schema/evolve.ts';
import { columnWithId, namesOf, readDefinitions, sameDefinition, startFollowing } from '../../libs/schema/followed.ts';
import { ruleFor } from '../../libs/schema/new-tables.ts';
import type { CompactEncoder } from './encoder.ts';
import type { Lane } from './lane.ts';
import type { Readers } from './readers.ts';
import { Misfit, sinkFor } from './selecting.ts';
import { sendRows } from './snapshot.ts';
import type { SourceCatalog } from './source-catalog.ts';

const STALL_MS = 10_000;

/** One table's rows, or some of their columns, that the target needs and the log does not have. */
interface Debt {
  subscription: SourceSubscription;
  table: Table;
  followed: Followed;
  /** The version that it is owed under. A new table has none. */
  version?: TableVersion;
  steps: SchemaStep[];
}

/**
 * Sends what the log lacks from a snapshot, as one transaction at the snapshot's own place in the queue. The target
 * thus needs no way to the source, and never shows a table or a column without its values.
 */
export class Refill {
  private readonly wakeup: Wakeup;

  constructor(
    private readonly lane: Lane,
    private readonly catalog: SourceCatalog,
    private readonly readers: Readers,
    private readonly storeProgress: () => Promise<unknown>,
  ) {
    this.wakeup = new Wakeup(lane.scope.signal);
    lane.onLooked = this.wakeup.notify;
  }

  /** Ends the lane once it has sent any. */
  async run(): Promise<void> {
    const { lane } = this;
    while (this.debtors().length === 0) await this.wakeup.wait();
    const debts = await this.findDebts();
    if (debts.length === 0) return this.wakeup.wait().then(() => this.run());
    // A snapshot waits for every open transaction. This one does so while the queue is still flowing.
    await (await this.openSnapshot(debts)).close();
    await this.readers.runUntil(lane, START, false);
    lane.scope.every(STALL_MS, () => {
      // A snapshot holds a lock on its table, for which the application's next migration would wait.
      if (lane.isCongested && lane.overdueMs > STALL_MS)
        throw new Error('The queue stopped taking the rows of a snapshot.');
    });
    await this.send(debts);
    lane.scope.end();
  }

  private debtors(): SourceSubscription[] {
    return this.lane.definition.subscriptions.filter(({ name, snapshot, outOfSync }) => {
      const follower = this.lane.followers.get(name);
      return !outOfSync && (snapshot || (follower?.isSettled && follower.followed.owed.length > 0));
    });
  }

  private async findDebts(): Promise<Debt[]> {
    const { control, reader } = this.catalog;
    const db = control.session;
    const { queue, rules } = this.lane.definition;
    const debts: Debt[] = [];
    for (const subscription of this.debtors()) {
      const version = this.lane.followers.get(subscription.name)?.version;
      const { tableId, source } = subscription;
      const [definition] = await readDefinitions(db, [version?.followed ?? { tableId, table: source }]);
      const [table] = definition ? await db.describe([definition]) : [];
      const rule =
        table && sameName(table, source) && ruleFor(rules, table, db.dialect.defaultSchema, subscription.name);
      if (version && table) {
        const { followed } = version;
        const steps = followed.hidden.flatMap((id) =>
          addColumn({ ...columnWithId(followed.table, id)!, oldRows: undefined }),
        );
        debts.push({ subscription, table, followed, version, steps });
      } else if (rule) {
        const followed = startFollowing(tableId, definition!, keyOf(table));
        debts.push({
          subscription,
          table,
          followed,
          steps: [{ kind: 'create-table', rule, key: keyOf(table), maskKeyId: subscription.reshaping.maskKeyId }],
        });
      } else if (!version) {
        // It has gone before the target heard of it. Under a new name, it is found anew.
        await changeDefinitions(control, reader, (inside) => removeSourceSubscription(inside, queue, subscription));
      }
    }
    return debts;
  }

  private async openSnapshot(debts: Debt[]) {
    const { control, reader } = this.catalog;
    const { scope } = this.lane;
    const tables = debts.map(({ table }) => table);
    return scope.own(await control.session.source.openSnapshot(reader, tables, 1, scope.signal));
  }

  private async send(all: Debt[]): Promise<void> {
    const { lane, catalog } = this;
    const { control, reader } = catalog;
    const encoder = lane.encoder as CompactEncoder;
    const { queue } = lane.definition;
    const snapshot = await this.openSnapshot(all);
    await this.readers.runUntil(lane, snapshot.position);
    const debts = await this.unaltered(all);
    if (debts.length === 0) return;
    encoder.flush();
    const position = snapshot.position > encoder.previous ? snapshot.position : encoder.previous + 1n;
    const transaction = { position, commitTime: Date.now() * 1000, id: 0n, isSnapshot: true };
    for (const { subscription, table, followed, version, steps } of debts) {
      const alter = (...more: SchemaStep[]) => encoder.alter(transaction, catalog.change(subscription, more));
      const key = namesOf(followed.table, followed.key);
      const owed = namesOf(followed.table, followed.owed);
      const isKeyOwed = key.some((name) => owed.includes(name));
      const { reshaping } = subscription;
      // A filter or a mapping needs whole rows.
      const isWhole = !version || key.length === 0 || reshapes(reshaping);
      if (version && !owed.some((name) => mayUse(reshaping, name))) continue;
      // Sending the table anew would replace rows that the source does not have, or not as they are.
      const hasOwnRows = reshaping.twoWay || (skipsChanges(reshaping) && !onlyAppends(reshaping));
      if (version && isWhole && (hasOwnRows || reshaping.type === 'procedure')) {
        await catalog.lose(queue, subscription, `the log lacks the values of ${owed.join(', ')}`, position);
        continue;
      }
      const columns = loggedColumns(table)
        .filter(({ name }) => isWhole || isKeyOwed || key.includes(name) || owed.includes(name))
        .map((column) => ({ ...column, identity: key.includes(column.name) }));
      let sink: TableSink;
      try {
        sink = sinkFor(lane, subscription, { ids: [table.id], columns });
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        await catalog.lose(queue, subscription, error.message, position);
        continue;
      }
      encoder.alter(transaction, catalog.change(subscription, steps, await control.session.source.blueprint(table)));
      if (isWhole) sink(transaction, TRUNCATE, Buffer.alloc(0), 0, 0);
      else alter({ kind: 'fill', strict: isKeyOwed });
      const operation = isWhole ? INSERT : UPDATE;
      await sendRows(snapshot.readers[0]!, table, columns, lane, (image, end) =>
        sink(transaction, operation, image, 0, end),
      ).catch(async (error) => {
        if (isRefusal(error) && (await this.unaltered(debts)).length === debts.length)
          await catalog.lose(queue, subscription, `its rows could not be read: ${error.message}`, position);
        throw error;
      });
      if (!isWhole) alter({ kind: 'filled' });
    }
    // What is sent so far is only segments, which the next lane supersedes.
    if ((await this.unaltered(debts)).length < debts.length) return;
    await snapshot.close();
    encoder.commit();
    await lane.settled();
    // In this order, so that a kill between the two sends the rows once more, and never once less.
    await this.storeProgress();
    await changeDefinitions(control, reader, async (inside) => {
      for (const { subscription, followed, version } of debts) {
        if (!(await storeSnapshotDone(inside, queue, subscription, position))) continue;
        const ordinal = version ? version.ordinal + 1 : 0;
        const paid = { ...followed, hidden: [], owed: [] };
        await storeTableVersion(inside, queue, subscription.name, { ordinal, position, followed: paid });
      }
    });
    await control.session.source.emitMarker(reader, MARKERS.schema);
  }

  /** Those whose tables are still as they were before the snapshot. */
  private async unaltered(debts: Debt[]): Promise<Debt[]> {
    const today = await readDefinitions(
      this.catalog.control.session,
      debts.map(({ followed }) => followed),
    );
    return debts.filter(
      ({ subscription, followed, version }, i) =>
        sameDefinition(followed.table, today[i]) && this.lane.followers.get(subscription.name)?.version === version,
    );
  }
}
