import { TestDatabase } from '../support/database.ts';
import { peer, qrelay } from './contenders.ts';
import { firstRead, lineUp, moment, type Results, record, rowChecker, seeded } from './race.ts';
import { printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';
import { customers } from './workloads.ts';

const PEER_IS_DONE = "SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r'))";

/** The peer needs its tables made beforehand. qrelay is timed both on such tables and on its own. */
export async function load(rig: Rig): Promise<void> {
  const rows = Math.round(5_000_000 * rig.scale);
  const source = await seeded(rig.source.address, customers(rows));
  const checkRows = rowChecker(source);
  const results: Results = new Map();
  const creating = qrelay('qrelay, creating the table', { embedded: true });
  for (const contender of lineUp(rig, [peer, creating, qrelay('qrelay, into an existing table', { embedded: true })])) {
    const target = await (contender === creating
      ? TestDatabase.create(rig.target.address)
      : seeded(rig.target.address, customers(0)));
    const entry = await contender.subscribe(rig, source, target, true);
    const schema = await target.value("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'asn%'");
    const isDone = schema
      ? `SELECT 1 WHERE NOT EXISTS (SELECT FROM ${schema}.ibmqrep_targets WHERE state <> 'A')`
      : PEER_IS_DONE;
    await target.query('CHECKPOINT');
    const services = await entry.start();
    const startedAt = await firstRead(source);
    const usage = measureUsage(rig.pids(), services);
    const endedAt = await moment(() => target.value(isDone), 50);
    record(results, contender.name, { seconds: (endedAt - startedAt) / 1000, ...usage() });
    await entry.finish();
    await checkRows(target, contender);
    if ((await target.value("SELECT count(*) FROM pg_indexes WHERE tablename = 'customers'")) !== '3')
      throw new Error('An index is missing.');
    await target.drop();
  }
  await source.drop();
  printResults(`Initial load: ${rows.toLocaleString('en')} rows with three indexes`, rows, results);
}
