import { setTimeout } from 'node:timers/promises';
import { until } from '../support/qrelay.ts';
import { seededIntegers } from '../support/random.ts';
import { Checker } from './checker.ts';
import { checkEvents } from './events.ts';
import { type Fault, faultsOf } from './faults.ts';
import { EVENT_QUEUE, Site } from './site.ts';
import { startWorkload, TABLES } from './workload.ts';

export interface ChaosSettings {
  seed: number;
  faults: number;
  brokerNodes: number;
  /** Moves the checkpoint past some transactions after the faults, which the checker must notice. */
  breakCheckpoint?: boolean;
  /** Only the faults whose name matches. */
  only?: string;
  say?(line: string): void;
}

const MOST_AT_ONCE = 14;
const BURST_MS = 6000;
const HEALING_MS = 180_000;

/** Inflicts faults in bursts that overlap. After each burst, replication must catch up with no help. */
export async function runChaos({
  seed,
  faults: wanted,
  brokerNodes,
  breakCheckpoint,
  only = '',
  say = () => {},
}: ChaosSettings) {
  const site = await Site.start(brokerNodes);
  const workload = startWorkload(site.source, seed);
  const checker = new Checker(site.target);
  const below = seededIntegers(seed);
  const choices = faultsOf(site).flatMap((fault) =>
    new RegExp(only).test(fault.name) ? Array.from({ length: fault.weight }, () => fault) : [],
  );
  const report = { faults: {} as Record<string, number>, total: 0, loads: 1, slowestHealingSeconds: 0 };
  const problems = () => [...checker.violations, ...site.crashes];
  const caughtUp = async () => {
    const goal = Number(await until(() => site.source.value('SELECT max(n) + 1 FROM ledger').catch(() => undefined)));
    await until(
      () => problems().length > 0 || (checker.reached >= goal && checker.allActive),
      () => 'replication to heal',
      HEALING_MS,
    );
  };
  const inflictBurst = async () => {
    const burst = new Map<string, Fault>();
    for (let left = Math.min(1 + below(2 * MOST_AT_ONCE), MOST_AT_ONCE, wanted - report.total); left > 0; left--) {
      const fault = choices[below(choices.length)];
      burst.set(fault.on, fault);
    }
    const plans = [...burst.values()].map((fault) => ({
      fault,
      delayMs: below(BURST_MS),
      own: seededIntegers(below(2 ** 30)),
    }));
    say(
      `${report.total}: ${plans
        .sort((a, b) => a.delayMs - b.delayMs)
        .map(({ fault }) => fault.name)
        .join(', ')}`,
    );
    await Promise.all(plans.map(({ fault, delayMs, own }) => setTimeout(delayMs).then(() => fault.inflict(own))));
    for (const { name } of burst.values()) report.faults[name] = (report.faults[name] ?? 0) + 1;
    report.total += burst.size;
  };

  try {
    // The first burst meets the first load, and every third after it meets another.
    for (let round = 0; report.total < wanted && problems().length === 0; round++) {
      if (round > 0 && round % 3 === 0) {
        await site.command('refresh', TABLES[below(TABLES.length)], '--yes');
        report.loads++;
      }
      await inflictBurst();
      const startedAt = Date.now();
      await caughtUp();
      report.slowestHealingSeconds = Math.max(
        report.slowestHealingSeconds,
        Math.round((Date.now() - startedAt) / 1000),
      );
      for (const proxy of Object.values(site.proxies)) proxy.sweep();
    }
    await workload.stop();
    await site.command('wait', '--timeout', '180');
    const { violations, ...events } = await checkEvents(site.servers.brokers[0].url, EVENT_QUEUE, site.source);
    const found = [...problems(), ...violations, ...(await finalDifferences(site))];
    const result = {
      ...report,
      ...events,
      transactions: checker.reached,
      statesChecked: checker.states,
      violations: found,
    };
    if (!breakCheckpoint) return { ...result, log: site.recentLog(60) };
    await skipTransactions(site, seed);
    await until(
      () => checker.violations.size > 0,
      () => 'the checker to notice',
    );
    return { ...result, afterBreaking: [...checker.violations], log: '' };
  } catch (error) {
    const status = await site.command('status').catch(({ message }) => message);
    return { ...report, violations: [...problems(), error.message], log: `${site.recentLog(60)}\n${status}` };
  } finally {
    await Promise.all([workload.stop(), checker.stop()]);
    await site.stop();
  }
}

async function finalDifferences({ source, target }: Site): Promise<string[]> {
  const found = await target.column(
    "SELECT DISTINCT 'An exception was recorded: ' || sqlerrmc FROM asn.ibmqrep_exceptions",
  );
  for (const table of ['ledger', ...TABLES]) {
    if ((await target.digest(table)) !== (await source.digest(table))) found.push(`${table} differs at the end.`);
  }
  return found;
}

/** Does what a faulty apply would: records transactions as applied that were not. */
async function skipTransactions(site: Site, seed: number): Promise<void> {
  const write = async (count: number) => {
    const goal = count + Number(await site.source.value('SELECT max(n) FROM ledger'));
    const workload = startWorkload(site.source, seed);
    await until(async () => Number(await site.source.value('SELECT max(n) FROM ledger')) >= goal).finally(
      workload.stop,
    );
  };
  await site.command('stop', 'chaos');
  await write(5);
  const now = await site.source.value("SELECT lpad(to_hex((pg_current_wal_insert_lsn() - '0/1')::bigint), 32, '0')");
  await site.target.query('UPDATE asn.qrelay_checkpoints SET src_commit_lsn = $1, src_trans_time = NULL', [now]);
  await site.command('start', 'chaos');
  await write(5);
}
