import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { type Qrelay, until } from './qrelay.ts';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** A process's own samples, by name and labels as they are printed. */
export async function scrape(service: Qrelay): Promise<Record<string, number>> {
  const text = await (await service.get('/metrics')).text();
  return Object.fromEntries(
    [...text.matchAll(/^(qrelay_.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]),
  );
}

export const reaches = (service: Qrelay, series: string, check: (value: number) => boolean) =>
  until(
    async () => check((await scrape(service))[series]),
    () => `${series} to meet ${check}`,
  );

/** Of the metrics that match, the rules and the dashboard use only those served, and the manual has all those served. */
export function expectInStep(samples: Record<string, number>, names: RegExp): void {
  const served = Object.keys(samples)
    .map((series) => series.split('{')[0])
    .filter((name) => names.test(name));
  for (const file of ['rules.yaml', 'dashboard.json']) {
    const named = read(`helm/qrelay/monitoring/${file}`).match(/qrelay_\w+/g);
    expect(
      named.filter((name) => names.test(name) && !served.includes(name)),
      file,
    ).toEqual([]);
  }
  const manual = read('docs/monitoring.md');
  const short = served.map((name) => name.replace(/^qrelay_[a-z]+_|_(bucket|sum|count)$/g, ''));
  expect(short.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
}
