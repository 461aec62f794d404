import type { Status } from '../../../schemas/status.ts';
import { Badge } from '../../components/badge.tsx';
import { Table } from '../../components/table.tsx';
import { withQuery } from '../../data/api.ts';
import { count, lag, openExceptions } from '../../data/format.ts';
import { LOOPS, mapStatusOf, useInstallation } from '../../data/installation.ts';
import { flowStateOf } from './flow-state.ts';

export function Directions({ status }: { status: Status }) {
  const { broker } = useInstallation().topology;
  const loops = status.shapes.some(({ kind }) => LOOPS.includes(kind));
  return (
    <Table
      rows={status.queueMaps}
      keyOf={({ name }) => name}
      columns={[
        { head: 'Direction', cell: ({ source, target }) => <b>{`${source} → ${target}`}</b> },
        {
          head: 'Queue map',
          kind: 'wide',
          cell: ({ name }) => (
            <a class="link" href={withQuery('/queues', { map: name })}>
              {name}
            </a>
          ),
        },
        { head: 'State', cell: ({ name }) => <Badge state={flowStateOf(status, mapStatusOf(status, name))} /> },
        { head: 'Lag', kind: 'number', cell: ({ lagSeconds }) => lag(lagSeconds) },
        broker && { head: 'Waiting', kind: 'number', cell: ({ depth }) => count(depth) },
        { head: 'Open exceptions', kind: 'number', cell: (map) => openExceptions([map]) },
        loops && { head: 'Conflicts to compare', kind: 'number', cell: (map) => count(map.unsettledConflicts) },
      ]}
    />
  );
}
