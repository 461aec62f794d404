import { setImmediate } from 'node:timers/promises';
import type { OutgoingMessage, Outlet, OutletEvents } from '../transport/transport.ts';

/** Hands over one batch at a time, which keeps the order, and confirms each when it has been taken. */
export class BatchingOutlet implements Outlet {
  readonly window = { messages: 20_000, bytes: 16 * 1024 * 1024 };
  private waiting: OutgoingMessage[] = [];
  private busy = false;

  constructor(
    private readonly deliver: (messages: OutgoingMessage[]) => Promise<void>,
    private readonly events: OutletEvents,
    readonly close: () => Promise<void> = async () => {},
  ) {}

  send(message: OutgoingMessage): void {
    this.waiting.push(message);
    if (this.busy) return;
    this.busy = true;
    this.drain().catch(this.events.failed);
  }

  private async drain(): Promise<void> {
    await setImmediate();
    while (this.waiting.length > 0) {
      const batch = this.waiting;
      this.waiting = [];
      await this.deliver(batch);
      this.events.confirmed(batch.length);
    }
    this.busy = false;
  }
}
