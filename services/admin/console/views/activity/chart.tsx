import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Activity } from '../../../schemas/activity.ts';
import { Card } from '../../components/card.tsx';
import { UNKNOWN } from '../../data/format.ts';
import { type ChartLayout, HEIGHT, plotData, plotOptions, timeline } from './plot.ts';

/** Its legend gives the values under the pointer, or else the latest. */
export function Chart({ layout, activity }: { layout: ChartLayout; activity: Activity }) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const [pointed, setPointed] = useState<number>();
  const line = useMemo(() => timeline(activity), [activity]);

  useLayoutEffect(() => {
    const made = new uPlot(plotOptions(layout, setPointed), undefined, frame.current!);
    const observer = new ResizeObserver(([entry]) => made.setSize({ width: entry!.contentRect.width, height: HEIGHT }));
    observer.observe(frame.current!);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [layout]);
  useLayoutEffect(() => plot.current!.setData(plotData(layout, line)), [layout, line]);

  const point = line.at(pointed ?? -1)?.[1];
  const legend = layout.series.map(({ field, name, color }) => (
    <span class="legend" key={field}>
      <i style={{ background: color }} />
      {name} <b>{point?.[field] == null ? UNKNOWN : layout.format(point[field])}</b>
    </span>
  ));
  return (
    <Card title={layout.title} actions={legend}>
      <div class="chart" ref={frame} role="img" aria-label={`${layout.title} over time`} />
    </Card>
  );
}
