import { GitCompareArrows } from 'lucide-preact';
import type { Job } from '../../../schemas/jobs.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { path } from '../../data/api.ts';
import { duration } from '../../data/format.ts';
import { LIVE_MS, useResource } from '../../data/use-resource.ts';
import { JobSummary } from './job-summary.tsx';
import { badgeOf, titleOf } from './job-words.ts';

export function JobList({ map, onOpen }: { map: string; onOpen(id: string): void }) {
  const jobs = useResource<Job[]>(path`/maps/${map}/jobs`, LIVE_MS);
  return (
    <Card>
      <Loaded from={jobs}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ id }) => id}
            empty={
              <Empty icon={GitCompareArrows} title="No jobs yet">
                Compare the tables to see whether the target matches the source.
              </Empty>
            }
            columns={[
              {
                head: 'Job',
                cell: (job) => (
                  <>
                    <button type="button" class="link strong covering" onClick={() => onOpen(job.id)}>
                      {titleOf(job)}
                    </button>
                    <small>{job.options.subscription ?? job.id}</small>
                  </>
                ),
              },
              { head: 'State', cell: (job) => <Badge state={badgeOf(job)} /> },
              { head: 'Result', kind: 'wide', cell: (job) => <JobSummary job={job} /> },
              { head: 'Started', cell: ({ createdAt }) => <Time iso={createdAt} /> },
              {
                head: 'Took',
                kind: 'number',
                cell: ({ createdAt, endedAt }) =>
                  duration(endedAt ? Date.parse(endedAt) - Date.parse(createdAt) : null),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
