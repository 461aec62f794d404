import type { Junction } from '../../libs/changes/trail.ts';
import type { Position } from '../../libs/model/position.ts';
import type { ErrorAction, Subscription } from '../../libs/model/subscription.ts';
import type { Micros } from '../../libs/model/time.ts';
import type { Footprint } from '../../libs/scheduling/footprint.ts';
import type { Segments } from '../../libs/scheduling/sequencer.ts';
import type { Envelope } from '../../libs/wire/envelope.ts';

// What the browser and its agent threads say to each other.

export interface AgentSettings {
  url: string;
  lease: string;
  controlSchema: string;
  queue: string;
  exits: Record<string, string>;
}

export interface Definitions {
  revision: number;
  subscriptions: Subscription[];
  retired: string[];
  skip?: Position;
  junction?: Junction;
}

/** A message's way to apply, for telling where its latency arose. */
export interface Arrival {
  envelope: Envelope;
  receivedAt: number;
}

/** One target transaction, which moves the checkpoint from `previous` to `position`. */
export type Job = { previous: Position; position: Position; commitTime?: Micros; newest?: Arrival } & (
  | { kind: 'group'; endsAtLimit?: boolean; bytes: Uint8Array<ArrayBuffer>; rows: number; transactions: number }
  | { kind: 'large'; staged: Segments; bytes: Uint8Array<ArrayBuffer> }
  | { kind: 'drain'; subscriptions: string[] }
);

export interface Outcome {
  /** Rows handled, by subscription and operation. */
  rows: [subscription: string, operation: string, count: number][];
  /** By reason. */
  exceptions: Record<string, number>;
  notApplied: number;
  spilled: number;
  /** Time spent at the target, without the wait for its turn. */
  writeMs: number;
  commitMs: number;
  disabled: string[];
  activated: string[];
  stop?: { action: ErrorAction; reason: string };
}

/** `wary` says that recent groups met conflicts, so the fast path would be wasted. */
export type ToAgent =
  | { type: 'define'; definitions: Definitions }
  | { type: 'run'; job: Job; oldest: boolean; wary: boolean }
  | { type: 'start'; contested: Int32Array }
  | { type: 'yield' }
  | { type: 'close' }
  | { type: 'oldest'; wary: boolean };

export type FromAgent =
  | { type: 'connected' }
  | { type: 'prepared'; footprint: Footprint }
  | { type: 'done'; outcome: Outcome; spent?: ArrayBuffer }
  | { type: 'failed'; message: string; permanent: boolean };
