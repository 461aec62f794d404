import { useState } from 'preact/hooks';
import type { Transaction } from '../../../schemas/queues.ts';
import { Badge } from '../../components/badge.tsx';
import { Position } from '../../components/position.tsx';
import { RowComparison } from '../../components/row-comparison.tsx';
import { Time } from '../../components/time.tsx';
import { plural } from '../../data/format.ts';

export function Message({ transaction, first, blocks }: { transaction: Transaction; first: boolean; blocks: boolean }) {
  const { position, commitTime, rows, changes } = transaction;
  const [open, setOpen] = useState(first);
  return (
    <details class="message" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Position of={position} />
        {blocks && <Badge state="blocking" />}
        <span class="grow">{[...new Set(changes.map(({ table }) => table))].join(', ')}</span>
        <span class="muted">{plural(rows, 'change')}</span>
        <Time iso={commitTime} />
      </summary>
      {open && (
        <div class="changes">
          {changes.map(({ table, operation, before, after }, i) => (
            <div class="card" key={i}>
              <h3 class="row">
                <Badge state={operation} /> {table}
              </h3>
              <RowComparison
                rows={{ ...(before && { Before: before }), ...(after && { After: after }) }}
                compare={['Before', 'After']}
              />
            </div>
          ))}
          {rows > changes.length && <p class="muted">And at least {plural(rows - changes.length, 'more change')}.</p>}
        </div>
      )}
    </details>
  );
}
