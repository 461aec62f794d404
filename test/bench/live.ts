import { setTimeout } from 'node:timers/promises';
import { type Contender, peer, qrelay } from './contenders.ts';
import { finished, firstRead, lineUp, rowChecker, seeded } from './race.ts';
import { percentile, printRows } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';

const SCHEMA = `CREATE TABLE orders (id bigserial PRIMARY KEY, account int); CREATE TABLE accounts (id int PRIMARY KEY, balance int);
                INSERT INTO accounts SELECT g, 0 FROM generate_series(1, 100000) g`;
const ORDER = `\\set account random(1, 100000)
WITH paid AS (UPDATE accounts SET balance = balance + 1 WHERE id = :account) INSERT INTO orders (account) VALUES (:account);`;
const WARM_UP_ORDERS = 2000;

/** Notes, about once a millisecond, when a reader of the target first sees each new highest order. */
const OBSERVER = `
  CREATE FUNCTION pg_temp.observe() RETURNS TABLE (highest bigint, ms numeric) LANGUAGE plpgsql AS $$
  DECLARE last bigint := 0;
  BEGIN
    WHILE NOT EXISTS (SELECT FROM finish_line) LOOP
      SELECT coalesce(max(id), 0) INTO highest FROM orders;
      IF highest > last THEN last := highest; ms := extract(epoch FROM clock_timestamp()) * 1000; RETURN NEXT; END IF;
      PERFORM pg_sleep(0.001);
    END LOOP;
  END $$;
  SET enable_seqscan = off; SET jit = off; SELECT * FROM pg_temp.observe()`;

async function running(rig: Rig, contender: Contender) {
  const [source, target] = await Promise.all([seeded(rig.source.address, SCHEMA), seeded(rig.target.address, SCHEMA)]);
  const entry = await contender.subscribe(rig, source, target);
  const services = await entry.start();
  await firstRead(source);
  const finish = async () => {
    await entry.finish();
    await rowChecker(source)(target, contender);
    await Promise.all([source.drop(), target.drop()]);
  };
  return { source, target, services, finish };
}

const ours = [qrelay('qrelay, defaults'), qrelay('qrelay, embedded', { embedded: true })];

export async function latency(rig: Rig): Promise<void> {
  const seconds = Math.max(4, Math.round(12 * rig.scale));
  const delays = new Map<string, number[]>();
  for (const contender of lineUp(rig, [peer, ...ours])) {
    const { source, target, finish } = await running(rig, contender);
    const observing = target.query(OBSERVER);
    await source.tool(
      'pgbench',
      ['-n', '-c', '4', '-R', '1000', '-T', String(seconds), '-M', 'prepared', `--random-seed=${rig.seed}`, '-f', '-'],
      ORDER,
    );
    await setTimeout(500);
    await source.query('INSERT INTO finish_line VALUES (1)');
    const sightings = await observing;
    const commits = await source.query(
      `SELECT id, extract(epoch FROM pg_xact_commit_timestamp(xmin)) * 1000 AS ms FROM orders WHERE id > ${WARM_UP_ORDERS} ORDER BY orders.id`,
    );
    let at = 0;
    const own = commits.map(({ id, ms }) => {
      while (Number(sightings[at].highest) < Number(id)) at++;
      return sightings[at].ms - ms;
    });
    delays.set(contender.name, [...(delays.get(contender.name) ?? []), ...own]);
    await finish();
  }
  printRows(
    "Latency at 1,000 transactions a second, from the source's commit until a reader of the target sees it",
    ['', 'transactions', 'p50 ms', 'p99 ms', 'max ms'],
    [...delays].map(([name, all]) => [
      name,
      String(all.length),
      ...[0.5, 0.99, 1].map((fraction) => percentile(all, fraction).toFixed(1)),
    ]),
  );
}

export async function idle(rig: Rig): Promise<void> {
  const seconds = Math.max(5, 30 * rig.scale);
  const rows = [];
  for (const contender of lineUp({ ...rig, runs: 1 }, ours)) {
    const { source, target, services, finish } = await running(rig, contender);
    await source.query('INSERT INTO finish_line VALUES (1)');
    await finished(target);
    await setTimeout(3000);
    const usage = measureUsage({}, services);
    await setTimeout(seconds * 1000);
    const { cpu, peakMb } = usage();
    for (const name of Object.keys(cpu))
      rows.push([contender.name, name, ((100 * cpu[name]) / seconds).toFixed(2), peakMb[name].toFixed(0)]);
    await finish();
  }
  printRows(`Idle for ${seconds} s`, ['', 'process', '% of a core', 'peak MB'], rows);
}
