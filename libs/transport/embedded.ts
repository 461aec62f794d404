import { EventEmitter, once } from 'node:events';
import { AcknowledgedPrefix } from './acknowledged-prefix.ts';
import type { Inlet, InletEvents, Outlet, OutletEvents, Transport } from './transport.ts';

const WINDOW = { messages: 10_000, bytes: 24 * 1024 * 1024 };

/** One consumer's end of a queue, and the producer that feeds it. */
class Link implements Inlet {
  private producer?: OutletEvents;
  private delivered = 0;
  private firstOwnTag = 1;
  private readonly settled = new AcknowledgedPrefix();

  constructor(
    private readonly consumer: InletEvents,
    private readonly onClose: () => void,
  ) {}

  attach(producer: OutletEvents): Outlet {
    this.producer = producer;
    this.firstOwnTag = this.delivered + 1;
    return {
      window: WINDOW,
      send: ({ body }) => {
        if (this.producer === producer) this.consumer.delivered(body, ++this.delivered);
      },
      close: async () => {
        if (this.producer === producer) this.producer = undefined;
      },
    };
  }

  acknowledge(tag: number, andEarlier: boolean): void {
    const before = Math.max(this.settled.length, this.firstOwnTag - 1);
    this.settled.add(tag, andEarlier);
    if (this.settled.length > before) this.producer?.confirmed(this.settled.length - before);
  }

  async close(): Promise<void> {
    this.onClose();
    this.producer?.failed(new Error('Apply is not reading this queue, so its changes wait in the source log.'));
    this.producer = undefined;
  }
}

/**
 * Hands messages from capture to apply inside one process and stores nothing. A message is confirmed only when
 * apply acknowledges it, so the source log is the durable queue.
 */
export class EmbeddedTransport implements Transport {
  private readonly links = new Map<string, Link>();
  private readonly opened = new EventEmitter().setMaxListeners(0);

  async declare(): Promise<void> {}

  async remove(): Promise<void> {}

  async depth(): Promise<number> {
    return 0;
  }

  async openOutlet(queue: string, events: OutletEvents, signal: AbortSignal): Promise<Outlet> {
    while (!this.links.has(queue)) await once(this.opened, 'inlet', { signal });
    return this.links.get(queue)!.attach(events);
  }

  async openInlet(queue: string, events: InletEvents): Promise<Inlet> {
    const link: Link = new Link(events, () => this.links.get(queue) === link && this.links.delete(queue));
    this.links.set(queue, link);
    this.opened.emit('inlet');
    return link;
  }
}
