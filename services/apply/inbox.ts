import { crc32 } from 'node:zlib';
import Denque from 'denque';
import { REWOUND } from '../../libs/control/receive-queues.ts';
import type { Position } from '../../libs/model/position.ts';
import type { Micros } from '../../libs/model/time.ts';
import { type Body, Spool } from '../../libs/runtime/spool.ts';
import { isCovered, type Segments, Sequencer } from '../../libs/scheduling/sequencer.ts';
import type { Inlet } from '../../libs/transport/transport.ts';
import {
  decodeEnvelope,
  type Envelope,
  formatInstallation,
  HEADER_BYTES,
  isSegment,
  UnreadableMessage,
} from '../../libs/wire/envelope.ts';
import { QueueStopped } from './queue-stopped.ts';

/** The inlet is set once it is open, which can be after its first delivery. */
export interface Origin {
  inlet?: Inlet;
}

interface Receipt {
  origin: Origin;
  tag: number;
  /** Undefined once it is not needed. */
  body: Body | undefined;
}

export interface Message extends Receipt {
  envelope: Envelope;
  receivedAt: number;
}

/** A message that has no place in the order. Its position is made from its bytes, for `queue skip` to name it by. */
export interface Stray extends Receipt {
  envelope?: undefined;
  position: Position;
  reason: string;
  recorded: boolean;
}

const CLOCK_SLACK_MICROS = 5_000_000;
const STRAY_POSITIONS = 0xffffffffn << 96n;

/** Whether the message can be one of many in a group. */
export function isPlain(item: Message | Stray): item is Message {
  return item.envelope !== undefined && !item.envelope.signal && !isSegment(item.envelope);
}

/** Puts deliveries in order, and acknowledges each once the target has durably all that it holds. */
export class Inbox {
  readonly spool = new Spool();
  /** What is ready for the browser, in order. */
  private readonly ready = new Denque<Message | Stray>();
  readyRows = 0;
  readyBytes = 0;
  private readonly unsettled = new Denque<Message | Stray>();
  private readonly sequencer: Sequencer<Message>;
  private advancedAt = Date.now();
  private receivedAt = Date.now();

  constructor(
    public installation: bigint | undefined,
    public checkpoint: Position,
    public staged: Segments | undefined,
    /** When the source committed the newest transaction that has been taken, if that is known. */
    private newestCommit?: Micros,
  ) {
    this.sequencer = new Sequencer(checkpoint, staged, {
      take: (message) => {
        this.newestCommit = Math.max(this.newestCommit ?? 0, message.envelope.commitTime);
        this.advancedAt = this.receivedAt;
        this.enqueue(message);
      },
      drop: (message) => this.free(message),
    });
  }

  get head(): Message | Stray | undefined {
    return this.ready.peekFront();
  }

  get newest(): Message | Stray | undefined {
    return this.ready.peekBack();
  }

  get depth(): number {
    return this.unsettled.length;
  }

  /** The log between the positions has not come, though later messages have been waiting for `ms`. */
  get gap(): { after: Position; upTo: Position; ms: number } | undefined {
    const next = this.sequencer.waiting?.envelope;
    return (
      next && {
        after: this.sequencer.position,
        upTo: next.segment > 0 ? next.position : next.previous,
        ms: Date.now() - this.advancedAt,
      }
    );
  }

  /** Returns false for a repeat. */
  receive(bytes: Buffer, tag: number, origin: Origin): boolean {
    let envelope: Envelope;
    try {
      envelope = this.open(bytes);
    } catch (error) {
      if (!(error instanceof UnreadableMessage)) throw error;
      const position = STRAY_POSITIONS | BigInt(crc32(bytes));
      const stray = { origin, tag, body: this.spool.put(bytes), position, reason: error.message, recorded: false };
      this.unsettled.push(stray);
      this.enqueue(stray);
      return true;
    }
    const receivedAt = Date.now();
    this.receivedAt = receivedAt;
    if (this.isFromAnotherPast(envelope)) throw new QueueStopped(REWOUND);
    if (!this.sequencer.waiting) this.advancedAt = receivedAt;
    const message: Message = { origin, tag, envelope, receivedAt, body: this.spool.put(bytes.subarray(HEADER_BYTES)) };
    this.unsettled.push(message);
    this.sequencer.accept(message);
    return message.body !== undefined;
  }

  shift(): Message | Stray {
    const item = this.ready.shift()!;
    this.readyRows -= item.envelope?.rows ?? 0;
    this.readyBytes -= item.body!.length;
    return item;
  }

  /** The first whole messages that are not committed yet, those that agents are working on included. */
  upcoming(limit: number): Body[] {
    const wanted = (item: Message | Stray) => isPlain(item) && item.body && item.envelope.rows > 0;
    return this.unsettled
      .toArray()
      .filter(wanted)
      .slice(0, limit)
      .map(({ body }) => body!);
  }

  /** Call when `checkpoint` or `staged` has moved. */
  settle(): void {
    const { unsettled } = this;
    let last: Receipt | undefined;
    while (!unsettled.isEmpty() && this.isSettled(unsettled.peekFront()!)) {
      last = unsettled.shift()!;
      this.free(last);
    }
    last?.origin.inlet?.acknowledge(last.tag, true);
    if (!this.sequencer.waiting) return;
    // A held message must not keep those behind it unacknowledged, or they would use up the prefetch.
    for (let left = unsettled.length; left > 0; left--) {
      const item = unsettled.shift()!;
      if (!this.isSettled(item)) unsettled.push(item);
      else {
        this.free(item);
        item.origin.inlet?.acknowledge(item.tag, false);
      }
    }
  }

  close(): void {
    this.spool.close();
  }

  private open(bytes: Buffer): Envelope {
    const envelope = decodeEnvelope(bytes);
    this.installation ??= envelope.installation;
    if (envelope.installation === this.installation) return envelope;
    throw new UnreadableMessage(
      `The message comes from installation ${formatInstallation(envelope.installation)}, and this target follows ${formatInstallation(this.installation)}.`,
      'Give each installation its own queue.',
    );
  }

  /** A repeat cannot have been committed after everything that has been taken. */
  private isFromAnotherPast(envelope: Envelope): boolean {
    const isNewer = envelope.commitTime > (this.newestCommit ?? Number.POSITIVE_INFINITY) + CLOCK_SLACK_MICROS;
    return isNewer && envelope.position <= this.sequencer.position && !isSegment(envelope);
  }

  private enqueue(item: Message | Stray): void {
    this.ready.push(item);
    this.readyRows += item.envelope?.rows ?? 0;
    this.readyBytes += item.body!.length;
  }

  private isSettled(item: Message | Stray): boolean {
    return item.envelope ? isCovered(item.envelope, this.checkpoint, this.staged) : item.recorded;
  }

  private free(receipt: Receipt): void {
    if (receipt.body) this.spool.free(receipt.body);
    receipt.body = undefined;
  }
}
