import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import {
  beginEpoch,
  type Progress,
  type SendQueue,
  storeHoldUp,
  storeLayout,
  storeProgress,
} from '../../libs/control/send-queues.ts';
import { messageOf } from '../../libs/model/errors.ts';
import type { Position } from '../../libs/model/position.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { SourceContext } from './context.ts';
import { defineLane, tidyFollowers } from './followers.ts';
import type { Lane } from './lane.ts';
import { noCounts, openLane } from './open-lane.ts';
import { PublicationEncoder } from './publication-encoder.ts';
import type { Readers } from './readers.ts';
import { Refill } from './refill.ts';
import { sendSnapshot } from './snapshot.ts';
import type { SourceCatalog } from './source-catalog.ts';

/** Silence from a destination for this long shows in `status`. */
const HOLD_UP_MS = 10_000;
const RECOVERED_MS = 1500;

/** Keeps one queue supplied, opening lane after lane, and stores how far it has got. */
export class Feed {
  lane?: Lane;
  private session?: Scope;
  readonly counts = noCounts();
  private progress: Progress;
  private stored: Progress;
  private epoch?: number;
  private failure: string | null = null;
  private storedHoldUp: string | null;
  private readonly inTurn = pLimit(1);
  private readonly removed = new AbortController();

  constructor(
    private definition: SendQueue,
    private readonly context: SourceContext,
    private readonly catalog: SourceCatalog,
    private readonly readers: Readers,
    private readonly onOpened: () => void,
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

  /** Whether a lane of it should soon ask for a reader. */
  get isExpected(): boolean {
    return !this.definition.stopped && !this.isFailing;
  }

  /** It needs nothing from the log up to here. */
  get restart(): Position {
    return this.stored.restart;
  }

  /** Whether its destination, or an operator, is what keeps it from going on. */
  get isBlocked(): boolean {
    const { lane, definition } = this;
    return (
      !definition.detached &&
      (definition.stopped || this.isFailing || !lane || lane.isCongested || lane.overdueMs > RECOVERED_MS)
    );
  }

  /** Why nothing is reaching the queue, if nothing is. */
  get holdUp(): string | null {
    if (this.definition.stopped) return null;
    return (this.lane?.overdueMs ?? 0) > HOLD_UP_MS ? 'The queue is not confirming messages.' : this.failure;
  }

  run(signal: AbortSignal): Promise<void> {
    const log = this.context.log.child({ map: this.name });
    const either = AbortSignal.any([signal, this.removed.signal]);
    return supervise(either, log, (outer) =>
      Scope.run(outer.signal, (scope) => this.feed(scope)).catch((error) => {
        this.failure = messageOf(error);
        throw error;
      }),
    );
  }

  async redefine(definition: SendQueue): Promise<void> {
    const settings = ({ pack, maxMessageKb, publication, stopped, detached, subscriptions }: SendQueue) => {
      const tables = subscriptions
        .filter(({ published }) => published)
        .map(({ name, published, snapshot, reshaping }) => ({ name, published, snapshot, reshaping }));
      return { pack, maxMessageKb, publication, stopped, detached, tables };
    };
    const changed = !isDeepStrictEqual(settings(definition), settings(this.definition));
    this.definition = definition;
    if (changed) this.session?.end();
    if (this.lane) await defineLane(this.lane, definition, this.catalog);
    this.lane?.onLooked();
  }

  remove(): void {
    this.removed.abort();
  }

  /** Returns the position up to which the log may be released. An idle queue's is stored only with `evenIdle`. */
  store(evenIdle: boolean): Promise<Position> {
    return this.inTurn(() => this.storeNow(evenIdle));
  }

  private async storeNow(evenIdle: boolean): Promise<Position> {
    const { epoch, holdUp } = this;
    const { control } = this.catalog;
    const { queue } = this.definition;
    const progress = this.lane?.progress() ?? this.progress;
    this.progress = progress;
    const moved = progress.confirmed > this.stored.confirmed || (evenIdle && progress.restart > this.stored.restart);
    if (epoch !== undefined && moved && (await storeProgress(control, queue, epoch, progress))) this.stored = progress;
    await this.storeLayouts();
    if (this.lane) await tidyFollowers(this.lane, this.stored.restart, this.catalog);
    if (holdUp !== this.storedHoldUp) await storeHoldUp(control, queue, holdUp);
    this.storedHoldUp = holdUp;
    return this.stored.restart;
  }

  /** After the position, so that a crash between the two announces a layout once more, and never once less. */
  private async storeLayouts(): Promise<void> {
    const encoder = this.lane?.encoder;
    const changes = encoder instanceof PublicationEncoder ? encoder.layoutChanges : [];
    for (let change = changes[0]; change && change.position <= this.stored.confirmed; change = changes[0]) {
      const { subscription, layout } = changes.shift()!;
      await storeLayout(this.catalog.control, this.definition.queue, subscription, layout);
      for (const own of this.definition.subscriptions) if (own.name === subscription) own.layout = layout;
    }
  }

  private async feed(scope: Scope): Promise<void> {
    const { definition, catalog, counts, readers } = this;
    const { control, reader } = catalog;
    const { transport, config, database } = this.context;
    this.session = scope;
    await this.store(true);
    this.lane = undefined;
    if (definition.stopped) return scope.ended;
    if (definition.detached)
      this.progress = { ...this.progress, restart: await control.session.source.currentPosition() };
    let epoch = 0;
    const begin = async () => {
      epoch = await beginEpoch(control, definition.queue);
      return epoch;
    };
    const options = { config, transport, counts, database: database.name, installation: reader.id };
    const lane = await openLane(scope, { ...options, queue: definition, from: this.progress, beginEpoch: begin });
    do await defineLane(lane, this.definition, catalog);
    while (lane.definition !== this.definition);
    scope.signal.throwIfAborted();
    this.epoch = epoch;
    this.lane = lane;
    lane.onAwaited = () => scope.spawn(this.store(true));
    if (definition.publication && definition.subscriptions.some(({ snapshot }) => snapshot))
      scope.spawn(sendSnapshot(lane, catalog, readers, this.context.log));
    else readers.add(lane);
    if (!definition.publication && !definition.detached)
      scope.spawn(new Refill(lane, catalog, readers, () => this.store(true)).run());
    this.onOpened();
    // A full queue takes a connection and then refuses the first message, so opening alone proves nothing.
    await pause(RECOVERED_MS, scope.signal);
    if (!scope.signal.aborted) this.failure = null;
    await scope.ended;
  }
}
