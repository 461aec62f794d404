import type { Preview } from '../../../schemas/subscriptions.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Table } from '../../components/table.tsx';
import { Value } from '../../components/value.tsx';
import { plural } from '../../data/format.ts';

export function PreviewTables({ source, target }: Preview) {
  const none = (text: string) => <p class="card-body muted">{text}</p>;
  return (
    <div class="stack preview">
      <Card title={`${target.table} would get ${plural(target.rows.length, 'row')}`}>
        <Table
          rows={target.rows}
          empty={none('None of these rows reaches it.')}
          columns={target.columns.map(({ name, type }, i) => ({
            head: `${name} (${type})`,
            cell: (row: (typeof target.rows)[number]) => <Value of={row[i]} />,
          }))}
        />
      </Card>
      <Card
        title={`From ${plural(source.rows.length, 'source row')}`}
        actions={<small>Masked and excluded columns are not shown</small>}
      >
        <Table
          rows={source.rows}
          empty={none('The table is empty.')}
          columns={[
            {
              head: 'Outcome',
              cell: ({ outcome, problem }) => (
                <>
                  <Badge state={outcome} />
                  <small>{problem}</small>
                </>
              ),
            },
            ...source.columns.map((head, i) => ({
              head,
              cell: ({ values }: (typeof source.rows)[number]) => <Value of={values[i]} />,
            })),
          ]}
        />
      </Card>
    </div>
  );
}
