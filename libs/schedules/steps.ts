import type { PublicationConfig } from '../config/publication.ts';
import { actionOf, type ScheduleStep } from '../config/schedules.ts';
import type { Connections } from '../control/connections.ts';
import { findNamed, openTarget } from '../control/lookup.ts';
import { RECEIVE_QUEUES } from '../control/receive-queues.ts';
import { succeeded, totalsOf, verdictOf } from '../jobs/verdict.ts';
import { QrelayError } from '../model/errors.ts';
import { describeDiff, diff } from '../operations/diff.ts';
import { findPublication, findPublishedTable, setPublicationRunning } from '../operations/publications.ts';
import { refresh, requestSnapshot } from '../operations/refresh.ts';
import { start, stop } from '../operations/run-state.ts';
import { type Schedule, stopReason } from './schedule.ts';

/** Returns what it did, in words, once that is done. Throws if the sequence must end here. */
export async function runStep(connections: Connections, schedule: Schedule, step: ScheduleStep, signal: AbortSignal) {
  const { verb, subject } = actionOf(step);
  const publication = findPublication(connections.config, subject);
  if (publication) return runOnPublication(connections, publication, step);
  const named = await findNamed(connections, subject);
  const { drain, repair, differential, where } = step;
  if (verb === 'start') return start(connections, named);
  if (verb === 'stop') {
    const { control, stored } = await openTarget(connections, named.map);
    const reason = stopReason(schedule);
    const done = await stop(connections, named, { drain, reason, signal });
    // A drain is ended by apply, which does not know who asked.
    if (drain && !stored.stop)
      await control.update(RECEIVE_QUEUES, { state_info: reason }, { recvq: stored.queue, stop_cause: 'operator' });
    return done;
  }
  if (verb === 'refresh' && !differential) {
    await refresh(connections, named, { signal });
    return `${subject} is loaded again.`;
  }
  const options = differential ? { repair: differential !== 'log', log: differential !== 'fix' } : { repair };
  const job = await diff(connections, named, { ...options, where }, { signal });
  const isLogged = differential === 'log' && verdictOf(job) === 'different' && totalsOf(job).passedOver === 0;
  if (!succeeded(job) && !isLogged) throw new QrelayError(describeDiff(job));
  return describeDiff(job);
}

async function runOnPublication(connections: Connections, publication: PublicationConfig, step: ScheduleStep) {
  const { verb, subject } = actionOf(step);
  if (verb !== 'refresh') return setPublicationRunning(connections, publication, verb === 'start');
  const subscription = await findPublishedTable(connections, publication, subject);
  await requestSnapshot(connections, publication.name, subscription);
  return `A snapshot of ${subject} is on its way.`;
}
