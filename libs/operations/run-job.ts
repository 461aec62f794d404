import { raw } from 'sql-template-tag';
import { type Config, databaseOf, type QueueMapConfig } from '../config/config.ts';
import { Control } from '../control/control.ts';
import { tracer } from '../control/history.ts';
import { diffSteps } from '../diff/diff-job.ts';
import { retrySteps } from '../diff/retry-job.ts';
import { isRefusal } from '../engines/engine.ts';
import { connect } from '../engines/registry.ts';
import { countChunks, giveBackChunks } from '../jobs/chunks.ts';
import { type JobContext, type JobKind, type JobSteps, LEAD, seatLease } from '../jobs/job.ts';
import { endJob, readJob, updateJob } from '../jobs/store.ts';
import { isOpen } from '../jobs/verdict.ts';
import { loadSteps } from '../load/load-job.ts';
import { messageOf, QrelayError } from '../model/errors.ts';
import type { Logger } from '../runtime/log.ts';
import { Scope } from '../runtime/scope.ts';
import { supervise } from '../runtime/supervise.ts';

const STEPS: Record<JobKind, JobSteps> = { load: loadSteps, diff: diffSteps, retry: retrySteps };
const HEARTBEAT_MS = 500;
const MOST_FAILURES = 5;

export interface Seat {
  config: Config;
  map: QueueMapConfig;
  id: string;
  seat: number;
  shared: boolean;
  log: Logger;
}

/** One attempt. It does nothing if the job has ended or the seat is taken, and throws if it should be made again. */
export function takeSeat(signal: AbortSignal, { config, map, id, seat, shared, log }: Seat): Promise<void> {
  return Scope.run(signal, async (outer) => {
    const control = new Control(outer.own(await connect(databaseOf(config, map.target).url())), config.controlSchema);
    const lease = seatLease(id, seat);
    const job = (await control.session.tryLease(lease)) ? await readJob(control, map, id) : undefined;
    if (!job || !isOpen(job)) return;
    await giveBackChunks(control, id, seat);
    // Keeps the lease alive too.
    outer.every(HEARTBEAT_MS, async () => {
      const current = await readJob(control, map, id);
      if (!current || !isOpen(current)) outer.end();
    });
    const context = { config, map, job, seat, shared, control, lease, trace: tracer(control, 'target', log) };
    if (seat === LEAD) return lead(outer.signal, context);
    const { invitation, kind } = job;
    if (invitation) await STEPS[kind].help?.({ ...context, scope: outer }, invitation);
  });
}

/** Leads the job in this process, trying again after whatever may pass. Returns early if another process leads it. */
export async function leadHere(signal: AbortSignal, seat: Omit<Seat, 'seat' | 'shared'>): Promise<void> {
  const done = new AbortController();
  await supervise(AbortSignal.any([signal, done.signal]), seat.log, async (scope) => {
    await takeSeat(scope.signal, { ...seat, seat: LEAD, shared: false });
    done.abort();
  });
}

async function lead(signal: AbortSignal, context: Omit<JobContext, 'scope'>): Promise<void> {
  const { control, job, trace } = context;
  await updateJob(control, job.id, { state: 'running', attempts: raw('attempts + 1'), invitation: null });
  try {
    await Scope.run(signal, async (scope) => {
      scope.every(2 * HEARTBEAT_MS, () => storeProgress(control, job.id));
      const result = await STEPS[job.kind].lead({ ...context, scope });
      await storeProgress(control, job.id);
      await endJob(control, job.id, 'done', { result });
    });
  } catch (failure) {
    const error = messageOf(failure);
    const lasting = isRefusal(failure) || failure instanceof QrelayError;
    // A table that is owed a load is of no use without it, so a load never gives up.
    if (job.kind === 'load' || (!lasting && job.failures + 1 < MOST_FAILURES)) {
      await updateJob(control, job.id, { failures: raw('failures + 1'), error_text: error, invitation: null });
      throw failure;
    }
    await trace('error', `The ${job.kind} job ${job.id} has failed: ${error}`);
    await endJob(control, job.id, 'failed', { error });
  }
}

async function storeProgress(control: Control, id: string): Promise<void> {
  const tables = [...(await countChunks(control, id)).values()];
  const sum = (field: 'chunks' | 'done' | 'rows') => tables.reduce((total, table) => total + table[field], 0);
  await updateJob(control, id, { total_chunks: sum('chunks'), done_chunks: sum('done'), done_rows: sum('rows') });
}
