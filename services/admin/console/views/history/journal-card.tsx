import type { ComponentChildren } from 'preact';
import { Card } from '../../components/card.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Pager } from '../../components/pager.tsx';
import { type Column, Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { usePages } from '../../data/use-pages.ts';

interface Props<Entry> {
  url: string;
  columns: Column<Entry>[];
  empty: ComponentChildren;
}

export function JournalCard<Entry extends { time: string }>({ url, columns, empty }: Props<Entry>) {
  const { resource, pages } = usePages<{ items: Entry[]; next: string | null; problems: string[] }>(url);
  return (
    <Card>
      <Loaded from={resource}>
        {({ items, problems }) => (
          <>
            {problems.map((problem) => (
              <Notice key={problem} tone="bad" text={`Entries are missing from ${problem}`} />
            ))}
            <Table
              rows={items}
              empty={problems.length === 0 && empty}
              columns={[{ head: 'Time', cell: ({ time }) => <Time iso={time} /> }, ...columns]}
            />
          </>
        )}
      </Loaded>
      <Pager {...pages} />
    </Card>
  );
}
