import Denque from 'denque';
import type { Progress, SendQueue } from '../../libs/control/send-queues.ts';
import type { Position } from '../../libs/model/position.ts';
import { selects } from '../../libs/model/reshaping.ts';
import { requireMaskKey } from '../../libs/reshape/masks.ts';
import { openToolbox, type Toolbox, type ToolSettings } from '../../libs/reshape/toolbox.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import { Wakeup } from '../../libs/runtime/wakeup.ts';
import type { OutgoingMessage, Outlet } from '../../libs/transport/transport.ts';
import type { Encoder } from './encoder.ts';
import type { TableFollower } from './table-follower.ts';

/** Whole transactions wait this long for a pack to fill, when capture is behind and more are surely coming. */
const PACK_WAIT_MS = 50;

/** The way from the log to one queue, for one epoch: what has been read for it, sent to it, and confirmed by it. */
export class Lane {
  /** Every transaction up to here has been given to the encoder, or was not for this queue. */
  scanned: Position;
  /** The lane leaves its reader before the first transaction after this position. */
  limit?: { position: Position; reached(): void };
  /** Called when the lane's progress passes a position that someone is waiting for. */
  onAwaited = () => {};
  /** Called when the catalog may have told its followers something. */
  onLooked = () => {};
  /** By subscription. A publication has none. */
  followers = new Map<string, TableFollower>();
  private awaited?: Position;
  sentSinceHeartbeat = false;
  encoder!: Encoder;
  /** Set once any of its subscriptions selects. */
  tools?: Toolbox;
  /** What the open transaction must end with, by subscription. */
  readonly endings = new Map<string, () => void>();
  private outlet!: Outlet;
  private confirmed: Position;
  private restart: Position;
  private readonly unconfirmed = new Denque<{ bytes: number; completes: Position | undefined }>();
  private unconfirmedBytes = 0;
  private readonly wakeup: Wakeup;
  private packTimer?: NodeJS.Timeout;
  /** When the destination last confirmed something, or last had nothing to confirm. */
  private progressedAt = Date.now();

  constructor(
    public definition: SendQueue,
    start: Progress,
    /** Ending it closes the lane, which is then opened again from what was confirmed. */
    readonly scope: Scope,
    private readonly toolSettings: ToolSettings,
  ) {
    this.wakeup = new Wakeup(scope.signal);
    this.confirmed = start.confirmed;
    this.scanned = start.restart > start.confirmed ? start.restart : start.confirmed;
    this.restart = this.scanned;
  }

  async equip({ subscriptions }: SendQueue): Promise<void> {
    if (subscriptions.some(({ reshaping }) => selects(reshaping))) this.tools ??= await openToolbox(this.toolSettings);
    for (const { reshaping } of subscriptions) requireMaskKey(reshaping, this.tools!);
  }

  open(outlet: Outlet, encoder: Encoder): void {
    this.outlet = outlet;
    this.encoder = encoder;
  }

  /** `completes` is the position that is safe once this message and all before it are confirmed. */
  send(message: OutgoingMessage, completes: Position | undefined): void {
    if (this.unconfirmed.isEmpty()) this.progressedAt = Date.now();
    this.unconfirmed.push({ bytes: message.body.length, completes });
    this.unconfirmedBytes += message.body.length;
    this.sentSinceHeartbeat = true;
    if (!this.scope.signal.aborted) this.outlet.send(message);
  }

  /** Returns whether the transaction had anything for this queue. */
  commit(): boolean {
    if (this.endings.size > 0) {
      for (const end of this.endings.values()) end();
      this.endings.clear();
    }
    return this.encoder.commit();
  }

  confirm(count: number): void {
    if (this.scope.signal.aborted) return;
    for (let left = count; left > 0; left--) {
      const { bytes, completes } = this.unconfirmed.shift()!;
      this.unconfirmedBytes -= bytes;
      if (completes !== undefined) this.confirmed = completes;
    }
    this.progressedAt = Date.now();
    this.wakeup.notify();
    this.checkAwaited();
  }

  get isSettled(): boolean {
    return this.unconfirmed.isEmpty();
  }

  get isCongested(): boolean {
    const { messages, bytes } = this.outlet.window;
    return !this.scope.signal.aborted && (this.unconfirmed.length >= messages || this.unconfirmedBytes >= bytes);
  }

  /** Resolves at the next confirmation, when the lane closes, or after the time-out. */
  nextProgress(timeoutMs?: number): Promise<void> {
    return this.wakeup.wait(timeoutMs).catch(() => {});
  }

  /** Resolves once all that was sent is confirmed. Throws if the lane closes first. */
  async settled(): Promise<void> {
    this.outlet.hurry?.();
    while (!this.isSettled) await this.wakeup.wait();
  }

  hurry(position: Position): void {
    this.awaited = position;
    this.outlet.hurry?.();
  }

  /** How long a confirmation is overdue. */
  get overdueMs(): number {
    return this.isSettled ? 0 : Date.now() - this.progressedAt - (this.outlet.confirmsWithinMs ?? 0);
  }

  progress(): Progress {
    const safe = this.isSettled && !this.encoder.hasPending ? this.scanned : this.confirmed;
    if (safe > this.restart) this.restart = safe;
    return { confirmed: this.confirmed, restart: this.restart };
  }

  /** The reader has nothing more for now. */
  breathe(behind: boolean): void {
    this.checkAwaited();
    this.encoder.behind = behind;
    if (!behind) this.encoder.flush();
    else if (this.encoder.hasPending) this.packTimer ??= setTimeout(this.flushLate, PACK_WAIT_MS);
  }

  private checkAwaited(): void {
    if (this.awaited === undefined || this.progress().restart < this.awaited) return;
    this.awaited = undefined;
    this.onAwaited();
  }

  private readonly flushLate = (): void => {
    this.packTimer = undefined;
    this.encoder.flush();
  };
}
