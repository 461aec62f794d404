import type { TableName } from '../model/table.ts';

export interface OutgoingMessage {
  body: Buffer;
  contentType?: string;
  headers: Record<string, string | number | boolean>;
  id?: string;
  /** For destinations that sort messages by what they hold. */
  route?: { table: TableName; operation: string; key?: Buffer; tombstone?: boolean };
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
  /** Set where confirming late is normal. `hurry` asks for what has been sent to be confirmed now. */
  readonly confirmsWithinMs?: number;
  send(message: OutgoingMessage): void;
  hurry?(): void;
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
