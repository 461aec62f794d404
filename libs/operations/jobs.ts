import { databaseOf, findQueueMap } from '../config/config.ts';
import { command } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { eachTarget, openTarget } from '../control/lookup.ts';
import { changeState } from '../control/subscription-states.ts';
import { readSubscriptions } from '../control/targets.ts';
import { type Job, LEAD, seatLease } from '../jobs/job.ts';
import { endJob, type JobFilter, readJob, readJobs, reopenJob } from '../jobs/store.ts';
import { isOpen } from '../jobs/verdict.ts';
import { UsageError } from '../model/errors.ts';
import { createLogger } from '../runtime/log.ts';
import { pause, Scope } from '../runtime/scope.ts';

const POLL_MS = 100;
/** How long a job is left to the job processes, where there is a Redis for them. */
const GRACE_MS = 3000;

export interface Watching {
  signal?: AbortSignal;
  onProgress?(job: Job): void;
}

/** The newest come first. */
export async function listJobs(
  connections: Connections,
  { map: name, ...filter }: JobFilter & { map?: string },
  limit: number,
): Promise<Job[]> {
  const all: Job[] = [];
  for await (const { map, control } of eachTarget(connections, name))
    all.push(...(await readJobs(control, map, filter, limit)));
  return all.sort((a, b) => b.createdAt.localeCompare(a.createdAt)).slice(0, limit);
}

export async function findJob(connections: Connections, id: string): Promise<Job> {
  const [job] = /^\w{1,64}$/.test(id) ? await listJobs(connections, { id }, 1) : [];
  if (!job)
    throw new UsageError(
      `There is no job ${id}.`,
      `\`${command(connections.config, 'job', 'list')}\` shows their ids.`,
    );
  return job;
}

export async function openJob(connections: Connections, id: string) {
  const job = await findJob(connections, id);
  const map = findQueueMap(connections.config, job.map);
  return { job, map, control: (await openTarget(connections, map)).control };
}

/** What it has committed stays. A load's tables are stopped, or apply would ask for their load again. */
export async function cancelJob(connections: Connections, id: string): Promise<string> {
  const { job, map, control } = await openJob(connections, id);
  return control.transaction(async (inside) => {
    if (!(await endJob(inside, id, 'cancelled'))) return `Job ${id} has ended already.`;
    const loading = (job.kind === 'load' ? await readSubscriptions(inside, map.queue) : []).filter(
      ({ state }) => state === 'loading',
    );
    for (const one of loading) await changeState(inside, map.queue, one, 'stopped', cancelledLoad(id));
    const stopped = loading.length > 0 ? ` Stopped: ${loading.map(({ name }) => name).join(', ')}.` : '';
    return `Job ${id} is cancelled.${stopped} To go on with it: ${command(connections.config, 'job', 'retry', id)}`;
  });
}

const cancelledLoad = (id: string) => `Its load, job ${id}, was cancelled.`;

/** Goes on from the chunks that are done. */
export async function retryJob(connections: Connections, id: string): Promise<Job> {
  const { job, map, control } = await openJob(connections, id);
  await control.transaction(async (inside) => {
    const [rival] = job.kind === 'load' ? await readJobs(inside, map, { kind: 'load', openOnly: true }) : [];
    if (rival && rival.id !== id)
      throw new UsageError(`${map.name} has another load under way, job ${rival.id}.`, 'Try again once it has ended.');
    if (!(await reopenJob(inside, id)))
      throw new UsageError(`Job ${id} is ${job.state}.`, 'Only one that has failed or was cancelled can be retried.');
    for (const one of await readSubscriptions(inside, map.queue))
      if (one.stateInfo === cancelledLoad(id)) await changeState(inside, map.queue, one, 'loading');
  });
  return findJob(connections, id);
}

/** Returns the job once it has ended, or as it stands if the signal aborts. It is run here if nobody else runs it. */
export async function waitForJob(connections: Connections, job: Job, { signal, onProgress }: Watching = {}) {
  const { config } = connections;
  const map = findQueueMap(config, job.map);
  const { control } = await openTarget(connections, map);
  const { id } = job;
  let current = job;
  const standIn = async (scope: Scope) => {
    const [{ leadHere }, log] = await Promise.all([import('./run-job.ts'), createLogger('warn')]);
    for (let ledAt = Date.now(); !scope.signal.aborted; await pause(5 * POLL_MS, scope.signal)) {
      if (await control.session.isLeased(seatLease(id, LEAD))) ledAt = Date.now();
      else if (!config.redis || Date.now() - ledAt > GRACE_MS) await leadHere(scope.signal, { config, map, id, log });
    }
  };
  await Scope.run(signal ?? new AbortController().signal, async (scope) => {
    if (databaseOf(config, map.source).hasUrl) scope.spawn(standIn(scope));
    while (isOpen(current) && !scope.signal.aborted) {
      await pause(POLL_MS, scope.signal);
      current = (await readJob(control, map, id)) ?? (await findJob(connections, id));
      onProgress?.(current);
    }
  });
  return current;
}

/** The same, but an abort cancels the job. */
export async function seeJobThrough(connections: Connections, job: Job, watching: Watching = {}): Promise<Job> {
  const last = await waitForJob(connections, job, watching);
  if (!isOpen(last)) return last;
  await cancelJob(connections, job.id);
  return findJob(connections, job.id);
}
