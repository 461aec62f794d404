import { ChartLine } from 'lucide-preact';
import type { Activity } from '../../../schemas/activity.ts';
import { Card } from '../../components/card.tsx';
import { Empty } from '../../components/empty.tsx';
import { Loaded } from '../../components/loaded.tsx';
import { path } from '../../data/api.ts';
import { compact, duration } from '../../data/format.ts';
import { useResource } from '../../data/use-resource.ts';
import { Chart } from './chart.tsx';
import type { ChartLayout } from './plot.ts';

const [INDIGO, TEAL, AMBER] = ['#6d6af8', '#14b8a6', '#f59e0b'];

const CHARTS: ChartLayout[] = [
  {
    title: 'Throughput',
    format: (value) => `${compact(value)}/s`,
    series: [
      { field: 'rowsPerSecond', name: 'Rows', color: INDIGO },
      { field: 'transactionsPerSecond', name: 'Transactions', color: TEAL },
    ],
  },
  {
    title: 'Latency',
    format: duration,
    stacked: true,
    series: [
      { field: 'captureMs', name: 'Capture', color: TEAL },
      { field: 'queueMs', name: 'Queue', color: AMBER },
      { field: 'applyMs', name: 'Apply', color: INDIGO },
    ],
  },
  { title: 'Queue depth', format: compact, series: [{ field: 'depth', name: 'Messages', color: INDIGO }] },
  {
    title: 'Rows not applied',
    format: (value) => `${compact(value)}/s`,
    series: [{ field: 'notAppliedPerSecond', name: 'Rows', color: AMBER }],
  },
];

/** Longer periods change more slowly, and cost more to read. */
export const refreshMs = (minutes: number) => Math.max(3000, minutes * 100);

export function ActivityCharts({ map, minutes, only }: { map: string; minutes: number; only?: number }) {
  const activity = useResource<Activity>(path`/maps/${map}/activity?minutes=${minutes}`, refreshMs(minutes));
  const charts = (data: Activity) =>
    data.points.length < 2 ? (
      <Card>
        <Empty icon={ChartLine} title="Nothing to chart yet">
          Charts appear once apply has reported twice in this period.
        </Empty>
      </Card>
    ) : (
      <div class="pair">
        {CHARTS.slice(0, only).map((layout) => (
          <Chart key={layout.title} layout={layout} activity={data} />
        ))}
      </div>
    );
  const content = <Loaded from={activity}>{charts}</Loaded>;
  return activity.data ? content : <Card>{content}</Card>;
}
