import { MapPicker } from '../../components/map-picker.tsx';
import { Page } from '../../components/page.tsx';
import { useChosenMap, useMapStatus } from '../../data/installation.ts';
import { Messages } from './messages.tsx';
import { Publications } from './publications.tsx';
import { QueueCard } from './queue-card.tsx';

export function QueuesView() {
  const map = useChosenMap();
  // A queue that stops or starts has another head.
  const state = useMapStatus(map?.name)?.state;
  return (
    <Page
      title="Queues"
      about="What waits to be applied. Looking never takes or reorders a message."
      actions={<MapPicker />}
    >
      {map && (
        <>
          <QueueCard map={map} />
          {state && <Messages key={state} map={map.name} />}
        </>
      )}
      <Publications />
    </Page>
  );
}
