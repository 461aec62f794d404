import { Flame } from 'lucide-preact';
import type { HotTable } from '../../../schemas/activity.ts';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Table } from '../../components/table.tsx';
import { path } from '../../data/api.ts';
import { count, duration } from '../../data/format.ts';
import { useResource } from '../../data/use-resource.ts';
import { refreshMs } from './activity-charts.tsx';

const total = ({ inserts, updates, deletes }: HotTable) => inserts + updates + deletes;

export function HotTables({ map, minutes }: { map: string; minutes: number }) {
  const tables = useResource<HotTable[]>(path`/maps/${map}/hot-tables?minutes=${minutes}`, refreshMs(minutes));
  return (
    <Card title="Hot tables" actions={<small>Last {duration(minutes * 60_000)}</small>}>
      <Loaded from={tables}>
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            empty={
              <Empty icon={Flame} title="No changes">
                No table has changed in this period.
              </Empty>
            }
            columns={[
              { head: 'Table', cell: ({ name }) => <b>{name}</b> },
              {
                head: 'Changes',
                kind: 'wide',
                cell: (row) => <div class="bar" style={{ width: `${(100 * total(row)) / (total(rows[0]!) || 1)}%` }} />,
              },
              { head: 'Inserts', kind: 'number', cell: ({ inserts }) => count(inserts) },
              { head: 'Updates', kind: 'number', cell: ({ updates }) => count(updates) },
              { head: 'Deletes', kind: 'number', cell: ({ deletes }) => count(deletes) },
              { head: 'Total', kind: 'number', cell: (row) => <b>{count(total(row))}</b> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
