import { CircleCheck, SearchX } from 'lucide-preact';
import { useMemo } from 'preact/hooks';
import type { ExceptionPage } from '../../../schemas/exceptions.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Pager } from '../../components/pager.tsx';
import { Table } from '../../components/table.tsx';
import { Time } from '../../components/time.tsx';
import { path, withQuery } from '../../data/api.ts';
import { label } from '../../data/format.ts';
import { useKeys } from '../../data/use-keys.ts';
import { usePages } from '../../data/use-pages.ts';
import { useQuery } from '../../data/use-query.ts';
import { ExceptionDetail } from './exception-detail.tsx';
import { ExceptionFilters } from './exception-filters.tsx';
import { OpenElsewhere } from './open-elsewhere.tsx';
import { reasonName } from './reasons.ts';
import { Settle } from './settle.tsx';

export function ExceptionBrowser({ map }: { map: string }) {
  const [{ id, status, subscription, reason, operation, hours }, setQuery] = useQuery();
  const since = useMemo(
    () => (Number(hours) ? new Date(Date.now() - Number(hours) * 3_600_000).toJSON() : undefined),
    [hours],
  );
  const filter = { subscription, reason, operation, since };
  const { resource, pages } = usePages<ExceptionPage>(
    withQuery(path`/maps/${map}/exceptions`, { ...filter, openOnly: !status, status: status !== 'all' && status }),
  );
  const items = resource.data?.items ?? [];
  const open = (id?: string) => setQuery({ id });
  const move = (by: number) => open((items[items.findIndex((item) => item.id === id) + by] ?? { id }).id);
  useKeys({ j: () => move(1), k: () => move(-1), Escape: () => open() });

  const empty =
    status || Object.values(filter).some(Boolean) ? (
      <Empty icon={SearchX} title="Nothing matches">
        No exception meets these filters.
      </Empty>
    ) : (
      <Empty icon={CircleCheck} tone="good" title="No open exceptions">
        {map} has none that needs anyone.
      </Empty>
    );
  return (
    <>
      <OpenElsewhere map={map} />
      <div class="row spread">
        <ExceptionFilters map={map} />
        {!status && items.some((item) => item.status === 'open') && (
          <Settle map={map} choice={{ all: true, ...filter }} />
        )}
      </div>
      <div class="split">
        <Card>
          <Loaded from={resource}>
            {() => (
              <Table
                rows={items}
                keyOf={(item) => item.id}
                isCurrent={(item) => item.id === id}
                empty={empty}
                columns={[
                  !id && { head: 'Id', cell: (item) => <span class="muted">{item.id}</span> },
                  {
                    head: 'Change',
                    kind: 'wide',
                    cell: (item) => (
                      <>
                        <button type="button" class="link strong covering" onClick={() => open(item.id)}>
                          {item.subscription ?? 'A whole message'}
                        </button>
                        {id && (
                          <small>
                            {label(item.operation ?? 'change')} · {reasonName(item.reason)}
                          </small>
                        )}
                      </>
                    ),
                  },
                  !id && { head: 'Operation', cell: (item) => label(item.operation ?? '') },
                  !id && { head: 'Reason', cell: (item) => reasonName(item.reason) },
                  { head: 'Status', cell: (item) => <Badge state={item.status} /> },
                  { head: 'Time', cell: (item) => <Time iso={item.time} /> },
                ]}
              />
            )}
          </Loaded>
          <Pager {...pages} />
        </Card>
        {id && <ExceptionDetail key={id} map={map} id={id} onClose={() => open()} />}
      </div>
    </>
  );
}
