import type { SourceSubscription } from '../../libs/control/send-queues.ts';
import { MARKERS } from '../../libs/engines/markers.ts';
import { type LogHandler, MARK, type Relation } from '../../libs/engines/source.ts';
import { type Operation, TRUNCATE } from '../../libs/model/change.ts';
import type { AlterationHints } from '../../libs/model/definition.ts';
import type { Position } from '../../libs/model/position.ts';
import { TABLE_DROPPED } from '../../libs/model/schema-change.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import { Backlog } from './backlog.ts';
import { followAtMarker } from './followers.ts';
import type { Lane } from './lane.ts';
import { Routes } from './routes.ts';

/** How long one full queue may hold up the others. */
const PARK_AFTER_MS = 2000;

const UNLOGGED_CASCADE = 'a foreign key may have changed its rows, which the source does not log';

export interface ReaderEvents {
  /** A marker that needs the control tables. The log waits for it. */
  marker(text: string, transaction: Transaction, lanes: Lane[]): Promise<void>;
  /** The lane was taken off this reader, because its queue is not keeping up. */
  parked(lane: Lane): void;
  /** Someone is waiting for everything so far. */
  awaited(): void;
  /** The log does not tell all that happened to the table. */
  lost(lane: Lane, subscription: SourceSubscription, reason: string, position: Position): Promise<void>;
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
  private readonly routes = new Routes(() => this.lanes);
  private readonly backlog = new Backlog();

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
    this.routes.forget();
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
    if (this.backlog.isHolding) {
      const row = Buffer.from(bytes.subarray(start, end));
      this.backlog.add(() => this.change(operation, relation, row, 0, row.length));
      return;
    }
    this.rows++;
    const { transaction } = this;
    for (const route of this.routes.of(relation)) {
      if (!route.takes(transaction) || route.offer(transaction, operation, bytes, start, end)) continue;
      const row = Buffer.from(bytes.subarray(start, end));
      this.hold(route.lane, () => route.admit(transaction, operation, row));
    }
    if (!relation.cascades) return;
    for (const { lane, subscription } of this.routes.beyond(relation, transaction)) {
      if (!subscription.outOfSync)
        this.hold(lane, () => this.events.lost(lane, subscription, UNLOGGED_CASCADE, transaction.position));
    }
  }

  truncate(relations: Relation[], whole: Set<string>): void {
    this.backlog.inTurn(() => {
      const { transaction } = this;
      for (const route of this.routes.ofTruncate(relations, whole))
        if (route.takes(transaction)) this.hold(route.lane, () => route.admit(transaction, TRUNCATE));
    });
  }

  tableIds(): ReadonlySet<string> {
    return this.routes.tableIds;
  }

  unlogged(tableIds: string[], reason: string): void {
    const { transaction } = this;
    for (const { lane, subscription } of this.routes.subscribers(tableIds, transaction))
      this.hold(lane, () => this.events.lost(lane, subscription, reason, transaction.position));
  }

  altered(tableId: string, hints: AlterationHints): void {
    const { transaction } = this;
    const lost = hints.dropped ? TABLE_DROPPED : hints.renamedTo && 'the source table was renamed';
    for (const { lane, subscription, follower } of this.routes.subscribers([tableId], transaction)) {
      this.hold(lane, async () => {
        if (follower) await follower.altered(transaction, hints);
        else if (lost) await this.events.lost(lane, subscription, lost, transaction.position);
        this.forgetRoutes();
      });
    }
  }

  marker(text: string): void {
    const relabel = (labels: () => Partial<Transaction>) =>
      this.backlog.inTurn(() => {
        this.transaction = { ...this.transaction, ...labels() };
      });
    if (text.startsWith(MARKERS.visited))
      relabel(() => ({ visited: text.slice(MARKERS.visited.length).match(/[^,]+/g) ?? undefined }));
    else if (text.startsWith(MARK))
      relabel(() => ({ marks: [...new Set(this.transaction.marks).add(text.slice(MARK.length))] }));
    else this.mark ??= text;
  }

  commit(): Promise<void> | undefined {
    if (this.backlog.isHolding) return this.backlog.drain().then(() => this.commit());
    const { mark } = this;
    this.mark = undefined;
    this.transactions++;
    if (mark !== undefined) return this.commitMarked(mark);
    for (const lane of this.lanes) if (this.transaction.position > lane.scanned) lane.commit();
    this.reached(this.transaction.position);
    return undefined;
  }

  reached(position: Position): void {
    for (const lane of this.lanes) if (position > lane.scanned) lane.scanned = position;
    this.events.between();
  }

  caughtBreath(behind: boolean): Promise<void> | undefined {
    if (this.backlog.isHolding) return this.backlog.drain().then(() => this.caughtBreath(behind));
    for (const lane of this.lanes) lane.breathe(behind);
    return this.lanes.some((lane) => lane.isCongested) ? this.awaitRoom() : undefined;
  }

  /** The log waits for the task. Its failure closes that lane alone, which then starts again from what was confirmed. */
  private hold(lane: Lane, task: () => Promise<void>): void {
    this.backlog.add(() => task().catch(lane.scope.fail));
  }

  private async commitMarked(text: string): Promise<void> {
    const { transaction } = this;
    const due = this.lanes.filter((lane) => transaction.position > lane.scanned);
    // A signal needs a message of its own.
    if (!text.startsWith(MARKERS.signal)) await Promise.all(due.map((lane) => followAtMarker(lane, transaction)));
    // A transaction that brought rows has its message already, and its position must not be sent twice.
    const bare = due.filter((lane) => !lane.commit());
    if (text === MARKERS.wait) {
      for (const lane of bare) lane.encoder.marker(transaction);
      for (const lane of due) lane.hurry(transaction.position);
      this.events.awaited();
    } else if (text === MARKERS.heartbeat) {
      for (const lane of bare) if (!lane.sentSinceHeartbeat) lane.encoder.heartbeat(transaction);
      for (const lane of due) lane.sentSinceHeartbeat = false;
    } else if (text !== MARKERS.schema) await this.events.marker(text, transaction, bare);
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
}
