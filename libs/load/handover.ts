import { isDeepStrictEqual } from 'node:util';
import { findQueueMap, type QueueMapConfig } from '../config/config.ts';
import { Connections } from '../control/connections.ts';
import { Control } from '../control/control.ts';
import { awaitApply } from '../control/lookup.ts';
import { NotSetUp } from '../control/migrate.ts';
import { CHECKPOINTS, revise } from '../control/receive-queues.ts';
import { TARGETS } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import { eachLine, parseLine } from '../engines/lines.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import { readCapture } from '../jobs/connect.ts';
import type { JobContext } from '../jobs/job.ts';
import { findByName } from '../model/names.ts';
import { type Reshaping, sumsAmongPeers } from '../model/reshaping.ts';
import { STATE_CODES, type Subscription } from '../model/subscription.ts';
import { flush } from '../topology/flush.ts';

/** For each of the other queues into a table, the position up to which its changes are in the loaded rows. */
export type Handover = Record<string, string>;

// A peer's sums hold the differences of every node, so its snapshot stands at a place in each one's log. The queue maps
// from the other nodes keep their changes back during the load, and then go on from those places.

function mapsInto(node: string, { config }: Pick<JobContext, 'config'>, { reshaping }: Subscription): QueueMapConfig[] {
  return reshaping.twoWay!.maps.map((name) => findQueueMap(config, name)).filter(({ target }) => target === node);
}

const othersInto = (context: JobContext, subscription: Subscription) =>
  mapsInto(context.map.target, context, subscription).filter(({ name }) => name !== context.map.name);

const inCircleOf = (subscription: Subscription) => (other: { reshaping: Reshaping }) =>
  other.reshaping.twoWay?.circle === subscription.reshaping.twoWay!.circle;

/** Afterwards, whatever a snapshot lacks of the other nodes' changes is in their spill, or still to come. */
export async function holdOtherNodes(context: JobContext, subscriptions: Subscription[]): Promise<void> {
  const { config, control, map, scope } = context;
  const summed = subscriptions.filter(({ reshaping }) => sumsAmongPeers(reshaping));
  const others = new Set(summed.flatMap((one) => othersInto(context, one)));
  await Connections.use(config, async (connections) => {
    for (const other of others) {
      const { session } = await connections.control(other.source);
      const { sent } = await readCapture({ config, map: other }, session);
      const missing = summed.find((one) => !sent.subscriptions.some(inCircleOf(one)));
      if (missing) throw new NotSetUp(`${other.name} does not capture ${missing.name} yet.`, 'Run `qrelay setup`.');
      await revise(control, other.queue);
      if (!(await awaitApply(control, other.queue))) throw new Error(`${other.name} is still writing to the tables.`);
    }
    const sources = new Set([...others].map(({ source }) => source));
    const inward = new Set(summed.flatMap((one) => mapsInto(map.source, context, one)));
    const names = [...inward].filter(({ source }) => sources.has(source)).map(({ name }) => name);
    await flush(connections, names, scope.signal);
  });
}

/** Reads, in the snapshot itself, how far its source had applied the other nodes' changes. */
export async function readHandovers(
  context: JobContext,
  source: Database,
  reader: SnapshotReader,
  subscriptions: Subscription[],
): Promise<Map<string, Handover>> {
  const summed = subscriptions.filter(({ reshaping }) => sumsAmongPeers(reshaping));
  if (summed.length === 0) return new Map();
  const read = async (name: string, names: string[]) => {
    const [table] = await source.describe([new Control(source, context.config.controlSchema).tableName(name)]);
    const columns = names.map((column) => findByName(table!.columns, column)!);
    const rows: (string | null)[][] = [];
    await reader.select(table!, columns, {}, (lines) => eachLine(lines, (line) => rows.push(parseLine(line))));
    return rows;
  };
  const checkpoints = await read(CHECKPOINTS, ['recvq', 'src_commit_lsn']);
  const states = await read(TARGETS, ['recvq', 'target_owner', 'target_name', 'state']);

  const positionOf = (subscription: Subscription, { source: node }: QueueMapConfig) => {
    const { name, queue } = mapsInto(context.map.source, context, subscription).find((map) => map.source === node)!;
    const active = [queue, subscription.source.schema, subscription.source.name, STATE_CODES.active];
    // Changes in its spill are behind the checkpoint, and not in the rows.
    if (!states.some((row) => isDeepStrictEqual(row, active)))
      throw new Error(`${subscription.name} cannot be loaded while it is not active in ${name}.`);
    return checkpoints.find(([recvq]) => recvq === queue)![1]!;
  };
  return new Map(
    summed.map((one) => [
      one.name,
      Object.fromEntries(othersInto(context, one).map((other) => [other.queue, positionOf(one, other)])),
    ]),
  );
}

/** Belongs in the commit that ends the load, and with it the hold. */
export async function handOver(control: Control, { target }: Subscription, handover: Handover): Promise<void> {
  for (const [queue, position] of Object.entries(handover)) {
    await revise(control, queue);
    await control.update(
      TARGETS,
      { load_lsn: position },
      { recvq: queue, target_owner: target.schema, target_name: target.name },
    );
  }
}

/** The databases that a load of these tables connects to. */
export function nodesOfLoad(context: Pick<JobContext, 'config' | 'map'>, subscriptions: Subscription[]): string[] {
  const summed = subscriptions.filter(({ reshaping }) => sumsAmongPeers(reshaping));
  const inward = summed.flatMap((one) => mapsInto(context.map.target, context, one));
  return [...new Set([context.map, ...inward].map(({ source }) => source))];
}
