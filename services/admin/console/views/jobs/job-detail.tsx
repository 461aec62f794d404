import { ArrowLeft, Ban, RotateCw, Wrench } from 'lucide-preact';
import { isOpen } from '../../../../../libs/jobs/verdict.ts';
import type { Job, TableResult } from '../../../schemas/jobs.ts';
import { Action } from '../../components/action.tsx';
import { Badge } from '../../components/badge.tsx';
import { Button } from '../../components/button.tsx';
import { Card } from '../../components/card.tsx';
import { Facts } from '../../components/facts.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { change, path } from '../../data/api.ts';
import { count, label } from '../../data/format.ts';
import { useKeys } from '../../data/use-keys.ts';
import { useResource } from '../../data/use-resource.ts';
import { Differences } from './differences.tsx';
import { JobSummary } from './job-summary.tsx';
import { badgeOf, titleOf } from './job-words.ts';
import { startDiff } from './start-diff.ts';

const COUNTS = ['rows', 'missing', 'extra', 'changed', 'unconfirmed', 'repaired'] as const;
const REPAIR = {
  title: 'Repair the target?',
  text: 'The tables are compared again, and each row that differs is made as the source has it. Rows that only the target has are deleted.',
  verb: 'Repair',
};

export function JobDetail({ id, onOpen }: { id: string; onOpen(id?: string): void }) {
  const resource = useResource<Job>(path`/jobs/${id}`, 1000);
  const job = resource.data;
  const verdict = job && badgeOf(job);
  useKeys({ Escape: () => onOpen() });
  const title = (
    <>
      <Button kind="quiet" icon={ArrowLeft} label="Back to the jobs" onClick={() => onOpen()} />
      {job ? titleOf(job) : 'Job'} <code class="muted">{id}</code> {verdict && <Badge state={verdict} />}
    </>
  );
  const actions = job && (
    <>
      {isOpen(job) && (
        <Action icon={Ban} run={() => change('POST', path`/jobs/${id}/cancel`)}>
          Cancel
        </Action>
      )}
      {!isOpen(job) && job.state !== 'done' && (
        <Action icon={RotateCw} run={() => change('POST', path`/jobs/${id}/retry`)}>
          Go on with it
        </Action>
      )}
      {verdict === 'different' && !job.options.where && (
        <Action
          kind="primary"
          icon={Wrench}
          confirm={REPAIR}
          run={() => startDiff(job.map, { subscription: job.options.subscription, repair: true }, onOpen)}
        >
          Repair
        </Action>
      )}
    </>
  );
  return (
    <>
      <Card title={title} actions={actions}>
        <Loaded from={resource}>
          {(job) => (
            <>
              <Facts
                of={{
                  Result: <JobSummary job={job} />,
                  Started: <Time iso={job.createdAt} />,
                  Ended: <Time iso={job.endedAt} />,
                  ...(job.options.where && { Where: <code>{job.options.where}</code> }),
                }}
              />
              {job.result?.notes.map((note) => (
                <Notice key={note} tone="info" text={note} />
              ))}
              <Table
                rows={job.result?.tables ?? []}
                keyOf={({ name }) => name}
                columns={[
                  {
                    head: 'Table',
                    kind: 'wide',
                    cell: ({ name, problem }) => (
                      <>
                        <b>{name}</b>
                        <small>{problem}</small>
                      </>
                    ),
                  },
                  ...COUNTS.slice(0, job.kind === 'diff' ? undefined : 1).map((field) => ({
                    head: label(field),
                    kind: 'number' as const,
                    cell: (table: TableResult) => (
                      <span class={table[field] ? undefined : 'muted'}>{count(table[field])}</span>
                    ),
                  })),
                ]}
              />
            </>
          )}
        </Loaded>
      </Card>
      {(verdict === 'different' || verdict === 'repaired') && <Differences id={id} />}
    </>
  );
}
