import { FileX } from 'lucide-preact';
import type { DifferencePage } from '../../../schemas/jobs.ts';
import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Pager } from '../../components/pager.tsx';
import { RowComparison } from '../../components/row-comparison.tsx';
import { path } from '../../data/api.ts';
import { label } from '../../data/format.ts';
import { usePages } from '../../data/use-pages.ts';

export function Differences({ id }: { id: string }) {
  const { resource, pages } = usePages<DifferencePage>(path`/jobs/${id}/differences?limit=12`);
  return (
    <Card title="Rows that differ">
      <Loaded from={resource}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={FileX} title="No rows were kept">
              This job counted its differences without recording them.
            </Empty>
          ) : (
            <div class="changes">
              {items.map(({ subscription, kind, status, key, source, target, error }, i) => (
                <div class="card" key={i}>
                  <h3 class="row">
                    {subscription} <span class="tag">{label(kind)}</span> <Badge state={status} />
                  </h3>
                  <Notice tone="bad" text={error} />
                  <RowComparison
                    rows={{ Source: source && { ...key, ...source }, Target: target && { ...key, ...target } }}
                    compare={['Source', 'Target']}
                  />
                </div>
              ))}
            </div>
          )
        }
      </Loaded>
      <Pager {...pages} />
    </Card>
  );
}
