import type { Control } from '../../libs/control/control.ts';
import {
  describeEnd,
  holdLease,
  type Limit,
  markLimitSeen,
  readLimits,
  removeLimit,
} from '../../libs/control/limits.ts';
import { readCheckpoint, stopQueue } from '../../libs/control/receive-queues.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { earliest, formatPosition, type Position } from '../../libs/model/position.ts';
import { pause } from '../../libs/runtime/scope.ts';
import type { Wakeup } from '../../libs/runtime/wakeup.ts';
import type { Envelope } from '../../libs/wire/envelope.ts';
import type { Transaction } from '../../libs/wire/records.ts';

const POLL_MS = 500;
const HELD_POLL_MS = 15;

/** How far the browser may go: up to a scheduled end, and up to where a diff or a repair is holding it. */
export class Limits {
  private hold?: Limit;
  private end?: Limit;

  constructor(
    private readonly control: Control<Database>,
    private readonly queue: string,
    private readonly wakeup: Wakeup,
  ) {}

  async read(): Promise<void> {
    const { control, queue } = this;
    let { hold, end } = await readLimits(control, queue);
    if (hold && !(await control.session.isLeased(holdLease(control.schema, queue)))) {
      await removeLimit(control, hold.token);
      hold = undefined;
    }
    const changed = hold?.position !== this.hold?.position || end?.token !== this.end?.token;
    this.hold = hold;
    if (end?.token !== this.end?.token) this.end = end;
    if (changed) this.wakeup.notify();
    for (const limit of [hold, end]) if (limit && !limit.seen) await markLimitSeen(control, limit.token);
  }

  async follow(signal: AbortSignal): Promise<void> {
    for (;;) {
      await pause(this.hold ? HELD_POLL_MS : POLL_MS, signal);
      if (signal.aborted) return;
      await this.read();
    }
  }

  /** Whether all of the message may be applied. */
  allows({ position, commitTime }: Envelope): boolean {
    const { hold, end } = this;
    if (!hold && !end) return true;
    const isLate = end?.position === undefined && commitTime > (end?.time ?? commitTime);
    return !isLate && position <= (hold?.position ?? position) && position <= (end?.position ?? position);
  }

  /** The position to wait at, within a message that is not allowed. An end at a time gets its position here. */
  within(envelope: Envelope, transactions: () => Transaction[]): Position {
    const { hold, end } = this;
    if (end?.time !== undefined && end.position === undefined && envelope.commitTime > end.time)
      end.position = (transactions().find(({ commitTime }) => commitTime > end.time!) ?? envelope).position - 1n;
    return earliest([hold?.position, end?.position].filter((position) => position !== undefined));
  }

  endsAt(checkpoint: Position): boolean {
    return this.end?.position !== undefined && checkpoint >= this.end.position;
  }

  /** Does nothing if the end has just been called off. */
  async stopAtEnd(checkpoint: Position): Promise<void> {
    const { control, queue } = this;
    const { token, time, position } = this.end!;
    const { commitTime = 0 } = await readCheckpoint(control, queue);
    const isPast = time === undefined ? checkpoint > position! : commitTime > time;
    const asked = describeEnd({ position, time });
    const reason = isPast
      ? `Stopped at position ${formatPosition(checkpoint)}: apply had passed ${asked} before it learnt to stop there.`
      : `Stopped as asked, with all applied up to ${asked}.`;
    await control.transaction(async (inside) => {
      if (await removeLimit(inside, token)) await stopQueue(inside, queue, { cause: 'operator', reason });
    });
  }
}
