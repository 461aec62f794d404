import type uPlot from 'uplot';
import type { Activity } from '../../../schemas/activity.ts';

export type Point = Activity['points'][number];

export interface ChartLayout {
  title: string;
  format(value: number): string;
  stacked?: boolean;
  series: { field: Exclude<keyof Point, 'time'>; name: string; color: string }[];
}

export const HEIGHT = 190;
// A canvas cannot follow the theme, so these two suit both.
const [INK, GRID] = ['#858b9b', '#858b9b26'];
const FONT = '11px Inter, system-ui, sans-serif';

const clock = (seconds: number, withSeconds: boolean) =>
  new Date(seconds * 1000).toTimeString().slice(0, withSeconds ? 8 : 5);

/** The points up to now, with undefined where apply did not report: an outage must show as a gap. */
export function timeline({ points, stepSeconds }: Activity): [seconds: number, Point | undefined][] {
  const line: ReturnType<typeof timeline> = [];
  const gapBefore = (seconds: number) => seconds - (line.at(-1)?.[0] ?? seconds) > 3 * stepSeconds + 2;
  for (const point of points) {
    const seconds = Date.parse(point.time) / 1000;
    if (gapBefore(seconds)) line.push([seconds - stepSeconds, undefined]);
    line.push([seconds, point]);
  }
  if (gapBefore(Date.now() / 1000)) line.push([Date.now() / 1000, undefined]);
  return line;
}

export function plotData({ series, stacked }: ChartLayout, line: ReturnType<typeof timeline>): uPlot.AlignedData {
  const height = (point: Point | undefined, i: number) =>
    point?.[series[i]!.field] == null
      ? null
      : series.slice(stacked ? 0 : i, i + 1).reduce((total, { field }) => total + (point[field] ?? 0), 0);
  return [line.map(([seconds]) => seconds), ...series.map((_, i) => line.map(([, point]) => height(point, i)))];
}

export function plotOptions(
  { series, stacked, format }: ChartLayout,
  onCursor: (index?: number) => void,
): uPlot.Options {
  const axis = { stroke: INK, font: FONT, ticks: { show: false } };
  return {
    width: 0,
    height: HEIGHT,
    padding: [12, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: 'activity' } },
    scales: { y: { range: (_plot, _min, max) => [0, Math.max(1, max * 1.15)] } },
    axes: [
      {
        ...axis,
        size: 30,
        space: 80,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => clock(tick, step < 60)),
      },
      {
        ...axis,
        size: 62,
        space: 36,
        grid: { stroke: GRID, width: 1 },
        values: (_plot, ticks) => ticks.map((tick) => format(tick)),
      },
    ],
    series: [
      {},
      ...series.map(({ color }) => ({
        stroke: color,
        fill: `${color}${stacked ? '38' : '1c'}`,
        width: 1.5,
        // A value between two gaps makes no line.
        points: { show: false, size: 4, fill: color, filter: loneValues },
      })),
    ],
    bands: stacked ? series.slice(1).map((_, i) => ({ series: [i + 2, i + 1] })) : [],
    hooks: { setCursor: [({ cursor }) => onCursor(cursor.idx ?? undefined)] },
  };
}

function loneValues({ data }: uPlot, series: number): number[] {
  const values = Array.from(data[series]!);
  return values.flatMap((value, i) => (value != null && values[i - 1] == null && values[i + 1] == null ? i : []));
}
