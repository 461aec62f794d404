import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { RunControls } from '../../components/run-controls.tsx';
import { Table } from '../../components/table.tsx';
import { count } from '../../data/format.ts';
import { useInstallation } from '../../data/installation.ts';

export function Publications() {
  const { status, topology } = useInstallation();
  if (topology.publications.length === 0) return null;
  return (
    <Card title="Publications">
      <Loaded from={status}>
        {({ publications }) => (
          <Table
            rows={publications}
            keyOf={({ name }) => name}
            columns={[
              { head: 'Name', cell: ({ name }) => <b>{name}</b> },
              { head: 'State', cell: ({ state }) => <Badge state={state} /> },
              {
                head: 'Destination',
                kind: 'wide',
                cell: ({ destination, reason }) => (
                  <>
                    {destination}
                    <small>{reason}</small>
                  </>
                ),
              },
              { head: 'Waiting', kind: 'number', cell: ({ depth }) => count(depth) },
              {
                head: 'Actions',
                kind: 'actions',
                cell: ({ name, state }) => <RunControls kind="publications" name={name} state={state} brief />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
