import { BellOff, CircleCheck } from 'lucide-preact';
import type { Alerts } from '../../../schemas/alerts.ts';
import { Advice } from '../../components/advice.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { label } from '../../data/format.ts';
import { useResource } from '../../data/use-resource.ts';

export function FiringAlerts() {
  const alerts = useResource<Alerts>('/alerts', 10_000);
  return (
    <>
      <Notice tone="bad" text={alerts.data?.problem} />
      <Card title="Firing">
        <Loaded from={alerts}>
          {({ configured, problem, firing }) => (
            <Table
              rows={firing}
              empty={
                problem ? (
                  <Empty icon={BellOff} title="Not known" />
                ) : configured ? (
                  <Empty icon={CircleCheck} tone="good" title="Nothing is firing">
                    As of the last check by the jobs service.
                  </Empty>
                ) : (
                  <Empty icon={BellOff} title="Alerts are off">
                    Add <code>alerts:</code> to the configuration file, with an e-mail address or a webhook.
                  </Empty>
                )
              }
              columns={[
                { head: 'Kind', cell: ({ kind }) => <span class="badge bad">{label(kind)}</span> },
                {
                  head: 'Alert',
                  kind: 'wide',
                  cell: ({ summary, remedy }) => (
                    <>
                      {summary}
                      <small>
                        <Advice text={remedy} />
                      </small>
                    </>
                  ),
                },
                {
                  head: 'Delivery',
                  cell: ({ undelivered }) => (undelivered.length > 0 ? `Owed to ${undelivered.join(', ')}` : 'Sent'),
                },
                { head: 'Since', cell: ({ since }) => <Time iso={since} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}
