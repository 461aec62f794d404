import { type Contender, peer, qrelay } from './contenders.ts';
import { race } from './race.ts';
import { medianSeconds, printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { bulk, manyTables, smallInserts, tpcb, uniform, type Workload, wide } from './workloads.ts';

const PACK = { map: { pack: 500 } };
const defaults = qrelay('qrelay, defaults');
const packed = qrelay('qrelay, pack 500', PACK);
const embedded = qrelay('qrelay, embedded', { embedded: true });

async function compare(rig: Rig, title: string, workload: Workload, contenders: Contender[]) {
  const results = await race(rig, workload, contenders);
  const { transactions, rowsPerTransaction } = workload;
  printResults(
    `${title}: ${transactions.toLocaleString('en')} transactions of ${rowsPerTransaction} rows`,
    transactions * rowsPerTransaction,
    results,
  );
  return results;
}

const SLEEPING_TRIGGER = `
  CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.001); RETURN NEW; END';
  CREATE TRIGGER nap BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION nap(); ALTER TABLE events ENABLE ALWAYS TRIGGER nap`;

export const backlogs = {
  tpcb: (rig: Rig) => compare(rig, 'TPC-B', tpcb(rig.scale), [peer, packed, embedded, defaults]),
  bulk: (rig: Rig) => compare(rig, 'Bulk inserts', bulk(rig.scale), [peer, defaults, embedded]),
  uniform: (rig: Rig) => compare(rig, 'Uniform updates and deletes', uniform(rig.scale), [peer, defaults, packed]),
  wide: (rig: Rig) => compare(rig, 'Wide rows', wide(rig.scale), [peer, defaults, packed]),
  tables: (rig: Rig) => compare(rig, '500 tables', manyTables(rig.scale), [peer, defaults, packed]),

  'rule-a'(rig: Rig) {
    const rules = { conflictRule: 'A' };
    // Setup turns on before images, so the peer reads the same larger log.
    return compare(rig, 'TPC-B under rule A', tpcb(rig.scale), [
      peer,
      qrelay('qrelay, pack 500', { ...PACK, rules }),
      qrelay('qrelay, embedded', { embedded: true, rules }),
    ]);
  },

  conflicts(rig: Rig) {
    const damaged = {
      alterTarget: 'DELETE FROM customers WHERE id % 100 = 0',
      comparedWhere: { customers: 'id % 100 <> 0' },
    };
    return compare(rig, 'Uniform updates and deletes, 1% in conflict', uniform(rig.scale), [
      qrelay('no conflicts', PACK),
      qrelay('1% conflicts', { ...PACK, ...damaged }),
    ]);
  },

  'slow-target'(rig: Rig) {
    const withAgents = (agents: number) =>
      qrelay(`agents: ${agents}`, { map: { agents }, rules: { independent: true }, alterTarget: SLEEPING_TRIGGER });
    return compare(rig, 'A trigger that sleeps 1 ms', smallInserts(rig.scale), [withAgents(1), withAgents(8)]);
  },

  distance: (rig: Rig) =>
    compare(rig, 'TPC-B, pack 500, far from target and broker', tpcb(rig.scale), [
      qrelay('no delay', PACK),
      qrelay('20 ms round trip', { ...PACK, roundTripMs: 20 }),
    ]),

  async growth(rig: Rig) {
    const seconds = async (scale: number) =>
      medianSeconds((await compare(rig, 'TPC-B', tpcb(scale), [packed])).get(packed.name));
    const small = await seconds(rig.scale);
    console.log(`Ten times the backlog took ${((await seconds(10 * rig.scale)) / small).toFixed(1)} times as long.`);
  },
};
