import prettyBytes from 'pretty-bytes';
import { type QueueMapConfig, sendersOf, sourceNames } from '../config/config.ts';
import { command, obstacles } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { countOpenExceptions, MOST_COUNTED } from '../control/exceptions.ts';
import { requireUnbrokenLog } from '../control/installations.ts';
import { captureLease } from '../control/leases.ts';
import { describeEnd, readLimits } from '../control/limits.ts';
import { isApplyRunning, openSource, openTarget } from '../control/lookup.ts';
import { type Checkpoint, readCheckpoint } from '../control/receive-queues.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { readSubscriptions } from '../control/targets.ts';
import { readJobs } from '../jobs/store.ts';
import { messageOf } from '../model/errors.ts';
import { earliest, formatPosition } from '../model/position.ts';
import { isPending, outOfSyncReason, type SubscriptionState } from '../model/subscription.ts';
import { formatTableName } from '../model/table.ts';
import { inspectSendQueues } from '../schema/drift.ts';
import { openTransport } from '../transport/open.ts';
import { type PublicationStatus, publicationStatus, readPublication } from './publication-status.ts';
import { type Shape, shapesOf } from './shapes.ts';
import { holdsTombstones } from './subscriptions.ts';
import { countUnsettled } from './topology.ts';

export interface SourceStatus {
  name: string;
  /** Null here and below means that it could not be found out. */
  captureRunning: boolean | null;
  retainedBytes: number | null;
  /** The queue that needs the oldest of that log. */
  heldBy: string | null;
}

export interface MapStatus {
  name: string;
  source: string;
  target: string;
  queue: string;
  state: 'active' | 'stopped' | 'unknown';
  reason: string | null;
  applyRunning: boolean | null;
  lagSeconds: number | null;
  /** Messages in the broker that apply has not been given. */
  depth: number | null;
  checkpoint: string | null;
  /** The time or position at which it is to stop. */
  endsAt: string | null;
  /** Counted up to 10,000. */
  openExceptions: number | null;
  /** Conflicts whose rows are still to be compared with the other end's. Counted up to 10,000. */
  unsettledConflicts: number | null;
  /** Those of peers' tombstones are listed only while they need attention. */
  subscriptions: {
    name: string;
    target: string;
    state: SubscriptionState | 'out-of-sync';
    reason: string | null;
    loadedRows: number;
  }[];
}

export interface Status {
  healthy: boolean;
  /** Each says what is wrong and what to do. */
  problems: string[];
  shapes: Shape[];
  sources: SourceStatus[];
  queueMaps: MapStatus[];
  publications: PublicationStatus[];
}

export async function readStatus(connections: Connections): Promise<Status> {
  const { config } = connections;
  const problems: string[] = [];
  /** One part that cannot be reached does not hide the others. */
  const attempt = (name: string, read: () => Promise<void>) =>
    read().catch((error) => problems.push(`${name}: ${messageOf(error)}`));

  const sources: SourceStatus[] = [];
  const sendQueues = new Map<string, SendQueue>();
  for (const name of sourceNames(config)) {
    const status: SourceStatus = { name, captureRunning: null, retainedBytes: null, heldBy: null };
    sources.push(status);
    await attempt(name, () => readSource(connections, status, sendQueues, problems));
  }
  const queueMaps: MapStatus[] = [];
  for (const map of config.queueMaps) {
    const unknown = {
      reason: null,
      applyRunning: null,
      lagSeconds: null,
      depth: null,
      checkpoint: null,
      endsAt: null,
      openExceptions: null,
      unsettledConflicts: null,
    };
    const { name, source, target, queue } = map;
    const status: MapStatus = { name, source, target, queue, state: 'unknown', ...unknown, subscriptions: [] };
    queueMaps.push(status);
    await attempt(map.name, () => readMap(connections, map, sendQueues.get(map.queue), status, problems));
    await attempt(map.name, async () => {
      status.depth = (await (await openTransport(config)).depth(map.queue)) ?? null;
      if (status.depth === null)
        problems.push(`The broker has no queue ${map.queue}. Run: ${command(config, 'setup')}`);
    });
  }
  const publications: PublicationStatus[] = [];
  for (const publication of config.publications) {
    const status = publicationStatus(publication, sendQueues.get(publication.queue));
    publications.push(status);
    await attempt(status.name, () => readPublication(connections, publication, status, problems));
  }
  return {
    healthy: problems.length === 0,
    problems,
    shapes: shapesOf(config.queueMaps),
    sources,
    queueMaps,
    publications,
  };
}

async function readSource(
  connections: Connections,
  status: SourceStatus,
  found: Map<string, SendQueue>,
  problems: string[],
) {
  const { config } = connections;
  const { control, installation } = await openSource(connections, status.name);
  const queues = await inspectSendQueues(control, installation, false);
  for (const queue of queues) found.set(queue.queue, queue);
  status.captureRunning = await control.session.isLeased(captureLease(installation.id));
  status.retainedBytes = await requireUnbrokenLog(control, installation);
  const oldest = queues.length > 0 ? earliest(queues.map(({ restart }) => restart)) : undefined;
  status.heldBy = queues.find(({ restart }) => restart === oldest)?.name ?? null;
  if (!status.captureRunning)
    problems.push(`Capture is not running for ${status.name}, which keeps its log meanwhile.`);
  if (status.retainedBytes > config.retainedLogWarningMb * 2 ** 20) {
    problems.push(`${status.name} is keeping ${prettyBytes(status.retainedBytes)} of log for ${status.heldBy}.`);
  }
  for (const { name, queue, stateInfo } of queues) {
    if (stateInfo && status.captureRunning) problems.push(`Capture cannot send to ${name}. ${stateInfo}`);
    if (!sendersOf(config).some((sender) => sender.queue === queue)) {
      problems.push(
        `${name} is captured but no longer configured. To remove it: ${command(config, 'setup', '--prune')}`,
      );
    }
  }
}

async function readMap(
  connections: Connections,
  map: QueueMapConfig,
  sent: SendQueue | undefined,
  status: MapStatus,
  problems: string[],
) {
  const { config } = connections;
  const { control, stored } = await openTarget(connections, map);
  const subscriptions = await readSubscriptions(control, map.queue);
  const checkpoint = await readCheckpoint(control, map.queue);
  const { end } = await readLimits(control, map.queue);
  const drift = (name: string, stateInfo: string | null) =>
    sent?.subscriptions.find((subscription) => subscription.name === name)?.outOfSync ?? outOfSyncReason(stateInfo);
  const areRowsLoading = subscriptions.some((one) => !holdsTombstones(one) && isPending(one));
  const listed = subscriptions.filter(
    (one) =>
      !holdsTombstones(one) ||
      one.state === 'stopped' ||
      drift(one.name, one.stateInfo) ||
      (isPending(one) && !areRowsLoading),
  );
  Object.assign(status, {
    state: stored.stop ? 'stopped' : 'active',
    reason: stored.stop?.reason ?? null,
    applyRunning: await isApplyRunning(control, map.queue),
    lagSeconds: lagSeconds(checkpoint, sent, config.heartbeatSeconds),
    checkpoint: formatPosition(checkpoint.position),
    endsAt: end ? describeEnd(end) : null,
    openExceptions: await countOpenExceptions(control, map.queue),
    unsettledConflicts: await countUnsettled(control, map.queue),
    subscriptions: listed.map(({ name, target, state, stateInfo, loadedRows }) => ({
      name,
      target: formatTableName(target),
      state: drift(name, stateInfo) ? 'out-of-sync' : state,
      reason: drift(name, stateInfo) ?? stateInfo,
      loadedRows,
    })),
  } satisfies Partial<MapStatus>);
  problems.push(...obstacles(config, map.name, stored.stop, subscriptions, sent));
  if (!status.applyRunning) problems.push(`Apply is not running for ${map.name}.`);
  const pending = listed.filter(isPending).length;
  if (pending > 0) {
    const [load] = await readJobs(control, map, { kind: 'load', openOnly: true });
    const unclaimed =
      load?.state === 'queued' && config.redis ? ` Their load waits for: ${command(config, 'jobs')}` : '';
    const setback = load?.error ? ` The last attempt failed: ${load.error}` : unclaimed;
    problems.push(`${map.name} has ${pending} of ${listed.length} tables still loading.${setback}`);
  }
  if (status.openExceptions) {
    problems.push(
      `${map.name} has open exceptions (${status.openExceptions}${status.openExceptions < MOST_COUNTED ? '' : ' or more'}). See: ${command(config, 'exceptions', 'list', '--open')}`,
    );
  }
}

/** The last transaction's delay while heartbeats show the queue up to date, and otherwise that transaction's age. */
export function lagSeconds(
  { position, commitTime, appliedTime }: Checkpoint,
  sent: SendQueue | undefined,
  heartbeatSeconds: number,
) {
  if (commitTime === undefined || appliedTime === undefined) return null;
  const age = Date.now() / 1000 - commitTime / 1e6;
  const upToDate = position >= (sent?.confirmed ?? 0n) && age <= 2 * heartbeatSeconds + 1;
  return Math.max(0, Math.round((upToDate ? (appliedTime - commitTime) / 1e6 : age) * 1000) / 1000);
}
