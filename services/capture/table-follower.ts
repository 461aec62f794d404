import { isDeepStrictEqual } from 'node:util';
import type { SourceSubscription } from '../../libs/control/send-queues.ts';
import type { TableVersion } from '../../libs/control/table-versions.ts';
import type { Relation } from '../../libs/engines/source.ts';
import type { AlterationHints, Followed, TableDefinition } from '../../libs/model/definition.ts';
import type { Position } from '../../libs/model/position.ts';
import type { Evolution, SchemaChange } from '../../libs/model/schema-change.ts';
import { unname } from '../../libs/model/shape.ts';
import { sameName } from '../../libs/model/table.ts';
import { droppedConstraints, observe, vanish } from '../../libs/schema/evolve.ts';
import { namesOf, sameDefinition } from '../../libs/schema/followed.ts';
import { takeHints } from '../../libs/schema/hints.ts';
import { fits, infer } from '../../libs/schema/infer.ts';
import { guardRows, noSurprises, type RowGuard } from '../../libs/schema/row-guard.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Sighting, SourceCatalog } from './source-catalog.ts';

/** Keeps one subscription's definition in step with a lane's place in the log, and sends each change in its place. */
export class TableFollower {
  version: TableVersion;
  /** Versions that an earlier reading of the log stored, and that this one has yet to reach. */
  private readonly upcoming: TableVersion[];
  private sighting?: Sighting;
  /** What the catalog said, while that differs from the version and the log has not passed the moment. */
  private pending?: Sighting;

  constructor(
    public subscription: SourceSubscription,
    private readonly queue: string,
    versions: TableVersion[],
    after: Position,
    private readonly catalog: SourceCatalog,
    private readonly send: (transaction: Transaction, change: SchemaChange) => void,
    private readonly signal: AbortSignal,
  ) {
    this.upcoming = versions.slice(1).filter(({ position }) => position > after);
    this.version = versions.at(-1 - this.upcoming.length)!;
  }

  get followed(): Followed {
    return this.version.followed;
  }

  get keyNames(): string[] {
    return namesOf(this.followed.table, this.followed.key);
  }

  /** The last look at the catalog found nothing that is still to be followed. */
  get isSettled(): boolean {
    const { table, inferred } = this.followed;
    return !inferred && this.upcoming.length === 0 && sameDefinition(table, this.sighting?.table);
  }

  /** The last look found the table under the name that it has here, or found it gone as it is here. */
  get keepsName(): boolean {
    const { table, gone } = this.followed;
    return gone || (this.sighting?.table !== undefined && sameName(this.sighting.table, table));
  }

  see(sighting: Sighting): void {
    const { tableId, table, inferred, gone } = this.followed;
    if (sighting.tableId !== tableId || sighting.from < (this.sighting?.from ?? 0n)) return;
    this.sighting = sighting;
    // The earlier one stays, or a reader that is always behind would never reach it.
    if (this.pending && sameDefinition(this.pending.table, sighting.table)) return;
    const isKnown = gone || (!inferred && isDeepStrictEqual(table, sighting.table));
    this.pending = isKnown && this.upcoming.length === 0 ? undefined : sighting;
    if (this.pending) this.catalog.wantMarker();
  }

  /** Sends whatever must go before this row. Returns how it and later rows travel, and a check for the later ones. */
  async admit(
    transaction: Transaction,
    relation: Relation,
    row?: Buffer,
  ): Promise<{ shown: Relation; guard?: RowGuard }> {
    this.replay(transaction, transaction.position - 1n);
    let today = await this.look(transaction, false);
    for (let isLast = false; ; ) {
      const isLaidOut = fits(this.followed, relation, today);
      const guard = isLaidOut ? guardRows(this.followed.table, relation, today) : undefined;
      const surprises = row && guard?.(row, 0, row.length);
      if (isLast || (isLaidOut && !surprises)) {
        this.loosen(transaction, today);
        return { shown: this.shown(relation), guard };
      }
      if (this.replay(transaction, transaction.position, 1)) continue;
      today = await this.look(transaction, true);
      await this.take(transaction, infer(this.followed, relation, today, surprises ?? noSurprises()), today);
      isLast = isLaidOut;
    }
  }

  async lose(reason: string, { position }: Transaction): Promise<void> {
    if (!this.subscription.outOfSync) await this.catalog.lose(this.queue, this.subscription, reason, position);
  }

  /** At a marker, every row so far is older than it, and no DDL from before the look at the catalog is still to come. */
  async atMarker(transaction: Transaction): Promise<void> {
    this.replay(transaction, transaction.position);
    const { pending, followed } = this;
    if (!pending || transaction.position <= pending.until) return;
    this.pending = undefined;
    const { table } = pending;
    if (followed.gone || (!followed.inferred && isDeepStrictEqual(table, followed.table))) return;
    await this.take(transaction, table ? observe(followed, table) : vanish(followed), table);
  }

  async altered(transaction: Transaction, hints: AlterationHints): Promise<void> {
    this.replay(transaction, transaction.position - 1n);
    this.sighting = this.pending = undefined;
    if (!this.replay(transaction, transaction.position, 1))
      await this.take(transaction, hints.dropped ? vanish(this.followed) : takeHints(this.followed, hints));
  }

  /** Returns whether it sent any. */
  private replay(transaction: Transaction, upTo: Position, most = Number.POSITIVE_INFINITY): boolean {
    let count = 0;
    for (; count < most && this.upcoming[0] && this.upcoming[0].position <= upTo; count++) {
      this.version = this.upcoming.shift()!;
      if (this.version.change) this.send(transaction, this.version.change);
    }
    return count > 0;
  }

  private async look(transaction: Transaction, afresh: boolean): Promise<TableDefinition | undefined> {
    const { sighting } = this;
    if (!afresh && sighting && sighting.from >= transaction.position) return sighting.table;
    const [fresh] = await this.catalog.look([this.followed], transaction);
    this.see(fresh!);
    return fresh!.table;
  }

  private async take(transaction: Transaction, evolution: Evolution, today?: TableDefinition): Promise<void> {
    const place = { ordinal: this.version.ordinal + 1, position: transaction.position };
    const { queue, subscription, signal } = this;
    this.version = await this.catalog.record(
      { queue, subscription, signal, before: this.followed, today },
      place,
      evolution,
    );
    this.upcoming.length = 0;
    if (this.version.change) this.send(transaction, this.version.change);
    if (this.sighting) this.see(this.sighting);
  }

  /** No row shows that a constraint is gone, so the target drops it early, which does no harm. */
  private loosen(transaction: Transaction, today: TableDefinition | undefined): void {
    const steps = today ? droppedConstraints(this.followed.table, today) : [];
    if (steps.length > 0) this.send(transaction, this.catalog.change(this.subscription, steps));
  }

  private shown(relation: Relation): Relation {
    const { table, hidden } = this.followed;
    const names = table.columns.flatMap(({ id, name, generated }) => (generated || hidden.includes(id) ? name : []));
    return { ...relation, columns: unname(relation.columns, ({ name }) => names.includes(name)) };
  }
}
