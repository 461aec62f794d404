import { type Contender, qrelay } from './contenders.ts';
import { lineUp, type Results, race, record } from './race.ts';
import { printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { bulk, tpcb, uniform, type Workload } from './workloads.ts';

const PACK = { map: { pack: 500 } };
const plain = qrelay('plain', PACK);

/** Each run has a source of its own, since these settings change what the source logs. */
async function compareApart(rig: Rig, title: string, workload: Workload, contenders: Contender[]) {
  const results: Results = new Map();
  for (const contender of lineUp(rig, contenders))
    record(results, contender.name, (await race({ ...rig, runs: 1 }, workload, [contender])).get(contender.name)[0]);
  printResults(title, workload.transactions * workload.rowsPerTransaction, results);
}

/** The filter lets nearly every row through, so that nothing is gained by leaving rows out. */
function filtered(table: string, where: string, number: string, text: string): Contender {
  const derive = { gross: `${number} * 1.19`, label: `upper(${text}) || '-' || ${number}` };
  return qrelay('filter, two derived columns', {
    ...PACK,
    first: [{ table, where, derive }],
    alterTarget: `ALTER TABLE ${table} ADD gross numeric, ADD label text`,
    compared: {
      [table]: [
        `SELECT *, ${derive.gross} AS gross, ${derive.label} AS label FROM ${table} WHERE ${where} AND ${number} <> 0`,
        `SELECT * FROM ${table} WHERE ${number} <> 0`,
      ],
    },
  });
}

const audited = qrelay('audit', {
  ...PACK,
  first: [{ table: 'events', target: 'trail', type: 'audit' }],
  compared: { events: ['TABLE events', "SELECT id, account, amount, at, note FROM trail WHERE audtype = 'PT'"] },
});

const summed = qrelay('summary', {
  ...PACK,
  first: [
    {
      table: 'events',
      target: 'totals',
      type: 'summary',
      summary: { groupBy: { bucket: 'mod(account, 1000)' }, sum: { total: 'amount' } },
    },
  ],
  compared: { events: ['SELECT account % 1000, sum(amount), count(*) FROM events GROUP BY 1', 'TABLE totals'] },
});

const lookedUp = qrelay('look-up', {
  ...PACK,
  first: [{ table: 'events', derive: { owner: '%GETCOL(name, owners, id, account)' } }],
  alterTarget:
    "ALTER TABLE events ADD owner text; CREATE TABLE owners (id int PRIMARY KEY, name text); INSERT INTO owners SELECT g, 'o' || g FROM generate_series(1, 100000) g",
  compared: { events: ["SELECT *, 'o' || account AS owner FROM events", 'TABLE events'] },
});

const bidirectional = (name: string, nodes: string[]) =>
  qrelay(name, {
    ...PACK,
    group: (group, flow) => ({ bidirectional: { [group]: { nodes, winner: nodes[0], ...flow } } }),
  });
const bothWays = [bidirectional('from the winner', ['from', 'to']), bidirectional('to the winner', ['to', 'from'])];

const peers = qrelay('peers', {
  ...PACK,
  group: (group, flow) => ({ peers: { [group]: { nodes: { from: 1, to: 2 }, ...flow } } }),
});

/** Peers need a key in every table. */
const withKeys = (workload: Workload) => ({
  ...workload,
  schema: `${workload.schema}; ALTER TABLE history ADD id bigserial PRIMARY KEY`,
});

export const features = {
  reshaping: (rig: Rig) =>
    compareApart(rig, 'TPC-B, reshaped', tpcb(rig.scale), [
      plain,
      filtered('accounts', 'bid <> 0', 'abalance', 'filler'),
    ]),
  'reshaping-bulk': (rig: Rig) =>
    compareApart(rig, 'Bulk inserts, reshaped', bulk(0.4 * rig.scale), [
      plain,
      filtered('events', 'account > 100', 'amount', 'note'),
      audited,
      summed,
      lookedUp,
    ]),
  'two-way': (rig: Rig) => compareApart(rig, 'TPC-B, two-way', withKeys(tpcb(rig.scale)), [plain, ...bothWays, peers]),
  'two-way-uniform': (rig: Rig) =>
    compareApart(rig, 'Uniform updates and deletes, two-way', uniform(rig.scale), [plain, bothWays[0], peers]),
};
