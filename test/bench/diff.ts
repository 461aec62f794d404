import { TestDatabase, uniqueName } from '../support/database.ts';
import { Installation, qrelay } from './contenders.ts';
import { firstRead, moment, type Results, record, rowChecker, seeded } from './race.ts';
import { printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';
import { customers } from './workloads.ts';

/** The load is timed as in its own benchmark. A diff is timed as a whole command, its start-up included. */
export async function diff(rig: Rig): Promise<void> {
  const rows = Math.round(5_000_000 * rig.scale);
  const source = await seeded(rig.source.address, customers(rows));
  const checkRows = rowChecker(source);
  const results: Results = new Map();
  for (let run = 0; run < rig.runs; run++) {
    const target = await TestDatabase.create(rig.target.address);
    const installation = new Installation(rig, {
      databases: { from: source.url, to: target.url },
      queueMaps: { [uniqueName('bench')]: { source: 'from', target: 'to', subscriptions: [{ table: 'public.*' }] } },
    });
    await installation.run('setup');
    const services = { qrelay: installation.serve('run').child.pid };
    const time = async (name: string, work: () => Promise<unknown>) => {
      const [startedAt, usage] = [performance.now(), measureUsage(rig.pids(), services)];
      await work();
      record(results, name, { seconds: (performance.now() - startedAt) / 1000, ...usage() });
    };
    const isLoaded = `SELECT 1 WHERE NOT EXISTS (SELECT FROM ${installation.controlSchema}.ibmqrep_targets WHERE state <> 'A')`;
    await firstRead(source);
    await time('load', () => moment(() => target.value(isLoaded), 50));
    await time('diff, all equal', () => installation.run('diff'));
    await target.query('DELETE FROM customers WHERE id % 50000 = 1');
    await time('repair of 1 row in 50,000', () => installation.run('diff', '--repair'));
    await target.query('DELETE FROM customers WHERE id % 100 = 1');
    await time('repair of 1 row in 100', () => installation.run('diff', '--repair'));
    await installation.remove();
    await checkRows(target, qrelay('repair'));
    await target.drop();
  }
  await source.drop();
  printResults(`Diff and repair: ${rows.toLocaleString('en')} rows`, rows, results);
}
