import { z } from 'zod';
import { amount, text } from './common.ts';

const running = z.boolean().nullable().describe('Null if it could not be found out');

const mapStatus = z.object({
  name: z.string(),
  queue: z.string(),
  state: z.string(),
  reason: text,
  applyRunning: running,
  lagSeconds: amount,
  depth: amount,
  checkpoint: text,
  endsAt: text.describe('The time or position at which it is to stop'),
  openExceptions: amount.describe('Counted up to 10,000'),
  subscriptions: z.array(
    z.object({ name: z.string(), target: z.string(), state: z.string(), reason: text, loadedRows: z.number() }),
  ),
});
export type MapStatus = z.infer<typeof mapStatus>;

export const status = z.object({
  healthy: z.boolean(),
  problems: z.array(z.string()),
  sources: z.array(z.object({ name: z.string(), captureRunning: running, retainedBytes: amount, heldBy: text })),
  queueMaps: z.array(mapStatus),
  publications: z.array(
    z.object({
      name: z.string(),
      destination: z.string(),
      state: z.string(),
      reason: text,
      depth: amount,
      position: text,
    }),
  ),
});
export type Status = z.infer<typeof status>;

export const topology = z.object({
  broker: z.boolean(),
  databases: z.array(z.object({ name: z.string(), engine: text, place: text })),
  queueMaps: z.array(
    z.object({ name: z.string(), source: z.string(), target: z.string(), queue: z.string(), agents: z.number() }),
  ),
  publications: z.array(z.object({ name: z.string(), source: z.string(), format: z.string() })),
});
export type Topology = z.infer<typeof topology>;

export const connectionTest = z.union([
  z.object({ reachable: z.literal(true), connectMs: z.number(), tables: z.number() }),
  z.object({ reachable: z.literal(false), problem: z.string() }),
]);
export type ConnectionTest = z.infer<typeof connectionTest>;
