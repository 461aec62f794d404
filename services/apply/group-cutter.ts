import type { Position } from '../../libs/model/position.ts';
import type { Body } from '../../libs/runtime/spool.ts';
import { GroupSize, MAX_GROUP_BYTES } from '../../libs/scheduling/group-size.ts';
import { RecordReader } from '../../libs/wire/record-reader.ts';
import { type Inbox, isPlain, type Message } from './inbox.ts';
import type { Limits } from './limits.ts';
import type { Job } from './protocol.ts';

/** Under a backlog, a group may wait this long to fill, since fuller groups fold better. */
const LINGER_MS = 250;

/** Decides when a group is cut from the front of the inbox, and where it ends. */
export class GroupCutter {
  readonly size = new GroupSize();
  private lingeringSince?: number;
  private lingeredRows = 0;

  constructor(
    private readonly inbox: Inbox,
    private readonly limits: Limits,
  ) {}

  isDue(agentsAreIdle: boolean): boolean {
    const { readyRows, readyBytes } = this.inbox;
    return readyRows >= this.size.rows || readyBytes >= MAX_GROUP_BYTES || (agentsAreIdle && !this.lingers());
  }

  /** The head must be a plain message that the limits allow. */
  cut(previous: Position): Job {
    const { inbox } = this;
    const bodies: Body[] = [];
    let [rows, bytes, transactions] = [0, 0, 0];
    let last: Message | undefined;
    for (
      let next = inbox.head;
      next && isPlain(next) && rows < this.size.rows && bytes < MAX_GROUP_BYTES;
      next = inbox.head
    ) {
      const { envelope, body } = next;
      // A message that was sent again may overlap the last. Agents drop repeats only at the start of a group.
      if (last && (envelope.previous < last.envelope.position || !this.limits.allows(envelope))) break;
      inbox.shift();
      bodies.push(body!);
      rows += envelope.rows;
      bytes += body!.length;
      transactions += envelope.rows > 0 ? envelope.transactions : 0;
      last = next;
    }
    this.lingeringSince = undefined;
    this.lingeredRows = 0;
    const { envelope, receivedAt } = last!;
    return {
      kind: 'group',
      previous,
      position: envelope.position,
      commitTime: envelope.commitTime,
      newest: { envelope, receivedAt },
      rows,
      transactions,
      bytes: inbox.spool.join(bodies),
    };
  }

  /** Applies what the message has before the limit, and takes the checkpoint right there. None once it is there. */
  cutAtLimit(message: Message, previous: Position): Job | undefined {
    const read = () => this.inbox.spool.join(isPlain(message) ? [message.body!] : []);
    const transactions = () => new RecordReader().readWhole(read()).changes.map(({ transaction }) => transaction);
    const position = this.limits.within(message.envelope, transactions);
    if (position <= previous) return undefined;
    const commitTime = transactions().findLast((one) => one.position <= position)?.commitTime;
    return {
      kind: 'group',
      endsAtLimit: true,
      previous,
      position,
      commitTime,
      rows: 0,
      transactions: 0,
      bytes: read(),
    };
  }

  /** Whether more of a backlog is still coming in. */
  private lingers(): boolean {
    const { newest, readyRows } = this.inbox;
    const growing = readyRows > this.lingeredRows;
    this.lingeredRows = readyRows;
    this.lingeringSince ??= performance.now();
    return newest?.envelope?.behind === true && growing && performance.now() - this.lingeringSince < LINGER_MS;
  }
}
