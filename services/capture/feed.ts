import { isDeepStrictEqual } from 'node:util';
import type { Control } from '../../libs/control/control.ts';
import {
  beginEpoch,
  type Progress,
  type SendQueue,
  storeHoldUp,
  storeProgress,
} from '../../libs/control/send-queues.ts';
import { messageOf } from '../../libs/model/errors.ts';
import type { Position } from '../../libs/model/position.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { SourceContext } from './context.ts';
import { CompactEncoder } from './encoder.ts';
import { Lane } from './lane.ts';
import type { Readers } from './readers.ts';

/** Silence from a destination for this long shows in `status`. */
const HOLD_UP_MS = 10_000;
const RECOVERED_MS = 1500;

/** Keeps one queue supplied, opening lane after lane, and stores how far it has got. */
export class Feed {
  lane?: Lane;
  readonly counts = { rows_published: 0, trans_published: 0, mq_messages: 0, mq_bytes: 0 };
  private progress: Progress;
  private stored: Progress;
  private epoch?: number;
  private failure: string | null = null;
  private storedHoldUp: string | null;
  private readonly removed = new AbortController();

  constructor(
    private definition: SendQueue,
    private readonly context: SourceContext,
    private readonly control: Control,
    private readonly installation: string,
    private readonly readers: Readers,
  ) {
    this.progress = this.stored = { confirmed: definition.confirmed, restart: definition.restart };
    this.storedHoldUp = definition.stateInfo;
  }

  get name(): string {
    return this.definition.name;
  }

  get isFailing(): boolean {
    return this.failure !== null;
  }

  /** Why nothing is reaching the queue, if nothing is. */
  get holdUp(): string | null {
    const { lane } = this;
    const silent = lane && !lane.isSettled && Date.now() - lane.progressedAt > HOLD_UP_MS;
    return silent ? 'The queue is not confirming messages.' : this.failure;
  }

  run(signal: AbortSignal): Promise<void> {
    const log = this.context.log.child({ map: this.name });
    const either = AbortSignal.any([signal, this.removed.signal]);
    return supervise(either, log, (outer) =>
      Scope.run(outer.signal, (scope) => this.openLane(scope)).catch((error) => {
        this.failure = messageOf(error);
        throw error;
      }),
    );
  }

  redefine(definition: SendQueue): void {
    const settings = ({ pack, maxMessageKb }: SendQueue) => ({ pack, maxMessageKb });
    const changed = !isDeepStrictEqual(settings(definition), settings(this.definition));
    this.definition = definition;
    if (this.lane) this.lane.definition = definition;
    if (changed) this.lane?.scope.end();
  }

  remove(): void {
    this.removed.abort();
  }

  /** Returns the position up to which the log may be released. An idle queue's is stored only with `evenIdle`. */
  async store(evenIdle: boolean): Promise<Position> {
    const { control, epoch, holdUp } = this;
    const { queue } = this.definition;
    const progress = this.lane?.progress() ?? this.progress;
    this.progress = progress;
    const moved = progress.confirmed > this.stored.confirmed || (evenIdle && progress.restart > this.stored.restart);
    if (epoch !== undefined && moved && (await storeProgress(control, queue, epoch, progress))) this.stored = progress;
    if (holdUp !== this.storedHoldUp) await storeHoldUp(control, queue, holdUp);
    this.storedHoldUp = holdUp;
    return this.stored.restart;
  }

  private async openLane(scope: Scope): Promise<void> {
    const { transport, config } = this.context;
    const { counts } = this;
    this.progress = this.lane?.progress() ?? this.progress;
    this.lane = undefined;
    let lane: Lane;
    const confirmed = (count: number) => lane.confirm(count);
    const outlet = scope.own(
      await transport.openOutlet(this.definition.queue, { confirmed, failed: scope.fail }, scope.signal),
    );
    const epoch = await beginEpoch(this.control, this.definition.queue);
    scope.signal.throwIfAborted();
    this.epoch = epoch;
    lane = new Lane(this.definition, this.progress, scope);
    const encoder = new CompactEncoder({
      queue: this.definition,
      installation: this.installation,
      epoch,
      after: this.progress.confirmed,
      embedded: !config.broker,
      send(message, completes, rows, transactions) {
        lane.send(message, completes);
        counts.rows_published += rows;
        counts.trans_published += rows > 0 ? transactions : 0;
        counts.mq_messages++;
        counts.mq_bytes += message.body.length;
      },
    });
    lane.open(outlet, encoder);
    this.lane = lane;
    this.readers.add(lane);
    // A full queue takes a connection and then refuses the first message, so opening alone proves nothing.
    await pause(RECOVERED_MS, scope.signal);
    if (!scope.signal.aborted) this.failure = null;
    await scope.ended;
  }
}
