import { MapPicker } from '../../components/map-picker.tsx';
import { Page } from '../../components/page.tsx';
import { useChosenMap } from '../../data/installation.ts';
import { Messages } from './messages.tsx';
import { Publications } from './publications.tsx';
import { QueueCard } from './queue-card.tsx';

export function QueuesView() {
  const map = useChosenMap();
  return (
    <Page
      title="Queues"
      about="What waits to be applied. Looking never takes or reorders a message."
      actions={<MapPicker />}
    >
      {map && (
        <>
          <QueueCard map={map} />
          <Messages map={map.name} />
        </>
      )}
      <Publications />
    </Page>
  );
}
