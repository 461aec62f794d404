import { randomBytes } from 'node:crypto';
import sql, { join, raw } from 'sql-template-tag';
import type { QueueMapConfig } from '../config/config.ts';
import { type Control, type Fields, NOW } from '../control/control.ts';
import { JOBS } from '../control/job-layout.ts';
import { isoMicros } from '../model/time.ts';
import type { Invitation, Job, JobContext, JobKind, JobOptions, JobResult, JobState } from './job.ts';

const OPEN = raw("state IN ('queued', 'running')");

export interface JobFilter {
  id?: string;
  kind?: JobKind;
  openOnly?: boolean;
}

/** The newest come first. */
export async function readJobs(control: Control, map: QueueMapConfig, filter: JobFilter, limit?: number) {
  const { micros } = control.session.dialect;
  const conditions = [sql`recvq = ${map.queue}`];
  if (filter.id !== undefined) conditions.push(sql`job_id = ${filter.id}`);
  if (filter.kind) conditions.push(sql`kind = ${filter.kind}`);
  if (filter.openOnly) conditions.push(OPEN);
  const columns = `job_id, kind, state, options, attempts, failures, invitation, total_chunks, done_chunks, done_rows,
    outcome, error_text, ${micros('created_time')} AS created_at, ${micros('ended_time')} AS ended_at`;
  const rows = await control.select(JOBS, join(conditions, ' AND '), { columns, order: 'created_time DESC', limit });
  return rows.map(
    (row): Job => ({
      id: row.job_id!,
      map: map.name,
      kind: row.kind as JobKind,
      state: row.state as JobState,
      options: JSON.parse(row.options!),
      progress: { chunks: Number(row.total_chunks), doneChunks: Number(row.done_chunks), rows: Number(row.done_rows) },
      attempts: Number(row.attempts),
      failures: Number(row.failures),
      invitation: JSON.parse(row.invitation ?? 'null'),
      result: JSON.parse(row.outcome ?? 'null'),
      error: row.error_text ?? null,
      createdAt: isoMicros(Number(row.created_at)),
      endedAt: row.ended_at ? isoMicros(Number(row.ended_at)) : null,
    }),
  );
}

export async function readJob(control: Control, map: QueueMapConfig, id: string): Promise<Job | undefined> {
  return (await readJobs(control, map, { id }))[0];
}

export async function createJob(control: Control, map: QueueMapConfig, kind: JobKind, options: JobOptions) {
  const id = randomBytes(6).toString('hex');
  await control.insert(JOBS, [
    { job_id: id, recvq: map.queue, kind, state: 'queued', options: JSON.stringify(options), created_time: NOW },
  ]);
  return (await readJob(control, map, id))!;
}

/** Returns false, and changes nothing, if the job has ended. */
export async function updateJob(control: Control, id: string, changes: Fields): Promise<boolean> {
  return (await control.update(JOBS, changes, sql`job_id = ${id} AND ${OPEN}`)) === 1;
}

export function endJob(
  control: Control,
  id: string,
  state: JobState,
  end: { result?: JobResult; error?: string } = {},
) {
  const outcome = end.result && JSON.stringify(end.result);
  return updateJob(control, id, { state, outcome, error_text: end.error ?? null, invitation: null, ended_time: NOW });
}

export async function reopenJob(control: Control, id: string): Promise<boolean> {
  const changes = { state: 'queued', failures: 0, error_text: null, ended_time: null };
  return (await control.update(JOBS, changes, sql`job_id = ${id} AND state IN ('failed', 'cancelled')`)) === 1;
}

export async function invite({ control, job }: JobContext, invitation: Invitation): Promise<void> {
  await updateJob(control, job.id, { invitation: JSON.stringify(invitation) });
}
