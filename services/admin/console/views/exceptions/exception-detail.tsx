import { X } from 'lucide-preact';
import type { Exception } from '../../../schemas/exceptions.ts';
import { Badge } from '../../components/badge.tsx';
import { Button } from '../../components/button.tsx';
import { Card } from '../../components/card.tsx';
import { Facts } from '../../components/facts.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Position } from '../../components/position.tsx';
import { RowComparison } from '../../components/row-comparison.tsx';
import { Time } from '../../components/time.tsx';
import { Value } from '../../components/value.tsx';
import { path, withQuery } from '../../data/api.ts';
import { label, UNKNOWN } from '../../data/format.ts';
import { useResource } from '../../data/use-resource.ts';
import { REASONS } from './reasons.ts';
import { Settle } from './settle.tsx';

const CONFLICTS = ['NOTFOUND', 'DUPLICATE', 'CHECKFAILED', 'P2PVERLOSER', 'DIVERGED'];

export function ExceptionDetail({ map, id, onClose }: { map: string; id: string; onClose(): void }) {
  const exception = useResource<Exception>(path`/maps/${map}/exceptions/${id}`);
  const status = exception.data?.status;
  const actions = (
    <>
      {status === 'open' && <Settle map={map} choice={{ ids: [id] }} />}
      {status === 'blocking' && (
        <a class="button primary" href={withQuery('/queues', { map })}>
          Start or skip at the queue
        </a>
      )}
      <Button kind="quiet" icon={X} label="Close" onClick={onClose} />
    </>
  );
  return (
    <Card
      title={
        <>
          Exception {id} {status && <Badge state={status} />}
        </>
      }
      actions={actions}
    >
      <Loaded from={exception}>
        {({ subscription, operation, reason, text, position, commitTime, sqlState, before, after, found }) => {
          // Only a conflict looks at the target's row. Otherwise "no row" would be a guess.
          const isConflict = CONFLICTS.includes(reason);
          const rows = {
            ...(before && { Expected: before }),
            ...(after && { Incoming: after }),
            ...((isConflict || found) && { Found: found }),
          };
          const checkedOldValues = reason === 'CHECKFAILED' || !after;
          return (
            <>
              <Facts
                of={{
                  Table: subscription ?? UNKNOWN,
                  Operation: label(operation ?? UNKNOWN),
                  Committed: <Time iso={commitTime} />,
                  Position: <Position of={position} />,
                  ...(!isConflict && sqlState && { SQLSTATE: <code>{sqlState}</code> }),
                  ...(!isConflict && { Details: <Value of={text} /> }),
                }}
              />
              <Notice tone={status === 'open' || status === 'blocking' ? 'warn' : 'info'} text={REASONS[reason]?.[1]} />
              <RowComparison rows={rows} compare={[checkedOldValues ? 'Expected' : 'Incoming', 'Found']} />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
