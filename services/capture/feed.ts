import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Control } from '../../libs/control/control.ts';
import { changeDefinitions } from '../../libs/control/installations.ts';
import { MARKERS } from '../../libs/control/markers.ts';
import {
  beginEpoch,
  type Progress,
  type SendQueue,
  storeHoldUp,
  storeLayout,
  storeProgress,
  storeSnapshotDone,
} from '../../libs/control/send-queues.ts';
import type { Database } from '../../libs/engines/engine.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import { messageOf } from '../../libs/model/errors.ts';
import type { Position } from '../../libs/model/position.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { SourceContext } from './context.ts';
import type { Lane } from './lane.ts';
import { noCounts, openLane } from './open-lane.ts';
import { PublicationEncoder } from './publication-encoder.ts';
import type { Readers } from './readers.ts';
import { publishSnapshot } from './snapshot.ts';

/** Silence from a destination for this long shows in `status`. */
const HOLD_UP_MS = 10_000;
const RECOVERED_MS = 1500;

/** Keeps one queue supplied, opening lane after lane, and stores how far it has got. */
export class Feed {
  private lane?: Lane;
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
    private readonly control: Control<Database>,
    private readonly installation: LogReaderId,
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

  /** Whether a lane of it should soon ask for a reader. */
  get isExpected(): boolean {
    return !this.definition.stopped && !this.isFailing;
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

  redefine(definition: SendQueue): void {
    const settings = ({ pack, maxMessageKb, publication, stopped, subscriptions }: SendQueue) => {
      const tables = subscriptions
        .filter(({ published }) => published)
        .map(({ name, published, snapshot }) => ({ name, published, snapshot }));
      return { pack, maxMessageKb, publication, stopped, tables };
    };
    const changed = !isDeepStrictEqual(settings(definition), settings(this.definition));
    this.definition = definition;
    if (this.lane) this.lane.definition = definition;
    if (changed) this.session?.end();
  }

  remove(): void {
    this.removed.abort();
  }

  /** Returns the position up to which the log may be released. An idle queue's is stored only with `evenIdle`. */
  store(evenIdle: boolean): Promise<Position> {
    return this.inTurn(() => this.storeNow(evenIdle));
  }

  private async storeNow(evenIdle: boolean): Promise<Position> {
    const { control, epoch, holdUp } = this;
    const { queue } = this.definition;
    const progress = this.lane?.progress() ?? this.progress;
    this.progress = progress;
    const moved = progress.confirmed > this.stored.confirmed || (evenIdle && progress.restart > this.stored.restart);
    if (epoch !== undefined && moved && (await storeProgress(control, queue, epoch, progress))) this.stored = progress;
    await this.storeLayouts();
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
      await storeLayout(this.control, this.definition.queue, subscription, layout);
      for (const own of this.definition.subscriptions) if (own.name === subscription) own.layout = layout;
    }
  }

  private async feed(scope: Scope): Promise<void> {
    const { definition, control, counts } = this;
    const { transport, config, database } = this.context;
    this.session = scope;
    await this.store(true);
    this.lane = undefined;
    if (definition.stopped) return scope.ended;
    let epoch = 0;
    const begin = async () => {
      epoch = await beginEpoch(control, definition.queue);
      return epoch;
    };
    const options = { config, transport, counts, database: database.name, installation: this.installation.id };
    const lane = await openLane(scope, { ...options, queue: definition, from: this.progress, beginEpoch: begin });
    scope.signal.throwIfAborted();
    lane.definition = this.definition;
    this.epoch = epoch;
    this.lane = lane;
    lane.onAwaited = () => scope.spawn(this.store(true));
    if (definition.subscriptions.some(({ snapshot }) => snapshot)) scope.spawn(this.sendSnapshot(lane));
    else this.readers.add(lane);
    // A full queue takes a connection and then refuses the first message, so opening alone proves nothing.
    await pause(RECOVERED_MS, scope.signal);
    if (!scope.signal.aborted) this.failure = null;
    await scope.ended;
  }

  /** Recording that it is done changes the definition, which opens the next lane. */
  private async sendSnapshot(lane: Lane): Promise<void> {
    const { control, installation } = this;
    const subscriptions = lane.definition.subscriptions.filter(({ snapshot }) => snapshot);
    const catchUpTo = async (position: Position) => {
      const reached = new Promise<void>((resolve) => {
        lane.limit = { position, reached: resolve };
      });
      this.readers.add(lane);
      await control.session.source.emitMarker(installation, MARKERS.wait);
      await Promise.race([reached, lane.scope.ended]);
      lane.scope.signal.throwIfAborted();
    };
    const position = await publishSnapshot({
      db: control.session,
      reader: installation,
      lane,
      encoder: lane.encoder as PublicationEncoder,
      subscriptions,
      catchUpTo,
    });
    await changeDefinitions(control, installation, async (inside) => {
      for (const subscription of subscriptions)
        await storeSnapshotDone(inside, lane.definition.queue, subscription, position);
    });
    this.context.log.info(`The snapshot of ${this.name} is published.`);
  }
}
