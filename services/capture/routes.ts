import { FIRST_SNAPSHOT, type SourceSubscription } from '../../libs/control/send-queues.ts';
import type { Relation } from '../../libs/engines/source.ts';
import { cascadesBelow } from '../../libs/model/cascade.ts';
import type { Operation } from '../../libs/model/change.ts';
import { reshapes } from '../../libs/model/reshaping.ts';
import { unname } from '../../libs/model/shape.ts';
import type { TableSink } from '../../libs/reshape/selector.ts';
import type { RowGuard } from '../../libs/schema/row-guard.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { Lane } from './lane.ts';
import { Misfit, sinkFor } from './selecting.ts';
import type { TableFollower } from './table-follower.ts';

const NO_BYTES = Buffer.alloc(0);

interface Subscriber {
  lane: Lane;
  subscription: SourceSubscription;
  follower: TableFollower | undefined;
  tableId: string;
}

const isDue = ({ lane, subscription }: Subscriber, { position }: Transaction) =>
  position > lane.scanned && position > subscription.start;

/** A publication has no follower to say which columns were computed at the time, so today's catalog has the say. */
const withoutComputed = (relation: Relation) => ({
  ...relation,
  columns: unname(relation.columns, ({ isComputed }) => isComputed),
});

/** The way of one relation's rows to one subscription. */
class Route {
  readonly lane: Lane;
  private sink: TableSink | undefined;
  private guard: RowGuard | undefined;

  constructor(
    private readonly subscriber: Subscriber,
    private readonly relation: Relation,
  ) {
    this.lane = subscriber.lane;
    if (relation.cascades) this.sink = this.lane.encoder.table(subscriber.subscription, relation);
  }

  takes(transaction: Transaction): boolean {
    const { visited } = transaction;
    const { echoNodes } = this.subscriber.subscription;
    return (
      isDue(this.subscriber, transaction) &&
      !(visited && echoNodes.some((node) => node === '*' || visited.includes(node)))
    );
  }

  /** Returns false, and sends nothing, if the row must be admitted instead. */
  offer(transaction: Transaction, operation: Operation, bytes: Buffer, start: number, end: number): boolean {
    if (this.sink === undefined || this.guard?.(bytes, start, end)) return false;
    this.sink(transaction, operation, bytes, start, end);
    return true;
  }

  /** Sends the row after whatever change of its table must go first. */
  async admit(transaction: Transaction, operation: Operation, row?: Buffer): Promise<void> {
    const { subscription, follower } = this.subscriber;
    const { relation } = this;
    const { shown = withoutComputed(relation), guard } = (await follower?.admit(transaction, relation, row)) ?? {};
    this.guard = guard;
    try {
      if (follower || !this.sink) this.sink = sinkFor(this.lane, subscription, shown);
    } catch (error) {
      if (!(error instanceof Misfit) || !follower) throw error;
      await follower.lose(error.message, transaction);
      this.sink = () => {};
    }
    this.sink!(transaction, operation, row ?? NO_BYTES, 0, row?.length ?? 0);
  }
}

/** Which subscriptions of a reader's lanes take which tables. */
export class Routes {
  private known = new WeakMap<Relation, Route[]>();
  private unreached = new WeakMap<Relation, Subscriber[]>();
  private taken?: Set<string>;

  constructor(private readonly lanes: () => Lane[]) {}

  forget(): void {
    this.known = new WeakMap();
    this.unreached = new WeakMap();
    this.taken = undefined;
  }

  get tableIds(): ReadonlySet<string> {
    this.taken ??= new Set(this.all().map(({ tableId }) => tableId));
    return this.taken;
  }

  of(relation: Relation): Route[] {
    return this.known.get(relation) ?? this.learn(relation);
  }

  /** A table that is emptied whole is emptied once, and not partition by partition. */
  ofTruncate(relations: Relation[], whole: Set<string>): Route[] {
    const emptied = new Set<SourceSubscription>();
    return relations.flatMap((relation) =>
      this.subscribers(relation.ids).flatMap((subscriber) => {
        if (emptied.has(subscriber.subscription)) return [];
        if (!whole.has(subscriber.tableId)) return new Route(subscriber, relation);
        emptied.add(subscriber.subscription);
        return new Route(subscriber, { ...relation, partition: undefined });
      }),
    );
  }

  /** Those that a cascade reaches, and whose queue cannot carry it out: it lacks a table on the way, or has no target. */
  beyond(relation: Relation, transaction: Transaction): Subscriber[] {
    const all = this.unreached.get(relation) ?? this.findUnreached(relation);
    // Each is told once, however many rows follow.
    this.unreached.set(
      relation,
      all.filter((one) => !isDue(one, transaction)),
    );
    return all.filter((one) => isDue(one, transaction));
  }

  private findUnreached({ ids, cascades = [] }: Relation): Subscriber[] {
    const reached = [ids[0]!, ...cascades.map(({ child }) => child)];
    return this.subscribers(reached).filter(({ lane, tableId, subscription }) => {
      const names = this.namesIn(lane);
      const above = (id: string) => cascadesBelow(id, cascades).some(({ child }) => child === tableId);
      return names.get(tableId) !== subscription.name || reached.some((id) => !names.has(id) && above(id));
    });
  }

  /** Given a transaction, only those that it is due to. */
  subscribers(tableIds: string[], transaction?: Transaction): Subscriber[] {
    return this.all().filter((one) => tableIds.includes(one.tableId) && (!transaction || isDue(one, transaction)));
  }

  private all(): Subscriber[] {
    return this.lanes().flatMap((lane) =>
      lane.definition.subscriptions.flatMap((subscription) => {
        const follower = lane.followers.get(subscription.name);
        if (subscription.snapshot === FIRST_SNAPSHOT || subscription.refreshOnly || follower?.followed.gone) return [];
        return { lane, subscription, follower, tableId: follower?.followed.tableId ?? subscription.tableId };
      }),
    );
  }

  /** The lane's subscriptions that a cascade can be carried out on, by their tables' ids. */
  private namesIn(lane: Lane): Map<string, string> {
    return new Map(
      this.all().flatMap((one) =>
        one.lane === lane &&
        !lane.definition.publication &&
        !reshapes(one.subscription.reshaping) &&
        !one.subscription.reshaping.peer
          ? [[one.tableId, one.subscription.name] as const]
          : [],
      ),
    );
  }

  private cascadeRoutes(relation: Relation): Route[] {
    return this.subscribers(relation.ids)
      .filter(({ lane, tableId, subscription }) => this.namesIn(lane).get(tableId) === subscription.name)
      .map((one) => {
        const names = this.namesIn(one.lane);
        const cascades = relation.cascades!.filter(({ parent, child }) => names.has(parent) && names.has(child));
        const named = cascades.map((rule) => ({
          ...rule,
          parent: names.get(rule.parent)!,
          child: names.get(rule.child)!,
        }));
        return new Route(one, { ...relation, cascades: named });
      });
  }

  private learn(relation: Relation): Route[] {
    const routes = relation.cascades
      ? this.cascadeRoutes(relation)
      : this.subscribers(relation.ids).map(
          (one) => new Route(one, one.tableId === relation.ids[0] ? { ...relation, partition: undefined } : relation),
        );
    this.known.set(relation, routes);
    return routes;
  }
}
