import { totalsOf, verdictOf } from '../../../../../libs/jobs/verdict.ts';
import type { Job } from '../../../schemas/jobs.ts';
import { count, label, plural } from '../../data/format.ts';

export const titleOf = ({ kind, options }: Job) => (options.repair ? 'Repair' : label(kind));

/** A job that is done says what it came to, so that a green badge always means that all is well. */
export const badgeOf = (job: Job) => (job.state === 'running' ? 'working' : verdictOf(job));

export function summaryOf(job: Job): string {
  const { kind, result, error, progress } = job;
  if (error) return error;
  if (!result) return `${plural(progress.rows, 'row')} so far.`;
  if (kind === 'retry')
    return `Mended ${plural(result.retried ?? 0, 'exception')}${result.left ? `, and left ${count(result.left)} open` : ''}.`;
  const { rows, differing, repaired, passedOver } = totalsOf(job);
  if (kind !== 'diff')
    return `Loaded ${plural(progress.rows, 'row')}${result.notes.length > 0 ? `, and stopped ${plural(result.notes.length, 'table')}` : ''}.`;
  if (result.tables.length === 0) return 'No table could be compared.';
  const found = [
    `${plural(rows, 'row')} compared`,
    `${count(differing)} different`,
    repaired && `${count(repaired)} repaired`,
    passedOver && `${plural(passedOver, 'table')} not compared in full`,
  ];
  return `${found.filter(Boolean).join(', ')}.`;
}
