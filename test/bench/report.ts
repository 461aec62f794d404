import Table from 'cli-table3';
import type { Results, Run } from './race.ts';

export function percentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

export const medianSeconds = (runs: Run[] = []) =>
  percentile(
    runs.map(({ seconds }) => seconds),
    0.5,
  );

export function printRows(title: string, head: string[], rows: string[][]): void {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  table.push(...rows);
  console.log(`\n${title}\n${table}`);
}

/** Speeds are relative to the first contender's. */
export function printResults(title: string, rows: number, results: Results): void {
  const [[baseline, baseRuns] = []] = results;
  const each = (runs: Run[], field: 'cpu' | 'peakMb', digits: number, fraction: number) =>
    Object.keys(runs[0][field])
      .map(
        (name) =>
          `${name} ${percentile(
            runs.map((run) => run[field][name]),
            fraction,
          ).toFixed(digits)}`,
      )
      .join(', ');
  printRows(
    `${title} (the rows matched after every run)`,
    ['', 'median s', 'runs', 'rows/s', `× ${baseline}`, 'CPU s', 'peak MB'],
    [...results].map(([name, runs]) => [
      name,
      medianSeconds(runs).toFixed(2),
      runs.map(({ seconds }) => seconds.toFixed(2)).join(' '),
      Math.round(rows / medianSeconds(runs)).toLocaleString('en'),
      (medianSeconds(baseRuns) / medianSeconds(runs)).toFixed(2),
      each(runs, 'cpu', 1, 0.5),
      each(runs, 'peakMb', 0, 1),
    ]),
  );
}
