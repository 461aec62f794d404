export interface OutgoingMessage {
  body: Buffer;
  contentType?: string;
  headers: Record<string, string | number | boolean>;
}

export interface OutletEvents {
  /** The next `count` messages, in the order sent, are now durable. */
  confirmed(count: number): void;
  /** Nothing more will be confirmed. */
  failed(error: Error): void;
}

export interface Outlet {
  /** How much may be unconfirmed at once. */
  readonly window: { messages: number; bytes: number };
  send(message: OutgoingMessage): void;
  close(): Promise<void>;
}

export interface InletEvents {
  /** Tags rise with each delivery. */
  delivered(message: Buffer, tag: number): void;
  /** Whatever was not acknowledged will be delivered again, to the next inlet. */
  failed(error: Error): void;
}

export interface Inlet {
  acknowledge(tag: number, andEarlier: boolean): void;
  close(): Promise<void>;
}

export interface Transport {
  /** Creates the queue if it is missing. */
  declare(queue: string): Promise<void>;
  remove(queue: string): Promise<void>;
  /** Messages not yet delivered, or undefined if there is no such queue. */
  depth(queue: string): Promise<number | undefined>;
  openOutlet(queue: string, events: OutletEvents, signal: AbortSignal): Promise<Outlet>;
  openInlet(queue: string, events: InletEvents, prefetch?: number): Promise<Inlet>;
}
