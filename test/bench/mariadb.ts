import { MariaDbServer } from '../servers/mariadb.ts';
import { MariaDatabase } from '../support/maria-database.ts';
import { type Contender, qrelay } from './contenders.ts';
import { lineUp, moment, type Results, record } from './race.ts';
import { printResults } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';
import type { Workload } from './workloads.ts';

/** Durability stays at its defaults. These only keep flushing and eviction from falling on one contender by chance. */
const SETTINGS = { innodb_buffer_pool_size: '3G', innodb_log_file_size: '2G' };

const pick = (max: number) => `1 + floor(rand() * ${max})`;

const tpcb = (scale: number): Workload => ({
  schema: `
    CREATE TABLE branches (bid int PRIMARY KEY, bbalance int, filler char(88)) SELECT seq bid, 0 bbalance FROM seq_1_to_10;
    CREATE TABLE tellers (tid int PRIMARY KEY, bid int, tbalance int, filler char(84))
      SELECT seq tid, 1 + seq % 10 bid, 0 tbalance FROM seq_1_to_100;
    CREATE TABLE accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84))
      SELECT seq aid, 1 + seq % 10 bid, 0 abalance, '' filler FROM seq_1_to_1000000;
    CREATE TABLE history (tid int, bid int, aid int, delta int, mtime datetime(6), filler char(22))`,
  transactions: Math.round(100_000 * scale),
  rowsPerTransaction: 4,
  transaction: `
    SET a = ${pick(1_000_000)}, b = ${pick(10)}, c = ${pick(100)}, d = ${pick(10_000)} - 5000;
    UPDATE accounts SET abalance = abalance + d WHERE aid = a;
    UPDATE tellers SET tbalance = tbalance + d WHERE tid = c;
    UPDATE branches SET bbalance = bbalance + d WHERE bid = b;
    INSERT INTO history VALUES (c, b, a, d, now(6), NULL)`,
});

const bulk = (scale: number): Workload => ({
  schema:
    'CREATE TABLE events (id bigint PRIMARY KEY, account int, amount decimal(12, 2), at datetime(6), note varchar(40))',
  transactions: Math.round(1000 * scale),
  rowsPerTransaction: 1000,
  transaction: `INSERT INTO events SELECT i * 1000 + seq, ${pick(100_000)}, rand() * 1000, now(6), md5(rand()) FROM seq_1_to_1000`,
});

/** Keys under the default collation, which calls "a" and "A" equal. */
const textKeys = (scale: number): Workload => ({
  schema: `CREATE TABLE sessions (token char(32) PRIMARY KEY, hits int, seen datetime(6))
             SELECT md5(seq) token, 0 hits, NULL seen FROM seq_1_to_300000 ORDER BY 1`,
  transactions: Math.round(50_000 * scale),
  rowsPerTransaction: 3,
  transaction: `
    SET a = ${pick(300_000)}, b = ${pick(300_000)};
    UPDATE sessions SET hits = hits + 1, seen = now(6) WHERE token = md5(a);
    UPDATE sessions SET hits = hits + 1, seen = now(6) WHERE token = md5(b);
    INSERT INTO sessions VALUES (md5(-i), 0, now(6))`,
});

function replica(name: string, threads: number, flush: number) {
  return {
    name,
    async subscribe(_rig: Rig, source: MariaDatabase, target: MariaDatabase) {
      const position = await source.value('SELECT @@gtid_binlog_pos');
      return {
        async start() {
          await target.query(`
            SET GLOBAL gtid_slave_pos = '${position}', GLOBAL slave_parallel_threads = ${threads},
              GLOBAL innodb_flush_log_at_trx_commit = ${flush}, GLOBAL replicate_rewrite_db = '${source.name}->${target.name}',
              GLOBAL replicate_wild_do_table = '${target.name}.%';
            CHANGE MASTER TO master_host = '127.0.0.1', master_port = ${source.port}, master_user = 'root', master_use_gtid = slave_pos;
            START SLAVE`);
          return {};
        },
        finish: () => target.query('STOP SLAVE; RESET SLAVE ALL; SET GLOBAL innodb_flush_log_at_trx_commit = 1'),
      };
    },
  };
}

const rules = { table: '*.*' };
const CONTENDERS = [
  replica('MariaDB', 0, 1),
  replica('MariaDB, 4 threads, no sync', 4, 2),
  replica('MariaDB, no sync', 0, 2),
  qrelay('qrelay, pack 500', { rules, map: { pack: 500 } }),
  qrelay('qrelay, embedded', { rules, embedded: true }),
  qrelay('qrelay, defaults', { rules }),
] as Contender[];

async function race(rig: Rig, from: MariaDbServer, to: MariaDbServer, { schema, transactions, transaction }: Workload) {
  const seeded = async ({ port }: MariaDbServer) => {
    const database = await MariaDatabase.create(port);
    await database.query(`${schema}; CREATE TABLE finish_line (id int PRIMARY KEY)`);
    return database;
  };
  const source = await seeded(from);
  const entries = [];
  for (const contender of lineUp(rig, CONTENDERS)) {
    const target = await seeded(to);
    entries.push({
      name: contender.name,
      target,
      entry: await contender.subscribe(rig, source as never, target as never),
    });
  }
  await source.query(`SET GLOBAL innodb_flush_log_at_trx_commit = 2; SET rand_seed1 = ${rig.seed}, rand_seed2 = 1;
    BEGIN NOT ATOMIC DECLARE a, b, c, d int;
      FOR i IN 1..${transactions} DO START TRANSACTION; ${transaction}; COMMIT; END FOR;
    END; INSERT INTO finish_line VALUES (1)`);

  const readers = () => source.column("SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump'");
  const results: Results = new Map();
  for (const { name, target, entry } of entries) {
    for (const table of await target.tables()) await target.digest(table);
    const earlier = await readers();
    const services = await entry.start();
    const startedAt = await moment(async () => (await readers()).some((id) => !earlier.includes(id)), 3);
    const usage = measureUsage(
      { source: from.runner.pid, target: to.runner.pid, broker: rig.broker.runner.pid },
      services,
    );
    const endedAt = await moment(() => target.value('SELECT id FROM finish_line'));
    record(results, name, { seconds: (endedAt - startedAt) / 1000, ...usage() });
    await entry.finish();
    for (const table of await source.tables()) {
      if ((await target.digest(table)) !== (await source.digest(table))) throw new Error(`${name}: ${table} differs.`);
    }
    await target.drop();
  }
  await source.drop();
  return results;
}

function benchmark(title: string, make: (scale: number) => Workload) {
  return async (rig: Rig) => {
    const workload = make(rig.scale);
    // A replica does not log what it applies, so the target keeps no binary log for anyone.
    const [from, to] = await Promise.all([
      MariaDbServer.start(SETTINGS),
      MariaDbServer.start({ ...SETTINGS, skip_log_bin: 1 }),
    ]);
    const results = await race(rig, from, to, workload).finally(() => Promise.all([from.stop(), to.stop()]));
    const { transactions, rowsPerTransaction } = workload;
    printResults(
      `MariaDB, ${title}: ${transactions.toLocaleString('en')} transactions of ${rowsPerTransaction} rows`,
      transactions * rowsPerTransaction,
      results,
    );
  };
}

export const mariadb = {
  mariadb: benchmark('TPC-B', tpcb),
  'mariadb-bulk': benchmark('bulk inserts', bulk),
  'mariadb-text': benchmark('text keys', textKeys),
};
