import { z } from 'zod';
import { SHAPE_KINDS } from '../../../libs/operations/shapes.ts';
import { amount, text } from './common.ts';

const running = z.boolean().nullable().describe('Null if it could not be found out');

const shapes = z
  .array(
    z.object({
      kind: z.enum(SHAPE_KINDS),
      name: text.describe("A group's"),
      summary: z.string(),
      nodes: z.array(z.object({ name: z.string(), number: amount.describe("A peer's") })),
      winner: text,
      maps: z.array(z.string()),
    }),
  )
  .describe('What the queue maps make together');

const mapStatus = z.object({
  name: z.string(),
  source: z.string(),
  target: z.string(),
  queue: z.string(),
  state: z.string(),
  reason: text,
  applyRunning: running,
  lagSeconds: amount,
  depth: amount,
  checkpoint: text,
  endsAt: text.describe('The time or position at which it is to stop'),
  openExceptions: amount.describe('Counted up to 10,000'),
  unsettledConflicts: amount.describe('Those whose rows are still to be compared, up to 10,000'),
  subscriptions: z.array(
    z.object({ name: z.string(), target: z.string(), state: z.string(), reason: text, loadedRows: z.number() }),
  ),
});
export type MapStatus = z.infer<typeof mapStatus>;

export const status = z.object({
  healthy: z.boolean(),
  problems: z.array(z.string()),
  shapes,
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
    z.object({
      name: z.string(),
      source: z.string(),
      target: z.string(),
      queue: z.string(),
      agents: z.number(),
      group: text,
    }),
  ),
  shapes,
  publications: z.array(z.object({ name: z.string(), source: z.string(), format: z.string() })),
});
export type Topology = z.infer<typeof topology>;

export const connectionTest = z.union([
  z.object({ reachable: z.literal(true), connectMs: z.number(), tables: z.number() }),
  z.object({ reachable: z.literal(false), problem: z.string() }),
]);
export type ConnectionTest = z.infer<typeof connectionTest>;
