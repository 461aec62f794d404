import type { QueueMapConfig } from '../config/config.ts';
import { wayPastStop } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { retryBlockingExceptions } from '../control/exceptions.ts';
import { awaitApply, type Named, openTarget } from '../control/lookup.ts';
import { revise, startQueue, stopQueue } from '../control/receive-queues.ts';
import { changeState, stateOnStart } from '../control/subscription-states.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { formatPosition, type Position } from '../model/position.ts';
import { stoppedBy } from '../model/subscription.ts';
import { drain } from './stop-points.ts';

// Each of these returns what it did, in words.

const PAUSED = 'Paused by an operator.';

export async function stop(
  connections: Connections,
  { map, subscription }: Named,
  {
    drain: drains,
    reason = stoppedBy('an operator'),
    signal,
  }: { drain?: boolean; reason?: string; signal?: AbortSignal } = {},
): Promise<string> {
  if (drains && subscription) throw new UsageError(`${subscription.name} is not a queue map, so it cannot be drained.`);
  if (drains) return drain(connections, map, signal);
  const { control, stored } = await openTarget(connections, map);
  const name = subscription?.name ?? map.name;
  const stopped = await control.transaction(async (inside) => {
    if (!subscription) {
      if (await stopQueue(inside, map.queue, { cause: 'operator', reason })) return true;
      // A stop takes the place of a pause, or the next `resume` would undo it.
      const replacesPause = stored.stop?.reason === PAUSED && reason !== PAUSED;
      return replacesPause && revise(inside, map.queue, { state_info: reason }, { stop_cause: 'operator' });
    }
    if (subscription.state === 'stopped') return false;
    if (await changeState(inside, map.queue, subscription, 'stopped', reason)) return true;
    throw new QrelayError(`${name} changed state just now.`, 'Try again.');
  });
  if (!stopped) return `${name} was stopped already.`;
  const where = subscription ? 'at the target' : connections.config.broker ? 'in its queue' : "in the source's log";
  const done = (await awaitApply(control, map.queue))
    ? `is ${reason === PAUSED ? 'paused' : 'stopped'}`
    : 'will stop once apply has finished its current work';
  return `${name} ${done}. Its changes wait ${where}.`;
}

export async function start(connections: Connections, { map, subscription }: Named): Promise<string> {
  const { control, stored } = await openTarget(connections, map);
  if (subscription) {
    const state = stateOnStart(subscription);
    if (!state) return `${subscription.name} is ${subscription.state} already.`;
    await control.transaction((inside) => changeState(inside, map.queue, subscription, state));
    return `${subscription.name} is started.`;
  }
  if (!stored.stop) return `${map.name} is running already.`;
  await control.transaction(async (inside) => {
    await startQueue(inside, map.queue);
    await retryBlockingExceptions(inside, map.queue);
  });
  return `${map.name} is started.`;
}

export function pause(connections: Connections, map: QueueMapConfig): Promise<string> {
  return stop(connections, { map }, { reason: PAUSED });
}

/** Ends a pause and no other stop, so that a script cannot start what was stopped for a reason. */
export async function resume(connections: Connections, map: QueueMapConfig): Promise<string> {
  const { stop } = (await openTarget(connections, map)).stored;
  if (stop && stop.reason !== PAUSED)
    throw new QrelayError(
      `${map.name} is not paused but stopped. ${stop.reason}`,
      wayPastStop(connections.config, map.name, stop),
    );
  return start(connections, { map });
}

/** Apply does the skipping, so that the exceptions and the checkpoint commit together. */
export async function skip(connections: Connections, map: QueueMapConfig, position: Position): Promise<string> {
  const { control, stored } = await openTarget(connections, map);
  if (!stored.stop) throw new UsageError(`${map.name} is not stopped, so there is nothing to skip.`);
  if (stored.stop.position !== position) {
    throw new UsageError(
      `${map.name} is not stopped at that position.`,
      wayPastStop(connections.config, map.name, stored.stop),
    );
  }
  await control.transaction(async (inside) => {
    await startQueue(inside, map.queue, { skip_lsn: formatPosition(position) });
    await retryBlockingExceptions(inside, map.queue);
  });
  await awaitApply(control, map.queue);
  return `The transaction at ${formatPosition(position)} goes to the exceptions table, and ${map.name} is started.`;
}
