import type { Job } from '../../../schemas/jobs.ts';
import { count, label, plural, sum } from '../../data/format.ts';

export const isOpen = ({ state }: Job) => state === 'queued' || state === 'running';

export const titleOf = ({ kind, options }: Job) => (options.repair ? 'Repair' : label(kind));

function totalsOf({ result }: Job) {
  const tables = result?.tables ?? [];
  return {
    rows: sum(tables.map(({ rows }) => rows)) ?? 0,
    differing: sum(tables.map(({ missing, extra, changed }) => missing + extra + changed)) ?? 0,
    repaired: sum(tables.map(({ repaired }) => repaired)) ?? 0,
    passedOver: tables.filter(({ problem }) => problem).length,
  };
}

/** A diff that is done says what it found, so that a green badge always means that the two sides agree. */
export function verdictOf(job: Job): string {
  if (job.state !== 'done') return job.state === 'running' ? 'working' : job.state;
  if (job.kind !== 'diff') return job.result?.left ? 'incomplete' : 'done';
  const { differing, repaired, passedOver } = totalsOf(job);
  if (differing > repaired) return 'different';
  return passedOver > 0 ? 'incomplete' : repaired > 0 ? 'repaired' : 'same';
}

export function summaryOf(job: Job): string {
  const { kind, result, error, progress } = job;
  if (error) return error;
  if (!result) return `${plural(progress.rows, 'row')} so far.`;
  if (kind === 'retry')
    return `Mended ${plural(result.retried ?? 0, 'exception')}${result.left ? `, and left ${count(result.left)} open` : ''}.`;
  const { rows, differing, repaired, passedOver } = totalsOf(job);
  if (kind !== 'diff') return `Loaded ${plural(progress.rows, 'row')}.`;
  const found = [
    `${plural(rows, 'row')} compared`,
    `${count(differing)} different`,
    repaired && `${count(repaired)} repaired`,
    passedOver && `${plural(passedOver, 'table')} not compared in full`,
  ];
  return `${found.filter(Boolean).join(', ')}.`;
}
