import { MARKERS } from '../../libs/control/markers.ts';
import { FIRST_SNAPSHOT } from '../../libs/control/send-queues.ts';
import type { LogHandler, Relation } from '../../libs/engines/source.ts';
import { type Operation, TRUNCATE } from '../../libs/model/change.ts';
import { QrelayError } from '../../libs/model/errors.ts';
import type { Position } from '../../libs/model/position.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { TableSink } from './encoder.ts';
import type { Lane } from './lane.ts';

/** How long one full queue may hold up the others. */
const PARK_AFTER_MS = 2000;
const NO_BYTES = Buffer.alloc(0);

interface Route {
  lane: Lane;
  start: Position;
  sink: TableSink;
}

export interface ReaderEvents {
  /** A marker that needs the control tables. The log waits for it. */
  marker(text: string, transaction: Transaction, lanes: Lane[]): Promise<void>;
  /** The lane was taken off this reader, because its queue is not keeping up. */
  parked(lane: Lane): void;
  /** The reader stands between two transactions. */
  between(): void;
}

/** Hands one stream of the log to the lanes that are attached to it. */
export class LogReader implements LogHandler {
  lanes: Lane[] = [];
  rows = 0;
  transactions = 0;
  transaction: Transaction;
  private mark?: string;
  private taken?: Set<string>;
  private readonly routes = new Map<Relation, Route[]>();

  constructor(
    after: Position,
    private readonly events: ReaderEvents,
    private readonly signal: AbortSignal,
  ) {
    this.transaction = { position: after, commitTime: 0, id: 0n };
  }

  /** Whether nothing that the lane needs has gone by already. */
  canTake(lane: Lane): boolean {
    return lane.scanned >= this.transaction.position;
  }

  attach(lane: Lane): void {
    this.lanes = [...this.lanes, lane];
    this.forgetRoutes();
  }

  detach(lane: Lane): void {
    this.lanes = this.lanes.filter((other) => other !== lane);
    this.forgetRoutes();
  }

  forgetRoutes(): void {
    this.routes.clear();
    this.taken = undefined;
  }

  begin(transaction: Transaction): void {
    this.transaction = transaction;
    for (const lane of this.lanes) {
      if (lane.limit === undefined || transaction.position <= lane.limit.position) continue;
      this.detach(lane);
      lane.limit.reached();
    }
  }

  change(operation: Operation, relation: Relation, bytes: Buffer, start: number, end: number): void {
    this.rows++;
    for (const route of this.routes.get(relation) ?? this.learn(relation))
      this.send(route, operation, bytes, start, end);
  }

  truncate(relations: Relation[], whole: Set<string>): void {
    const emptied = new Set<object>();
    for (const relation of relations) {
      for (const { lane, subscription } of this.subscribers(relation)) {
        if (emptied.has(subscription)) continue;
        const all = whole.has(subscription.tableId);
        if (all) emptied.add(subscription);
        const sink = lane.encoder.table(subscription, all ? { ...relation, partition: undefined } : relation);
        this.send({ lane, sink, start: subscription.start }, TRUNCATE, NO_BYTES, 0, 0);
      }
    }
  }

  tableIds(): ReadonlySet<string> {
    this.taken ??= new Set(this.lanes.flatMap(({ definition }) => definition.subscriptions.map((one) => one.tableId)));
    return this.taken;
  }

  unlogged(tableIds: string[], reason: string): void {
    throw new QrelayError(`The log does not tell all that happened to ${tableIds.join(', ')}: ${reason}.`);
  }

  altered(): void {}

  marker(text: string): void {
    this.mark ??= text;
  }

  commit(): Promise<void> | undefined {
    const { mark } = this;
    this.mark = undefined;
    this.transactions++;
    if (mark !== undefined) return this.commitMarked(mark);
    for (const lane of this.lanes) if (this.transaction.position > lane.scanned) lane.encoder.commit();
    this.reached(this.transaction.position);
    return undefined;
  }

  reached(position: Position): void {
    for (const lane of this.lanes) if (position > lane.scanned) lane.scanned = position;
    this.events.between();
  }

  caughtBreath(behind: boolean): Promise<void> | undefined {
    for (const lane of this.lanes) lane.breathe(behind);
    return this.lanes.some((lane) => lane.isCongested) ? this.awaitRoom() : undefined;
  }

  private send({ lane, start, sink }: Route, operation: Operation, bytes: Buffer, from: number, to: number): void {
    const { transaction } = this;
    if (transaction.position > lane.scanned && transaction.position > start)
      sink(transaction, operation, bytes, from, to);
  }

  private async commitMarked(text: string): Promise<void> {
    const { transaction } = this;
    const due = this.lanes.filter((lane) => transaction.position > lane.scanned);
    // A transaction that brought rows has its message already, and its position must not be sent twice.
    const bare = due.filter((lane) => !lane.encoder.commit());
    if (text === MARKERS.wait) {
      for (const lane of bare) lane.encoder.marker(transaction);
      for (const lane of due) lane.hurry(transaction.position);
    } else if (text === MARKERS.heartbeat) {
      for (const lane of bare) if (!lane.sentSinceHeartbeat) lane.encoder.heartbeat(transaction);
      for (const lane of due) lane.sentSinceHeartbeat = false;
    } else await this.events.marker(text, transaction, bare);
    this.reached(transaction.position);
  }

  private async awaitRoom(): Promise<void> {
    for (;;) {
      const lane = this.lanes.find((candidate) => candidate.isCongested);
      if (!lane || this.signal.aborted) return;
      if (this.lanes.length > 1 && lane.overdueMs > PARK_AFTER_MS) {
        this.detach(lane);
        this.events.parked(lane);
      } else await lane.nextProgress(PARK_AFTER_MS / 4);
    }
  }

  private subscribers(relation: Relation) {
    return this.lanes.flatMap((lane) =>
      lane.definition.subscriptions
        .filter(({ tableId, snapshot }) => relation.ids.includes(tableId) && snapshot !== FIRST_SNAPSHOT)
        .map((subscription) => ({ lane, subscription })),
    );
  }

  private learn(relation: Relation): Route[] {
    const routes = this.subscribers(relation).map(({ lane, subscription }) => ({
      lane,
      start: subscription.start,
      sink: lane.encoder.table(
        subscription,
        subscription.tableId === relation.ids[0] ? { ...relation, partition: undefined } : relation,
      ),
    }));
    this.routes.set(relation, routes);
    return routes;
  }
}
