import pLimit from 'p-limit';
import { Control } from '../../libs/control/control.ts';
import { PRUNE_INTERVAL_MS, pruneHistory, type Trace, tracer } from '../../libs/control/history.ts';
import {
  type Installation,
  readInstallation,
  requireUnbrokenLog,
  storeReleased,
} from '../../libs/control/installations.ts';
import { acquireLease, captureLease } from '../../libs/control/leases.ts';
import { NotSetUp, requireControlTables } from '../../libs/control/migrate.ts';
import {
  activateNewSubscriptions,
  readSendQueues,
  storeHoldUp,
  UNREADABLE_LOG,
} from '../../libs/control/send-queues.ts';
import { type Database, DatabaseError } from '../../libs/engines/engine.ts';
import { MARKERS } from '../../libs/engines/markers.ts';
import { connect } from '../../libs/engines/registry.ts';
import { messageOf } from '../../libs/model/errors.ts';
import { earliest, type Position } from '../../libs/model/position.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import { inspectSendQueues } from '../../libs/schema/drift.ts';
import type { SourceContext } from './context.ts';
import { Feed } from './feed.ts';
import type { Lane } from './lane.ts';
import { CaptureMonitor } from './monitor.ts';
import { Readers } from './readers.ts';
import { Retention } from './retention.ts';
import { SchemaWatch } from './schema-watch.ts';
import { forwardSignal, receiveSignals } from './signals.ts';
import { SourceCatalog } from './source-catalog.ts';

const TICK_MS = 500;
/** Storing a position writes log, which moves the position again, so an idle queue's is stored less often. */
const IDLE_STORE_TICKS = 6;
const DRIFT_CHECK_MS = 60_000;

/** One source's time as the active capture, from taking the lease to losing the source. */
export class CaptureSession {
  private readonly feeds = new Map<string, Feed>();
  private readonly readers: Readers;
  private readonly watch: SchemaWatch;
  private readonly catalog: SourceCatalog;
  private readonly monitor: CaptureMonitor;
  private readonly trace: Trace;
  private readonly retention: Retention;
  /** A new queue must be known before the log that it needs is released. */
  private readonly inTurn = pLimit(1);
  private revision = -1;
  private ticks = 0;

  private constructor(
    private readonly scope: Scope,
    private readonly context: SourceContext,
    private readonly control: Control<Database>,
    private readonly installation: Installation,
  ) {
    this.trace = tracer(control, 'source', context.log);
    this.retention = new Retention(context, control, installation, this.trace);
    this.monitor = new CaptureMonitor(scope, context);
    this.watch = new SchemaWatch(scope, context, () => [...this.feeds.values()].flatMap(({ lane }) => lane ?? []));
    this.catalog = new SourceCatalog(control, installation, context.log, this.watch.wantMarker);
    this.readers = new Readers(
      scope,
      control.session.source,
      installation,
      {
        expectedLanes: () => [...this.feeds.values()].filter((feed) => feed.isExpected).length,
        parked: (lane) => lane.scope.spawn(this.park(lane)),
        awaited: this.watch.wantLook,
        lost: (lane, ...loss) => this.catalog.lose(lane.definition.queue, ...loss),
        failed: (error) => this.reportFailure(error),
        marker: async (text, transaction, lanes) => {
          if (text.startsWith(MARKERS.signal)) await forwardSignal(control, text, transaction, lanes);
          else await this.inTurn(() => this.readDefinitions());
        },
      },
      context.log,
    );
  }

  static async run(scope: Scope, context: SourceContext): Promise<void> {
    const { config, database, log } = context;
    const control = new Control(scope.own(await connect(database.url())), config.controlSchema);
    await requireControlTables(control, 'source');
    const found = await readInstallation(control, config.installation);
    if (!found || found.released === null) throw new NotSetUp('The source is not set up.', 'Run `qrelay setup`.');
    await acquireLease(control.session, captureLease(found.id), scope.signal, () => {
      context.setReady(true);
      log.info('Standing by: another capture is active.');
    });
    const installation = (await readInstallation(control, config.installation)) ?? found;
    await requireUnbrokenLog(control, installation);
    await new CaptureSession(scope, context, control, installation).capture();
  }

  private async capture(): Promise<void> {
    const { scope, control, installation } = this;
    const { config, database } = this.context;
    await this.readDefinitions();
    await this.trace(
      'info',
      `Capturing from ${database.name} for ${[...this.feeds.values()].map(({ name }) => name).join(', ')}.`,
    );
    scope.every(TICK_MS, () => this.tick());
    scope.every(config.heartbeatSeconds * 1000, () =>
      control.session.source.emitMarker(installation, MARKERS.heartbeat),
    );
    scope.every(config.monitorSeconds * 1000, () => this.report());
    scope.every(DRIFT_CHECK_MS, () => inspectSendQueues(control, installation, true));
    scope.every(PRUNE_INTERVAL_MS, () => pruneHistory(control, 'source', config.keepDays));
    scope.spawn(this.watch.run(this.catalog));
    await scope.own(this.readers).run();
  }

  private async readDefinitions(lock = true): Promise<void> {
    const { control, installation, feeds } = this;
    const current = await readInstallation(control, installation.name, lock);
    if (current?.id !== installation.id || current.publication !== installation.publication) {
      throw new NotSetUp('The source was set up anew.');
    }
    if (current.revision === this.revision) return;
    const queues = (await readSendQueues(control, installation.id)).map((queue) =>
      queue.detached ? { ...queue, stopped: false, subscriptions: [], rules: [] } : queue,
    );
    this.revision = current.revision;
    for (const [queue, feed] of feeds) {
      if (queues.some((definition) => definition.queue === queue)) continue;
      feed.remove();
      feeds.delete(queue);
    }
    for (const definition of queues) {
      const known = feeds.get(definition.queue);
      if (known) await known.redefine(definition);
      else {
        const feed = new Feed(definition, this.context, this.catalog, this.readers, this.watch.wantLook);
        feeds.set(definition.queue, feed);
        this.scope.spawn(feed.run(this.scope.signal));
      }
    }
    this.readers.forgetRoutes();
    for (const { queue } of queues) await activateNewSubscriptions(control, queue);
  }

  private async tick(): Promise<void> {
    await this.inTurn(async () => {
      await this.readDefinitions(false);
      await this.storeAndRelease(++this.ticks % IDLE_STORE_TICKS === 0);
    });
    this.monitor.collect(this.feeds, this.readers.main);
    this.context.setReady([...this.feeds.values()].every((feed) => !feed.isFailing));
    if (await receiveSignals(this.control, this.installation)) {
      await this.trace('info', 'Stopping, as a STOP signal asks.');
      this.context.shutDown();
    }
  }

  /** In this order: what each queue has confirmed, then that the log is to go, and only then the source is told. */
  private async storeAndRelease(evenIdle: boolean): Promise<void> {
    const { installation } = this;
    const needed: Position[] = [];
    for (const feed of this.feeds.values()) needed.push(await feed.store(evenIdle));
    const upTo = needed.length > 0 ? earliest(needed) : installation.released!;
    if (upTo > installation.released!) {
      await storeReleased(this.control, installation, upTo);
      installation.released = upTo;
    }
    this.readers.release(installation.released!);
  }

  /** The next session clears it, once it has run for a moment. */
  private async reportFailure(error: unknown): Promise<void> {
    // An outage passes by itself.
    if (error instanceof DatabaseError && error.transient) return;
    const reason = `${UNREADABLE_LOG}${messageOf(error)}`;
    await Promise.allSettled([...this.feeds.keys()].map((queue) => storeHoldUp(this.control, queue, reason)));
  }

  private async park(lane: Lane): Promise<void> {
    this.context.log.warn(`${lane.definition.name} is not taking messages. The other queues go on without it.`);
    await lane.settled();
    lane.scope.end();
  }

  private async report(): Promise<void> {
    const { control, installation } = this;
    await this.retention.check(this.feeds);
    await this.monitor.writeRows(
      control,
      installation,
      [...this.feeds.values()],
      this.readers.main,
      this.retention.bytes,
    );
  }
}
