import type { Job, JobOutcome } from '../../../schemas/jobs.ts';
import { change, path } from '../../data/api.ts';

export async function startDiff(map: string, options: Job['options'], onStarted: (id?: string) => void) {
  const outcome = await change<JobOutcome>('POST', path`/maps/${map}/diffs`, options);
  onStarted(outcome.job?.id);
  return outcome;
}
