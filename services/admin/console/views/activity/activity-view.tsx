import { MapPage } from '../../components/map-page.tsx';
import { Segments } from '../../components/segments.tsx';
import type { Options } from '../../components/select.tsx';
import { useQuery } from '../../data/use-query.ts';
import { ActivityCharts } from './activity-charts.tsx';
import { HotTables } from './hot-tables.tsx';

const PERIODS: Options = [
  ['5', '5 min'],
  ['15', '15 min'],
  ['60', '1 h'],
  ['360', '6 h'],
  ['1440', '24 h'],
];

export function ActivityView() {
  const [query, setQuery] = useQuery();
  const minutes = query.minutes ?? '15';
  return (
    <MapPage
      title="Activity"
      about="Throughput, latency and the busiest tables."
      actions={() => (
        <Segments label="Period" value={minutes} options={PERIODS} onChange={(minutes) => setQuery({ minutes })} />
      )}
    >
      {({ name }) => (
        <>
          <ActivityCharts map={name} minutes={Number(minutes)} />
          <HotTables map={name} minutes={Number(minutes)} />
        </>
      )}
    </MapPage>
  );
}
