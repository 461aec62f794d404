import { previewTransactions } from '../../libs/changes/describe.ts';
import { databaseOf } from '../../libs/config/config.ts';
import { wayPastStop } from '../../libs/control/advice.ts';
import { Control } from '../../libs/control/control.ts';
import { PRUNE_INTERVAL_MS, pruneHistory, type Trace, tracer } from '../../libs/control/history.ts';
import { acquireLease, applyLease } from '../../libs/control/leases.ts';
import { NotSetUp, requireControlTables } from '../../libs/control/migrate.ts';
import {
  RECEIVE_QUEUES,
  type ReceiveQueue,
  readCheckpoint,
  readReceiveQueue,
  stopQueue,
} from '../../libs/control/receive-queues.ts';
import { clearSegments, readStaged } from '../../libs/control/segments.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { connect } from '../../libs/engines/registry.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import { FatalError } from '../../libs/runtime/supervise.ts';
import { Wakeup } from '../../libs/runtime/wakeup.ts';
import { formatInstallation, parseInstallation } from '../../libs/wire/envelope.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import { Browser } from './browser.ts';
import { consume } from './consume.ts';
import type { MapContext } from './context.ts';
import { Dispatcher, PermanentFailure } from './dispatcher.ts';
import { GapWatch } from './gap-watch.ts';
import { Inbox } from './inbox.ts';
import { Limits } from './limits.ts';
import { Loader } from './loader.ts';
import type { Outcome } from './protocol.ts';
import { QueueStopped } from './queue-stopped.ts';

const POLL_MS = 500;

/** One queue map's time as the active apply, from taking the lease to losing the target. */
export class ApplySession {
  private inbox?: Inbox;
  private readonly trace: Trace;

  private constructor(
    private readonly context: MapContext,
    private readonly control: Control<Database>,
    private readonly url: string,
    private readonly lease: string,
  ) {
    this.trace = tracer(control, 'target', context.log);
  }

  static async run(scope: Scope, context: MapContext): Promise<void> {
    const { config, map, log, monitor } = context;
    const url = databaseOf(config, map.target).url();
    const control = new Control(scope.own(await connect(url)), config.controlSchema);
    await requireControlTables(control, 'target');
    const lease = applyLease(config.controlSchema, map.queue);
    await acquireLease(control.session, lease, scope.signal, () => {
      context.setReady(true);
      log.info('Standing by: another apply is active.');
    });
    const session = new ApplySession(context, control, url, lease);
    monitor.activate(scope, context.transport, config.monitorSeconds * 1000);
    scope.every(config.monitorSeconds * 1000, () => monitor.writeRow(control, session.inbox));
    scope.every(PRUNE_INTERVAL_MS, () => pruneHistory(control, 'target', config.keepDays));
    while (!scope.signal.aborted) await session.applyUntilStopped(scope.signal, await session.awaitStart(scope.signal));
  }

  private async readQueue(): Promise<ReceiveQueue> {
    const { name, queue } = this.context.map;
    const stored = await readReceiveQueue(this.control, queue);
    if (!stored) throw new NotSetUp(`The target has no queue map ${name}.`, 'Run `qrelay setup`.');
    this.context.monitor.setRunning(!stored.stop);
    return stored;
  }

  private async awaitStart(signal: AbortSignal): Promise<ReceiveQueue> {
    const { config, map, setReady } = this.context;
    for (let announced = false; ; announced = true) {
      const stored = await this.readQueue();
      const { stop, revision, seenRevision } = stored;
      if (!stop || stop.cause === 'gap') return stored;
      setReady(true);
      if (!announced)
        await this.trace(
          stop.cause === 'operator' ? 'info' : 'error',
          `${map.name} is stopped. ${stop.reason} ${wayPastStop(config, map.name, stop)}`,
        );
      if (seenRevision < revision)
        await this.control.update(RECEIVE_QUEUES, { seen_revision: revision }, { recvq: map.queue });
      await pause(POLL_MS, signal);
      signal.throwIfAborted();
    }
  }

  private async applyUntilStopped(signal: AbortSignal, stored: ReceiveQueue): Promise<void> {
    try {
      await Scope.run(signal, (scope) => this.apply(scope, stored));
    } catch (error) {
      if (error instanceof QueueStopped) await stopQueue(this.control, stored.queue, error.stop);
      else if (error instanceof PermanentFailure)
        await stopQueue(this.control, stored.queue, { cause: 'error', reason: `${error.message}.` });
      else throw error;
    } finally {
      this.inbox = undefined;
    }
  }

  private async apply(scope: Scope, stored: ReceiveQueue): Promise<void> {
    const { control, url, lease, trace } = this;
    const { config, map, log, monitor } = this.context;
    const { queue } = map;
    const checkpoint = await readCheckpoint(control, queue, true);
    const { position } = checkpoint;
    const commitTime = checkpoint.appliedTime && checkpoint.commitTime;
    const staged = await readStaged(control, queue);
    if (staged && staged.position <= position) await clearSegments(control, queue);
    const inbox = scope.own(
      new Inbox(stored.installation ? parseInstallation(stored.installation) : undefined, position, staged, commitTime),
    );
    this.inbox = inbox;
    const wakeup = new Wakeup(scope.signal);
    const loader = new Loader(scope, { config, map, control, log });
    const limits = new Limits(control, queue, wakeup);
    await limits.read();
    scope.spawn(limits.follow(scope.signal));
    const dispatcher: Dispatcher = new Dispatcher(
      { url, lease, queue, controlSchema: config.controlSchema, exits: config.exits },
      {
        committed: (job, outcome, waited) => {
          browser.committed(job, outcome);
          monitor.committed(job, outcome, waited);
          this.report(scope, outcome);
        },
        spent: (buffer) => inbox.spool.recycle(buffer),
        changed: wakeup.notify,
        failed: scope.fail,
      },
    );
    const browser = new Browser(control, queue, inbox, scope.own(dispatcher), limits, wakeup, ({ subscriptions }) => {
      monitor.setSubscriptions(subscriptions);
      loader.load(subscriptions);
    });
    await dispatcher.start(stored.agents);
    await trace('info', `Applying ${map.name} after position ${formatPosition(position)}.`);
    scope.spawn(consume(scope, this.context, inbox, wakeup));
    const gaps = new GapWatch(config, control, inbox, trace);
    scope.every(POLL_MS, async () => {
      const current = await this.readQueue();
      // Ended here and not by the browser, which may be waiting for a group that is stuck on a lock.
      if (current.stop && current.stop.cause !== 'gap' && current.stop.cause !== 'transaction') return scope.end();
      browser.noteRevision(current.revision);
      await this.answer(current, inbox);
      await gaps.check(current, dispatcher.isIdle);
    });
    await browser.run();
  }

  private async answer(stored: ReceiveQueue, inbox: Inbox): Promise<void> {
    const { control } = this;
    const row = { recvq: stored.queue };
    if (!stored.installation && inbox.installation !== undefined)
      await control.update(RECEIVE_QUEUES, { installation: formatInstallation(inbox.installation) }, row);
    if (stored.headWanted > 0) {
      const bytes = inbox.spool.join(inbox.upcoming(stored.headWanted));
      const head = previewTransactions(new RecordReader().read(bytes).changes, bytes, stored.headWanted);
      await control.update(RECEIVE_QUEUES, { head: JSON.stringify(head), head_wanted: 0 }, row);
    }
  }

  private report(scope: Scope, { activated, disabled, stop }: Outcome): void {
    const { config, map } = this.context;
    const events = [
      ...activated.map((name) => this.trace('info', `${name} is active.`)),
      ...disabled.map((name) =>
        this.trace(
          'error',
          `${name} is disabled by an exception. Its later changes are kept until: qrelay start ${name}${config.commandSuffix}`,
        ),
      ),
    ];
    scope.spawn(Promise.all(events));
    if (stop?.action === 'stop')
      scope.fail(
        new FatalError(
          `Apply is stopping, as ${map.name} asks. ${stop.reason} See: qrelay status${config.commandSuffix}`,
        ),
      );
    else if (stop || disabled.length > 0) scope.end();
  }
}
