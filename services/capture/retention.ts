import prettyBytes from 'pretty-bytes';
import { command } from '../../libs/control/advice.ts';
import type { Control } from '../../libs/control/control.ts';
import type { Trace } from '../../libs/control/history.ts';
import { changeDefinitions, type Installation, requireUnbrokenLog } from '../../libs/control/installations.ts';
import { SEND_QUEUES } from '../../libs/control/send-queues.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { earliest } from '../../libs/model/position.ts';
import type { SourceContext } from './context.ts';
import type { Feed } from './feed.ts';

/** Watches how much log the source keeps for capture, and keeps that from filling its disk. */
export class Retention {
  bytes = 0;
  private warned = false;
  private suspect?: Feed;

  constructor(
    private readonly context: SourceContext,
    private readonly control: Control<Database>,
    private readonly installation: Installation,
    private readonly trace: Trace,
  ) {}

  /** Throws if log that capture needs is gone. */
  async check(feeds: Map<string, Feed>): Promise<void> {
    const { retainedLogWarningMb, maxRetainedLog = Number.POSITIVE_INFINITY } = this.context.config;
    const earlier = this.bytes;
    this.bytes = await requireUnbrokenLog(this.control, this.installation);
    const tooMuch = this.bytes > retainedLogWarningMb * 2 ** 20;
    if (tooMuch && !this.warned) {
      await this.trace(
        'warn',
        `The source is keeping ${prettyBytes(this.bytes)} of log for capture. \`qrelay status\` shows which queue holds it.`,
      );
    }
    this.warned = tooMuch;

    // A backlog that is shrinking, or log that an open transaction holds, is no queue's fault.
    const [queue, feed] = (this.bytes > maxRetainedLog && this.bytes >= earlier && holder(feeds)) || [];
    if (feed && feed === this.suspect) await this.detach(queue!, feed, maxRetainedLog);
    this.suspect = feed;
  }

  private async detach(queue: string, { name }: Feed, limit: number): Promise<void> {
    const detached = `it held more than maxRetainedLog (${prettyBytes(limit, { binary: true })}) of the source's log, and was detached`;
    await changeDefinitions(
      this.control,
      this.installation,
      async (inside) => void (await inside.update(SEND_QUEUES, { detached }, { sendq: queue })),
    );
    await this.trace(
      'error',
      `${name} is out of sync: ${detached}. To load it again: ${command(this.context.config, 'refresh', name)}`,
    );
  }
}

function holder(feeds: Map<string, Feed>): [string, Feed] | undefined {
  if (feeds.size === 0) return undefined;
  const oldest = earliest([...feeds.values()].map(({ restart }) => restart));
  return [...feeds].find(([, feed]) => feed.restart === oldest && feed.isBlocked);
}
