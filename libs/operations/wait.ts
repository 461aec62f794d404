import { setTimeout } from 'node:timers/promises';
import { loopingMaps, type QueueMapConfig, upstreamFirst } from '../config/config.ts';
import type { PublicationConfig } from '../config/publication.ts';
import { command, obstacles } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { requireUnbrokenLog } from '../control/installations.ts';
import { openSource, openTarget } from '../control/lookup.ts';
import { NotSetUp } from '../control/migrate.ts';
import { REWOUND, readCheckpoint, readReceiveQueue, stopQueue } from '../control/receive-queues.ts';
import { readSubscriptions } from '../control/targets.ts';
import { Reconciler } from '../diff/reconcile.ts';
import { DatabaseError } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import { messageOf, QrelayError } from '../model/errors.ts';
import type { Position } from '../model/position.ts';
import { isPending } from '../model/subscription.ts';
import { Scope } from '../runtime/scope.ts';
import { findUnfollowed, inspectSendQueues } from '../schema/drift.ts';
import { flush, NotFlowing } from '../topology/flush.ts';
import { openPublication, publicationObstacles } from './publications.ts';

const POLL_MS = 50;
const SOURCE_CHECK_MS = 2000;
const LAST_LOOKS = 4;

/** Returns once everything committed before the call is at its target. Throws if that cannot happen in time. */
export async function waitForReplication(connections: Connections, timeoutSeconds: number): Promise<void> {
  const cancel = new AbortController();
  const progress = { awaited: 'the first answer', timedOut: false, signal: cancel.signal };
  const timeout = setTimeout(timeoutSeconds * 1000, undefined, cancel).then(() => {
    progress.timedOut = true;
    throw new QrelayError(
      `Timed out after ${timeoutSeconds} s, waiting for ${progress.awaited}.`,
      `See: ${command(connections.config, 'status')}`,
    );
  });
  await Promise.race([waitForAll(connections, progress), timeout]).finally(() => cancel.abort());
}

interface Progress {
  awaited: string;
  timedOut: boolean;
  signal: AbortSignal;
}

async function waitForAll(connections: Connections, progress: Progress): Promise<void> {
  const { queueMaps, publications } = connections.config;
  // Publications come last, since a map may write to their source.
  const forMap = (map: QueueMapConfig) => ({
    check: () => inspect(connections, map),
    wait: () => waitForMap(connections, map, progress),
  });
  const looping = loopingMaps(queueMaps);
  const ordered = upstreamFirst(queueMaps);
  const afterLoops = ordered.findLastIndex((map) => looping.includes(map)) + 1;
  const remaining = [
    ...ordered.slice(0, afterLoops).map(forMap),
    ...(looping.length > 0
      ? [{ check: async () => {}, wait: () => waitForLoops(connections, looping, progress) }]
      : []),
    ...ordered.slice(afterLoops).map(forMap),
    ...publications.map((one) => ({
      check: () => inspectPublication(connections, one),
      wait: () => waitForPublication(connections, one, progress),
    })),
  ];
  while (remaining.length > 0 && !progress.timedOut) {
    try {
      // A stop anywhere is reported at once, and not only when its turn comes.
      for (const { check } of remaining) await check();
      await remaining[0]!.wait();
      remaining.shift();
    } catch (error) {
      // Setup may be running still, or a server restarting.
      if (
        !(
          error instanceof NotSetUp ||
          error instanceof NotFlowing ||
          (error instanceof DatabaseError && error.transient)
        )
      )
        throw error;
      progress.awaited = `this to pass: ${messageOf(error).replace(/\.$/, '')}`;
      await connections.close();
      await setTimeout(4 * POLL_MS);
    }
  }
}

/** A change may need a hop for each node, and a repair is a change too. Rows that are still being written are not waited for. */
function waitForLoops(connections: Connections, maps: QueueMapConfig[], progress: Progress): Promise<void> {
  return Scope.run(progress.signal, async (scope) => {
    const reconciler = new Reconciler(connections, scope);
    const hops = new Set(maps.map(({ source }) => source)).size;
    for (let [round, quiet] = [0, 1]; quiet < hops && round < hops + LAST_LOOKS; round++) {
      progress.awaited = 'the rows that were in conflict to be compared';
      quiet = (await reconciler.reconcile()) > 0 ? 0 : quiet + 1;
      await flush(
        connections,
        maps.map(({ name }) => name),
        scope.signal,
      );
    }
    await reconciler.sweepAll();
    for (const map of maps) await inspect(connections, map);
  });
}

async function inspect(connections: Connections, map: QueueMapConfig) {
  const source = await openSource(connections, map.source);
  const target = await openTarget(connections, map);
  await requireUnbrokenLog(source.control, source.installation);
  const sent = (await inspectSendQueues(source.control, source.installation, false)).find(
    ({ queue }) => queue === map.queue,
  );
  if (!sent) throw new NotSetUp(`${map.name} is not set up at its source.`);
  const subscriptions = await readSubscriptions(target.control, map.queue);
  const found = obstacles(connections.config, map.name, target.stored.stop, subscriptions, sent);
  if (found.length > 0) throw new QrelayError(found.join('\n'));
  return {
    source,
    sent,
    control: target.control,
    revision: target.stored.revision,
    pending: subscriptions.filter(isPending),
  };
}

async function waitForMap(connections: Connections, map: QueueMapConfig, progress: Progress): Promise<void> {
  let marker: Position | undefined;
  while (!progress.timedOut) {
    const { source, sent, control, revision, pending } = await inspect(connections, map);
    // DDL may leave no trace in the log, so the marker counts only once capture has sent all that the catalog shows.
    const unfollowed = marker === undefined ? await findUnfollowed(source.control, sent) : undefined;
    if (marker === undefined) {
      const applied = (await readCheckpoint(control, map.queue)).position;
      marker = await source.control.session.source.emitMarker(source.installation, MARKERS.wait);
      if (applied > marker) {
        await stopQueue(control, map.queue, REWOUND);
        continue;
      }
    }
    if (unfollowed !== undefined) {
      marker = undefined;
      progress.awaited = `capture to follow a change of ${unfollowed}`;
      await setTimeout(4 * POLL_MS);
      continue;
    }
    progress.awaited = pending.length > 0 ? `the load of ${pending[0]!.name}` : `${map.name} to catch up`;
    for (
      const until = Date.now() + SOURCE_CHECK_MS;
      Date.now() < until && !progress.timedOut;
      await setTimeout(POLL_MS)
    ) {
      const { position } = await readCheckpoint(control, map.queue);
      // Read after the checkpoint, so that a table disabled on the way to the marker is seen.
      if ((await readReceiveQueue(control, map.queue))?.revision !== revision) break;
      // Capture may have marked a table out of sync on the way.
      if (position >= marker && pending.length === 0) return void (await inspect(connections, map));
    }
  }
}

async function inspectPublication(connections: Connections, publication: PublicationConfig) {
  const opened = await openPublication(connections, publication);
  await requireUnbrokenLog(opened.control, opened.installation);
  const found = publicationObstacles(connections.config, opened.sent);
  if (found.length > 0) throw new QrelayError(found.join('\n'));
  return opened;
}

async function waitForPublication(
  connections: Connections,
  publication: PublicationConfig,
  progress: Progress,
): Promise<void> {
  let marker: Position | undefined;
  for (; !progress.timedOut; await setTimeout(4 * POLL_MS)) {
    const { control, installation, sent } = await inspectPublication(connections, publication);
    marker ??= await control.session.source.emitMarker(installation, MARKERS.wait);
    const owed = sent.subscriptions.find(({ snapshot }) => snapshot);
    if (!owed && sent.restart >= marker) return;
    progress.awaited = `${owed ? `the snapshot of ${owed.name}` : `${sent.name} to catch up`}${sent.stateInfo ? ` (${sent.stateInfo})` : ''}`;
  }
}
