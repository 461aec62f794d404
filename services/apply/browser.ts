import { readJunction } from '../../libs/changes/trail.ts';
import type { Control } from '../../libs/control/control.ts';
import { recordExceptions } from '../../libs/control/exceptions.ts';
import { moveCheckpoint, RECEIVE_QUEUES, readCheckpoint, readReceiveQueue } from '../../libs/control/receive-queues.ts';
import { clearSegments, stageSegment } from '../../libs/control/segments.ts';
import { changeState, obeySignal } from '../../libs/control/subscription-states.ts';
import { readSubscriptions } from '../../libs/control/targets.ts';
import type { Database } from '../../libs/engines/engine.ts';
import type { Position } from '../../libs/model/position.ts';
import { mustWait, type Subscription } from '../../libs/model/subscription.ts';
import { dropSpent } from '../../libs/runtime/garbage.ts';
import type { Wakeup } from '../../libs/runtime/wakeup.ts';
import { formatInstallation } from '../../libs/wire/envelope.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import type { Dispatcher } from './dispatcher.ts';
import { GroupCutter } from './group-cutter.ts';
import { type Inbox, isPlain, type Message, type Stray } from './inbox.ts';
import type { Limits } from './limits.ts';
import type { Definitions, Job, Outcome } from './protocol.ts';
import { QueueStopped } from './queue-stopped.ts';

const QUIET_MS = 15;

/** Cuts the queue into jobs. Whatever is not a plain message waits for the jobs before it, and then runs alone. */
export class Browser {
  /** The revision of the definitions in use, and the newest that has been seen. */
  private revision = -1;
  private newestRevision = 0;
  private definitions: Definitions = { revision: 0, subscriptions: [], retired: [] };
  private draining: Subscription[] = [];
  private readonly cutter: GroupCutter;
  /** Where the checkpoint will be once the jobs in flight have committed. */
  private dispatched: Position;
  private groupsBeforeDrain = 0;
  private knowsSource = false;

  constructor(
    private readonly control: Control<Database>,
    private readonly queue: string,
    private readonly inbox: Inbox,
    private readonly dispatcher: Dispatcher,
    private readonly limits: Limits,
    private readonly wakeup: Wakeup,
    private readonly onDefinitions: (definitions: Definitions) => void,
  ) {
    this.dispatched = inbox.checkpoint;
    this.cutter = new GroupCutter(inbox, limits);
  }

  noteRevision(revision: number): void {
    this.newestRevision = Math.max(this.newestRevision, revision);
    this.wakeup.notify();
  }

  committed(job: Job, outcome: Outcome): void {
    if (job.kind === 'group')
      this.cutter.size.observe(job.rows, outcome.rows.length, outcome.writeMs, outcome.commitMs);
    if (outcome.stop) return;
    this.inbox.checkpoint = job.position;
    this.inbox.settle();
  }

  /** Returns if the session must start afresh. */
  async run(): Promise<void> {
    const { inbox, dispatcher, limits, cutter } = this;
    for (;;) {
      const { head } = inbox;
      if (this.newestRevision > this.revision || (!this.knowsSource && inbox.installation !== undefined)) {
        if (!(await this.reload())) return;
      } else if ((!head || this.groupsBeforeDrain <= 0) && this.drainable().length > 0) {
        await this.drain();
      } else if (limits.endsAt(this.dispatched)) {
        await this.idle();
        if (limits.endsAt(this.dispatched)) return limits.stopAtEnd(this.dispatched);
      } else if (!head || !dispatcher.hasRoom) {
        await this.wakeup.wait();
      } else if (head.envelope && !limits.allows(head.envelope)) {
        const part = cutter.cutAtLimit(head, this.dispatched);
        if (part) this.submit(part);
        else if (!limits.endsAt(this.dispatched)) await this.wakeup.wait();
      } else if (!isPlain(head)) {
        await this.idle();
        await this.handleAlone(inbox.shift());
        inbox.settle();
      } else if (cutter.isDue(dispatcher.isIdle)) {
        this.submit(cutter.cut(this.dispatched));
      } else {
        await this.wakeup.wait(dispatcher.isIdle ? QUIET_MS : undefined);
      }
    }
  }

  private submit(group: Job): void {
    this.dispatched = group.position;
    this.groupsBeforeDrain--;
    this.dispatcher.submit(group);
  }

  private async handleAlone(item: Message | Stray): Promise<void> {
    const { inbox, control, queue } = this;
    const bytes = inbox.spool.join([item.body!]);
    if (!item.envelope) {
      const { position, reason } = item;
      if (position !== this.definitions.skip) throw new QueueStopped({ cause: 'transaction', reason, position });
      await recordExceptions(control, queue, [
        { position, reason: 'SKIPPED', summary: reason, detail: bytes.toString('base64'), status: 'open' },
      ]);
      item.recorded = true;
      return;
    }
    const { envelope } = item;
    const { position, epoch, segment, commitTime } = envelope;
    if (envelope.more) {
      await control.transaction((inside) => stageSegment(inside, queue, envelope, bytes));
      inbox.staged = { position, epoch, count: segment + 1 };
      dropSpent(bytes.length);
    } else if (envelope.signal) {
      await this.obey(item, bytes);
    } else {
      this.dispatcher.submit({
        kind: 'large',
        previous: this.dispatched,
        position,
        commitTime,
        newest: { envelope, receivedAt: item.receivedAt },
        staged: inbox.staged!,
        bytes,
      });
      this.dispatched = position;
      await this.idle();
      await clearSegments(control, queue);
      // It may have altered tables and subscriptions.
      this.revision = -1;
    }
  }

  private async obey({ envelope }: Message, bytes: Buffer): Promise<void> {
    const { queue } = this;
    await this.control.transaction(async (inside) => {
      const moved = await inside.session.execute(
        moveCheckpoint(inside, queue, this.dispatched, envelope.position, envelope.commitTime),
      );
      if (moved !== 1) throw new Error('The checkpoint was moved by something else.');
      for (const signal of new RecordReader().readWhole(bytes).signals) await obeySignal(inside, queue, signal);
    });
    this.dispatched = this.inbox.checkpoint = envelope.position;
    this.revision = -1;
  }

  /** A table is drained only once the checkpoint has passed its load, or it would be ahead of the others. */
  private drainable(): string[] {
    return this.draining.filter(({ loadPosition }) => (loadPosition ?? 0n) <= this.dispatched).map(({ name }) => name);
  }

  private async drain(): Promise<void> {
    await this.idle();
    this.dispatcher.submit({
      kind: 'drain',
      previous: this.dispatched,
      position: this.dispatched,
      subscriptions: this.drainable(),
    });
    await this.idle();
    this.groupsBeforeDrain = 4;
    this.revision = -1;
  }

  private async reload(): Promise<boolean> {
    const { control, queue } = this;
    await this.idle();
    const stored = await readReceiveQueue(control, queue);
    const subscriptions = await readSubscriptions(control, queue);
    const { position } = await readCheckpoint(control, queue);
    if (!stored || (stored.stop && stored.stop.cause !== 'gap') || position !== this.dispatched) return false;
    // Its changes wait in the spill while a table that it depends on is not current.
    const held = subscriptions.filter((one) => one.state === 'active' && mustWait(one, subscriptions));
    for (const one of held) await control.transaction((inside) => changeState(inside, queue, one, 'draining'));
    if (held.length > 0) return this.reload();
    const { installation } = this.inbox;
    this.knowsSource = installation !== undefined;
    const junction = await readJunction(
      control,
      installation === undefined ? undefined : formatInstallation(installation),
      subscriptions,
    );
    this.definitions = {
      revision: stored.revision,
      subscriptions,
      retired: stored.retired,
      skip: stored.skip,
      junction,
    };
    this.draining = subscriptions.filter((one) => one.state === 'draining' && !mustWait(one, subscriptions));
    this.revision = this.newestRevision = stored.revision;
    this.dispatcher.define(this.definitions, stored.agents);
    this.onDefinitions(this.definitions);
    await control.update(RECEIVE_QUEUES, { seen_revision: stored.revision }, { recvq: queue });
    return true;
  }

  private async idle(): Promise<void> {
    while (!this.dispatcher.isIdle) await this.wakeup.wait();
  }
}
