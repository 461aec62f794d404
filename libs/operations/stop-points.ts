import type { QueueMapConfig } from '../config/config.ts';
import { command, wayPastStop } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { recordExceptions, retryBlockingExceptions } from '../control/exceptions.ts';
import { type Bound, describeEnd, readLimits, removeLimit, setLimit } from '../control/limits.ts';
import { awaitApply, isApplyRunning, type Named, openSource, openTarget } from '../control/lookup.ts';
import { moveCheckpoint, readCheckpoint, readReceiveQueue, startQueue } from '../control/receive-queues.ts';
import { changeState } from '../control/subscription-states.ts';
import { TARGETS } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { formatPosition, type Position } from '../model/position.ts';
import { pause } from '../runtime/scope.ts';

const POLL_MS = 50;

// Each of these returns what it did, in words.

/** Apply takes all that the source committed up to there, and then stops. With no `end`, calls that off. */
export async function scheduleEnd(connections: Connections, map: QueueMapConfig, end: Bound | undefined) {
  const { control } = await openTarget(connections, map);
  if (!end) {
    const { end: stored } = await readLimits(control, map.queue);
    const removed = stored && (await removeLimit(control, stored.token));
    return removed ? `${map.name} will not stop at ${describeEnd(stored)}.` : `${map.name} has no scheduled end.`;
  }
  const requireAhead = async () => {
    const { position, commitTime = 0 } = await readCheckpoint(control, map.queue);
    if (position > (end.position ?? position) || commitTime > (end.time ?? commitTime))
      throw new UsageError(`${map.name} is past ${describeEnd(end)} already.`, `It is at ${formatPosition(position)}.`);
  };
  await requireAhead();
  await setEnd(control, map, end);
  return `${map.name} will stop once it has applied all up to ${describeEnd(end)}.`;
}

const setEnd = (control: Control<Database>, map: QueueMapConfig, end: Bound) =>
  control.transaction((inside) => setLimit(inside, map.queue, 'end', end));

/** Stops once all that the source has committed so far is applied. An abort ends only the waiting. */
export async function drain(connections: Connections, map: QueueMapConfig, signal = new AbortController().signal) {
  const { config } = connections;
  const { control, stored } = await openTarget(connections, map);
  const source = await openSource(connections, map.source);
  const position = await source.control.session.source.emitMarker(source.installation, MARKERS.wait);
  if (stored.stop)
    throw new QrelayError(`${map.name} is stopped, so it cannot drain.`, wayPastStop(config, map.name, stored.stop));
  await setEnd(control, map, { position });
  for (; ; await pause(POLL_MS, signal)) {
    signal.throwIfAborted();
    const { stop } = (await readReceiveQueue(control, map.queue))!;
    const reached = (await readCheckpoint(control, map.queue)).position;
    if (stop && reached >= position)
      return `${map.name} is drained, and stopped at position ${formatPosition(reached)}.`;
    if (stop) {
      const way = wayPastStop(config, map.name, stop);
      throw new QrelayError(`${map.name} stopped before it was drained. ${stop.reason}`, way);
    }
    if (!(await isApplyRunning(control, map.queue))) {
      const callOff = command(config, 'stop', map.name, '--cancel');
      throw new QrelayError(
        `Apply is not running. Once it is, ${map.name} will drain and stop.`,
        `To call that off: ${callOff}`,
      );
    }
  }
}

/**
 * Starts with the first transaction after the position. For a table that awaits an external load, that is where its
 * rows stand. For a queue map, what lies before is given up, and an open exception says so.
 */
export async function startFrom(connections: Connections, { map, subscription }: Named, position: Position) {
  const { config } = connections;
  const { control, stored } = await openTarget(connections, map);
  const place = `position ${formatPosition(position)}`;
  const present = await (await openSource(connections, map.source)).control.session.source.currentPosition();
  if (position > present)
    throw new UsageError(`The source has not reached ${place}.`, `It is at ${formatPosition(present)}.`);
  if (subscription) {
    await control.transaction(async (inside) => {
      const { name } = subscription;
      if (!(await changeState(inside, map.queue, { name, state: 'external-load' }, 'draining')))
        throw new UsageError(
          `${name} is not awaiting an external load.`,
          'Only then can a table start from a position.',
        );
      await inside.update(TARGETS, { load_lsn: formatPosition(position) }, { recvq: map.queue, subname: name });
    });
    return `${subscription.name} is started, with the changes after ${place}.`;
  }
  if (!stored.stop) throw new UsageError(`${map.name} is running.`, `First: ${command(config, 'stop', map.name)}`);
  await awaitApply(control, map.queue);
  await control.transaction(async (inside) => {
    await startQueue(inside, map.queue);
    const { position: from } = await readCheckpoint(inside, map.queue, true);
    if (position < from) {
      throw new UsageError(
        `${map.name} has applied all up to ${formatPosition(from)}, and no transaction is applied twice.`,
        `To load its tables again: ${command(config, 'refresh', map.name)}`,
      );
    }
    await inside.session.execute(moveCheckpoint(inside, map.queue, from, position));
    await retryBlockingExceptions(inside, map.queue);
    const summary = `an operator gave up the transactions after ${formatPosition(from)}, up to ${formatPosition(position)}`;
    if (position > from)
      await recordExceptions(inside, map.queue, [{ position, reason: 'SKIPPED', summary, status: 'open' }]);
  });
  return `${map.name} is started after ${place}. To mend what it passed over: ${command(config, 'diff', map.name, '--repair')}`;
}
