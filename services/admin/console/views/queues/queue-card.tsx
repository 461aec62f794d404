import { Badge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Facts } from '../../components/facts.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { Notice } from '../../components/notice.tsx';
import { Position } from '../../components/position.tsx';
import { RunControls } from '../../components/run-controls.tsx';
import { count, lag } from '../../data/format.ts';
import { type QueueMap, useInstallation, useMapStatus } from '../../data/installation.ts';

export function QueueCard({ map: { name, source, target, queue, agents } }: { map: QueueMap }) {
  const { status, topology } = useInstallation();
  const map = useMapStatus(name);
  return (
    <Card
      title={
        <>
          {name} {map && <Badge state={map.state} />}
        </>
      }
      actions={map && <RunControls kind="maps" name={name} state={map.state} />}
    >
      <Loaded from={status}>
        {() => (
          <>
            <Notice tone="warn" text={map?.reason} />
            <Facts
              of={{
                Route: `${source} → ${target}`,
                Queue: topology.broker ? queue : 'Embedded',
                Waiting: topology.broker ? count(map?.depth) : "In the source's log",
                Lag: lag(map?.lagSeconds),
                Agents: agents,
                ...(map?.endsAt && { 'Stops at': map.endsAt }),
                Checkpoint: <Position of={map?.checkpoint} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
