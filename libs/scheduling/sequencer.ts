import type { Position } from '../model/position.ts';
import { type Envelope, isSegment } from '../wire/envelope.ts';

/** The leading segments of one large transaction, as one epoch of capture cut it. */
export interface Segments {
  position: Position;
  epoch: number;
  count: number;
}

/** Whether the message adds nothing to a target that has this checkpoint and these segments. */
export function isCovered(message: Envelope, checkpoint: Position, segments: Segments | undefined): boolean {
  if (message.position <= checkpoint) return true;
  if (!isSegment(message) || segments?.position !== message.position) return false;
  return message.epoch < segments.epoch || (message.epoch === segments.epoch && message.segment < segments.count);
}

/** Restores the order in which capture wrote, from deliveries that may repeat, come early or come late. */
export class Sequencer<Message extends { envelope: Envelope }> {
  /** Sorted, so that only the front need be looked at. */
  private readonly held: Message[] = [];

  constructor(
    /** Every transaction up to here has been passed on. */
    public position: Position,
    private segments: Segments | undefined,
    private readonly output: { take(message: Message): void; drop(message: Message): void },
  ) {}

  /** The first message that waits for an earlier one. */
  get waiting(): Message | undefined {
    return this.held[0];
  }

  accept(message: Message): void {
    const { held } = this;
    if (!this.place(message)) {
      held.splice(held.findLastIndex(({ envelope }) => !sortsAfter(envelope, message.envelope)) + 1, 0, message);
      return;
    }
    for (let i = 0; i < held.length && held[i]!.envelope.previous <= this.position; i++) {
      if (!this.place(held[i]!)) continue;
      held.splice(i, 1);
      i = -1;
    }
  }

  private place(message: Message): boolean {
    const { envelope } = message;
    const { segments } = this;
    if (isCovered(envelope, this.position, segments)) {
      this.output.drop(message);
      return true;
    }
    const { previous, position, epoch, segment, more } = envelope;
    const follows =
      segment === 0 || (segments?.position === position && segments.epoch === epoch && segments.count === segment);
    if (previous > this.position || !follows) return false;
    this.segments = more ? { position, epoch, count: segment + 1 } : undefined;
    if (!more) this.position = position;
    this.output.take(message);
    return true;
  }
}

function sortsAfter(a: Envelope, b: Envelope): boolean {
  return a.previous === b.previous ? a.segment > b.segment : a.previous > b.previous;
}
