import { Check, RotateCw } from 'lucide-preact';
import { isOpen, succeeded } from '../../../../../libs/jobs/verdict.ts';
import type { Outcome } from '../../../schemas/common.ts';
import type { Job, JobOutcome } from '../../../schemas/jobs.ts';
import { Action } from '../../components/action.tsx';
import { announceChange, change, path, request } from '../../data/api.ts';
import { summaryOf } from '../jobs/job-words.ts';

const FOLLOW_MS = 15_000;

const RETRY_ALL = {
  title: 'Retry all that match?',
  text: "For every open exception that meets the filters, on this page or not, the target's row is made as the source now has it.",
  verb: 'Retry all',
};
const DISMISS_ALL = {
  title: 'Dismiss all that match?',
  text: 'Every open exception that meets the filters, on this page or not, is closed. No row changes, so the target may stay different from the source.',
  verb: 'Dismiss all',
};

/** Waits a while, since most retries are over at once and their result is what the user wants to know. */
async function follow(started: JobOutcome): Promise<Outcome> {
  let { job } = started;
  for (const deadline = Date.now() + FOLLOW_MS; job && isOpen(job) && Date.now() < deadline; ) {
    await new Promise((resolve) => setTimeout(resolve, 250));
    job = await request<Job>('GET', path`/jobs/${job.id}`);
  }
  announceChange();
  if (!job) return started;
  if (isOpen(job)) return { message: 'The retry goes on. Follow it under Diffs and jobs.' };
  const message = [summaryOf(job), ...(job.result?.notes ?? [])].join(' ');
  if (!succeeded(job)) throw new Error(message);
  return { message };
}

export function Settle({ map, choice }: { map: string; choice: { ids: string[] } | { all: true } }) {
  const all = 'all' in choice;
  const url = path`/maps/${map}/exceptions`;
  return (
    <div class="row">
      <Action icon={Check} confirm={all ? DISMISS_ALL : undefined} run={() => change('POST', `${url}/dismiss`, choice)}>
        {all ? 'Dismiss all' : 'Dismiss'}
      </Action>
      <Action
        kind={all ? undefined : 'primary'}
        icon={RotateCw}
        confirm={all ? RETRY_ALL : undefined}
        run={() => change<JobOutcome>('POST', `${url}/retry`, choice).then(follow)}
      >
        {all ? 'Retry all' : 'Retry'}
      </Action>
    </div>
  );
}
