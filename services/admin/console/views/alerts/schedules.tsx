import { CalendarClock } from 'lucide-preact';
import type { Schedule } from '../../../schemas/alerts.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { LIVE_MS, useResource } from '../../data/use-resource.ts';

export function Schedules() {
  const schedules = useResource<Schedule[]>('/schedules', LIVE_MS);
  return (
    <Card title="Schedules">
      <Loaded from={schedules}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            empty={
              <Empty icon={CalendarClock} title="No schedules">
                Add <code>schedules:</code> to the configuration file to run diffs and refreshes by the clock.
              </Empty>
            }
            columns={[
              { head: 'Name', cell: ({ name }) => <b>{name}</b> },
              {
                head: 'When',
                cell: ({ cron, timeZone }) => (
                  <>
                    <code>{cron}</code>
                    <small>{timeZone}</small>
                  </>
                ),
              },
              {
                head: 'Steps',
                kind: 'wide',
                cell: ({ steps, last, problem }) => (
                  <>
                    {steps.join(', then ')}
                    <small>{problem ?? last?.reason}</small>
                  </>
                ),
              },
              {
                head: 'Last run',
                cell: ({ last, problem }) =>
                  last ? (
                    <>
                      <Badge state={last.state} /> <Time iso={last.started} />
                    </>
                  ) : (
                    <span class="muted">{problem ? 'Unknown' : 'Never'}</span>
                  ),
              },
              { head: 'Next run', cell: ({ next }) => <Time iso={next} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
