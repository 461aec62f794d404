import { isOpen } from '../../../../../libs/jobs/verdict.ts';
import type { Job } from '../../../schemas/jobs.ts';
import { Advice } from '../../components/advice.tsx';
import { Progress } from '../../components/progress.tsx';
import { summaryOf } from './job-words.ts';

export function JobSummary({ job }: { job: Job }) {
  return (
    <div class="row">
      {isOpen(job) && <Progress done={job.progress.doneChunks} total={job.progress.chunks} label="Progress" />}
      <Advice text={summaryOf(job)} />
    </div>
  );
}
