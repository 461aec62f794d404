import type { Config } from '../../libs/config/config.ts';
import { wayPastStop } from '../../libs/control/advice.ts';
import type { Control } from '../../libs/control/control.ts';
import type { Trace } from '../../libs/control/history.ts';
import { type ReceiveQueue, type Stop, startQueue, stopQueue } from '../../libs/control/receive-queues.ts';
import { formatPosition, type Position } from '../../libs/model/position.ts';
import type { Inbox } from './inbox.ts';

/** Longer than capture takes to notice a refusal and send again. */
const GAP_MS = 8000;

/** Marks the queue stopped while messages are missing, and running again if they turn up after all. */
export class GapWatch {
  private stoppedAt: Position;

  constructor(
    private readonly config: Config,
    private readonly control: Control,
    private readonly inbox: Inbox,
    private readonly trace: Trace,
  ) {
    this.stoppedAt = inbox.checkpoint;
  }

  async check({ name, queue, stop: earlier, revision, seenRevision }: ReceiveQueue, idle: boolean): Promise<void> {
    const { gap, head, checkpoint } = this.inbox;
    // A refresh may just have moved the checkpoint past the gap.
    if (!earlier && seenRevision === revision && gap && gap.ms > GAP_MS && idle && !head) {
      const range = `after position ${formatPosition(gap.after)}, up to ${formatPosition(gap.upTo)},`;
      const reason = `The messages ${range} are missing: the queue was purged or deleted, or the target was restored from a backup.`;
      const stop: Stop = { cause: 'gap', reason };
      this.stoppedAt = gap.after;
      if (!(await stopQueue(this.control, queue, stop, { match: { revision } }))) return;
      await this.trace('error', `${name} is stopped. ${reason} ${wayPastStop(this.config, name, stop)}`);
    } else if (earlier?.cause === 'gap' && checkpoint > this.stoppedAt) {
      await startQueue(this.control, queue, {}, { stop_cause: 'gap' });
      await this.trace('info', `The missing messages of ${name} have arrived.`);
    }
  }
}
