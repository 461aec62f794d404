import { setTimeout } from 'node:timers/promises';
import { expect, inject, onTestFinished, test } from 'vitest';
import { PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';
import { firstOf } from '../support/extent.ts';
import { Flow, MODES } from '../support/flow.ts';
import { TEST_SETTINGS } from '../support/global-setup.ts';
import { startPgbench, watchSums } from '../support/pgbench.ts';
import { until } from '../support/qrelay.ts';
import { seededIntegers } from '../support/random.ts';

async function bank(mode, map = {}, servers = inject('servers')) {
  const flow = await Flow.create(mode, '', servers);
  await flow.source.tool('pgbench', ['-i', '-q', '-s', '1']);
  flow.subscribe([{ table: 'pgbench_*' }], map);
  return flow;
}

/** A transaction of many messages that keeps the sums equal. */
const LARGE_TRANSFER = `UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid <= 3000; UPDATE pgbench_tellers SET tbalance = tbalance + 3000 WHERE tid = 1;
  UPDATE pgbench_branches SET bbalance = bbalance + 3000; INSERT INTO pgbench_history (delta) VALUES (3000)`;

test.for(
  firstOf(2, [
    { mode: 'broker', pack: 1, services: ['capture', 'apply'] },
    { mode: 'embedded', pack: 1, services: ['run'] },
    { mode: 'broker', pack: 50, services: ['capture', 'apply'] },
  ]),
)(
  'kill -9 loses and repeats nothing, and readers see only whole transactions: $mode, pack $pack',
  async ({ mode, pack, services }) => {
    const flow = await bank(mode, { pack, maxMessageKb: 16 });
    const running = await flow.start();
    const random = seededIntegers(pack);
    const traffic = startPgbench(flow.source, 300);
    const watcher = watchSums(flow.target);
    const progress = () => flow.target.value('SELECT src_commit_lsn FROM asn.qrelay_checkpoints');
    for (let kill = 0; kill < 9; kill++) {
      // Every third kill comes only once rows flow again; the others may strike during start-up.
      const before = await progress();
      if (kill % 3 === 0) await until(async () => (await progress()) !== before);
      if (kill % 2 === 0) await flow.source.query(LARGE_TRANSFER).catch((error) => expect(error.code).toBe('40P01'));
      await setTimeout(random(kill % 2 === 0 ? 150 : 1500));
      const victim = random(services.length);
      await running[victim].kill();
      running[victim] = flow.spawn(services[victim]);
    }
    await traffic.stop();
    await flow.expectSame();
    const { states, disagreements } = await watcher.stop();
    expect(disagreements).toEqual([]);
    expect(states.size).toBeGreaterThan(3);
    expect(await flow.exceptions()).toEqual([]);
  },
);

test.for(firstOf(1, MODES))(
  'a load that is killed starts over, and meets the changes made meanwhile: %s',
  async (mode) => {
    const flow = await bank(mode);
    await flow.ok('setup');
    const traffic = startPgbench(flow.source, 300);
    // Lets the rows in, and holds the load up where it builds the key.
    const blocker = await flow.target.session();
    await blocker.query('BEGIN; LOCK pgbench_accounts IN ROW EXCLUSIVE MODE');
    const services = mode === 'broker' ? ['capture', 'apply'] : ['run'];
    for (const service of services) flow.spawn(service);
    await until(() =>
      flow.target.value("SELECT 1 FROM pg_locks WHERE relation = 'pgbench_accounts'::regclass AND NOT granted"),
    );
    await until(() => flow.target.value("SELECT 1 FROM asn.qrelay_spill WHERE subname = 'public.pgbench_accounts'"));
    await flow.stopServices();
    blocker.release(true);

    await flow.start();
    await traffic.stop();
    await flow.expectSame();
    expect(await flow.exceptions()).toEqual([]);
    expect(await flow.target.value('SELECT count(*) FROM asn.qrelay_spill')).toBe('0');
  },
);

test('crashes of the source, the target and the broker heal with no restart of qrelay', async () => {
  const [source, target, broker] = await Promise.all([
    PostgresServer.start(TEST_SETTINGS),
    PostgresServer.start(TEST_SETTINGS),
    RabbitServer.start(),
  ]);
  onTestFinished(async () => void (await Promise.all([source.stop(), target.stop(), broker.stop()])));
  const flow = await bank('broker', {}, { source: source.address, target: target.address, broker: broker.url });
  const services = await flow.start();
  const watcher = watchSums(flow.target);
  for (const server of [broker, target, source]) {
    const traffic = startPgbench(flow.source, 300);
    await setTimeout(1000);
    await server.kill();
    await server.restart();
    await traffic.stop();
  }
  await flow.expectSame();
  expect((await watcher.stop()).disagreements).toEqual([]);
  expect(await flow.exceptions()).toEqual([]);
  expect(services.map(({ child }) => child.exitCode)).toEqual([null, null]);
});

test('standbys take over from services that freeze, and those do no harm when they wake', async () => {
  const flow = await bank('broker');
  const active = await flow.start();
  const standbys = [flow.spawn('capture'), flow.spawn('apply')];
  for (const standby of standbys) await standby.logged(/Standing by/);
  const traffic = startPgbench(flow.source, 200);
  const watcher = watchSums(flow.target);
  await setTimeout(1000);
  for (const { child } of active) child.kill('SIGSTOP');
  await flow.wait();
  for (const { child } of active) child.kill('SIGCONT');
  for (const service of active) await service.logged(/Standing by/);
  await traffic.stop();
  await flow.expectSame();
  expect((await watcher.stop()).disagreements).toEqual([]);
});

test.for(MODES)(
  'a large transaction and a large value commit once, and nothing rolled back is sent: %s',
  async (mode) => {
    const flow = await Flow.create(mode, 'CREATE TABLE t (id int PRIMARY KEY, body text)');
    flow.subscribe([{ table: 't' }], { maxMessageKb: 64 });
    await flow.start();
    await flow.source.query("BEGIN; INSERT INTO t VALUES (-1, 'rolled back'); ROLLBACK");
    await flow.source.query(`BEGIN; INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 30000) g;
    SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; UPDATE t SET body = repeat('é', 1000000) WHERE id = 7; DELETE FROM t WHERE id % 10 = 0; COMMIT`);
    await flow.expectSame();
    expect(await flow.target.query('SELECT count(*), count(DISTINCT xmin::text) AS commits FROM t')).toEqual([
      { count: '27000', commits: '1' },
    ]);
    expect(await flow.target.value('SELECT count(*) FROM asn.qrelay_segments')).toBe('0');
  },
);

test('transactions arrive in commit order, not in the order that they began', async () => {
  const flow = await Flow.create('broker', 'CREATE TABLE t (id int PRIMARY KEY)');
  await flow.start();
  const slow = await flow.source.session();
  await slow.query('BEGIN; INSERT INTO t VALUES (1)');
  await flow.source.query('INSERT INTO t VALUES (2)');
  await flow.wait();
  expect(await flow.target.rows('t')).toEqual(['(2)']);
  await flow.stopServices();
  await slow.query('COMMIT');
  slow.release();
  await flow.start();
  expect(await flow.target.rows('t')).toEqual(['(1)', '(2)']);
});

test('independent groups are written side by side, yet none commits before an older one', async () => {
  const flow = await Flow.create('broker', 'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 0)');
  await flow.start();
  const blocker = await flow.target.session();
  await blocker.query('BEGIN; SELECT FROM t FOR UPDATE');
  await flow.source.query('UPDATE t SET n = 1');
  await until(() =>
    flow.target.value("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"),
  );
  await flow.source.query('INSERT INTO t SELECT g, 0 FROM generate_series(1, 1000) g');
  // The table grows with rows that are written and not committed.
  await until(async () => Number(await flow.target.value("SELECT pg_relation_size('t')")) > 8192);
  expect((await flow.json('queue', 'peek', flow.map)).map(({ rows }) => rows)).toEqual([1, 1000]);
  expect(await flow.target.rows('t')).toEqual(['(0,0)']);
  blocker.release(true);
  await flow.expectSame();
});

test('a unique value that one group frees and the next takes causes no exception', async () => {
  const flow = await Flow.create(
    'broker',
    'CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE); INSERT INTO t SELECT g, g FROM generate_series(1, 300) g',
  );
  await flow.start();
  await flow.ok('stop', flow.map);
  for (let round = 1; round <= 12; round++) {
    await flow.source.each(
      'DELETE FROM t',
      `INSERT INTO t SELECT g + ${round * 1000}, g FROM generate_series(1, 300) g`,
    );
  }
  await flow.ok('start', flow.map);
  await flow.expectSame();
  expect(await flow.exceptions()).toEqual([]);
});
