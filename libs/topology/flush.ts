import { findQueueMap } from '../config/config.ts';
import { Connections } from '../control/connections.ts';
import { captureLease } from '../control/leases.ts';
import { isApplyRunning, openSource, openTarget } from '../control/lookup.ts';
import { findReceiveQueues, readCheckpoint } from '../control/receive-queues.ts';
import { readSubscriptions } from '../control/targets.ts';
import { MARKERS } from '../engines/markers.ts';
import type { JobContext } from '../jobs/job.ts';
import { pause } from '../runtime/scope.ts';

const POLL_MS = 20;
const CHECK_MS = 500;
/** A service that is only reconnecting is back within this. */
const ABSENCE_MS = 5000;

/** Returns once these queue maps have applied all that was committed before the call. Throws NotFlowing if they cannot. */
export async function flush(
  connections: Connections,
  names: string[],
  signal: AbortSignal,
  circle?: string,
): Promise<void> {
  const marked = [];
  for (const map of names.map((name) => findQueueMap(connections.config, name))) {
    const source = await openSource(connections, map.source);
    marked.push({
      map,
      source,
      marker: await source.control.session.source.emitMarker(source.installation, MARKERS.wait),
    });
  }
  for (const { map, source, marker } of marked) {
    const control = await connections.control(map.target);
    let [checkedAt, flowedAt] = [Date.now(), Date.now()];
    for (; (await readCheckpoint(control, map.queue)).position < marker; await pause(POLL_MS, signal)) {
      signal.throwIfAborted();
      if (Date.now() - checkedAt < CHECK_MS) continue;
      checkedAt = Date.now();
      if ((await openTarget(connections, map)).stored.stop) throw new NotFlowing(`${map.name} is stopped`);
      if (
        (await isApplyRunning(control, map.queue)) &&
        (await source.control.session.isLeased(captureLease(source.installation.id)))
      )
        flowedAt = checkedAt;
      else if (checkedAt - flowedAt > ABSENCE_MS) throw new NotFlowing(`${map.name} is not running`);
    }
    // The changes of a table that is not active wait in the spill.
    const idle = (await readSubscriptions(control, map.queue)).find(
      ({ state, reshaping }) => circle && reshaping.twoWay?.circle === circle && state !== 'active',
    );
    if (idle) throw new NotFlowing(`${map.name}/${idle.name} is not active`);
  }
}

/** Flushes those of the maps that run from the job's target to its source. */
export function flushWayBack({ config, map, scope }: JobContext, names: string[]): Promise<void> {
  const back = config.queueMaps
    .filter(({ name, source }) => names.includes(name) && source === map.target)
    .map(({ name }) => name);
  return Connections.use(config, async (connections) => {
    const control = await connections.control(map.source);
    const isSetUp = async (name: string) =>
      (await findReceiveQueues(control, { recvq: findQueueMap(config, name).queue })).length > 0;
    for (const name of back) if (await isSetUp(name)) await flush(connections, [name], scope.signal);
  });
}

/** Changes cannot reach the target. Its message is a clause that says why. */
export class NotFlowing extends Error {}
