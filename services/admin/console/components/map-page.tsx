import { Waypoints } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { type QueueMap, useChosenMap } from '../data/installation.ts';
import { Card } from './card.tsx';
import { Empty } from './empty.tsx';
import { MapPicker } from './map-picker.tsx';
import { Page } from './page.tsx';

interface Props {
  title: string;
  about: string;
  actions?(map: QueueMap): ComponentChildren;
  children(map: QueueMap): ComponentChildren;
}

/** A page about one queue map at a time. */
export function MapPage({ actions, children, ...heading }: Props) {
  const map = useChosenMap();
  if (!map) {
    return (
      <Page {...heading}>
        <Card>
          <Empty icon={Waypoints} title="No queue maps">
            This installation only publishes. Add a queue map to the configuration file to replicate to a database.
          </Empty>
        </Card>
      </Page>
    );
  }
  return (
    <Page
      {...heading}
      actions={
        <>
          <MapPicker />
          {actions?.(map)}
        </>
      }
    >
      <div class="stack" key={map.name}>
        {children(map)}
      </div>
    </Page>
  );
}
