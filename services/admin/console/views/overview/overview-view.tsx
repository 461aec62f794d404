import { Card } from '../../components/card.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { MapPicker } from '../../components/map-picker.tsx';
import { Page } from '../../components/page.tsx';
import { useChosenMap, useInstallation } from '../../data/installation.ts';
import { ActivityCharts } from '../activity/activity-charts.tsx';
import { HotTables } from '../activity/hot-tables.tsx';
import { Figures } from './figures.tsx';
import { Problems } from './problems.tsx';
import { TopologyMap } from './topology-map.tsx';

const MINUTES = 5;

export function OverviewView() {
  const { status } = useInstallation();
  const map = useChosenMap();
  return (
    <Page title="Overview" about="How replication stands right now." actions={<MapPicker />}>
      <Loaded from={status}>
        {(data) => (
          <>
            <Problems problems={data.problems} />
            <Figures status={data} />
            <Card title="Topology">
              <TopologyMap status={data} />
            </Card>
            {map && <ActivityCharts map={map.name} minutes={MINUTES} only={2} />}
            {map && <HotTables map={map.name} minutes={MINUTES} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
