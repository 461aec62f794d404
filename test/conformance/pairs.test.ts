import { afterAll, test } from 'vitest';
import { IS_FULL_RUN } from '../support/extent.ts';
import { bothWays } from './both-ways.ts';
import type { Driver, Sample, Site } from './driver.ts';
import { drivers } from './drivers.ts';
import { Pair } from './pair.ts';
import { postgres } from './postgres.ts';

const sites = new Map<Driver, Promise<Site>>();

function siteOf(driver: Driver): Promise<Site> {
  sites.set(driver, sites.get(driver) ?? driver.start());
  return sites.get(driver);
}

afterAll(() => Promise.all([...sites.values()].map(async (site) => (await site).stop())));

/** A stand-in meets PostgreSQL, which is enough to try both its sides. In a full run it meets every engine. */
const isWanted = (pair: Driver[]) => IS_FULL_RUN || pair.includes(postgres) || !pair.some(({ isStandIn }) => isStandIn);

const heldBy = ({ mostDigits = Infinity }: Driver, samples: Sample[]): Sample[] =>
  samples.map(([type, ...values]) => [
    type,
    ...values.filter(([, value]) => !/^-?[\d.]+$/.test(value) || value.replace(/\D/g, '').length <= mostDigits),
  ]);

for (const [from, to] of drivers.flatMap((source) => drivers.map((target) => [source, target])).filter(isWanted)) {
  test(`${from.name} to ${to.name}`, { timeout: 300_000 }, async ({ skip }) => {
    const missing = [from, to].find(({ unavailable }) => unavailable);
    if (missing) skip(`${missing.name}: ${missing.unavailable}`);
    const pair = await Pair.create(
      { ...from, samples: heldBy(to, from.samples) },
      await siteOf(from),
      await siteOf(to),
    );
    await pair.load();
    await pair.types();
    await pair.transactions();
    await pair.conflicts();
    await pair.kills();
    await pair.loopMark();
    await pair.teardown();
  });
}

for (const other of drivers.filter((driver) => driver !== postgres && IS_FULL_RUN)) {
  test(`PostgreSQL and ${other.name}, both ways`, { timeout: 300_000 }, async ({ skip }) => {
    if (other.unavailable) skip(`${other.name}: ${other.unavailable}`);
    await bothWays(await siteOf(postgres), await siteOf(other));
  });
}
