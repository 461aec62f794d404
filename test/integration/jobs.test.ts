import { expect, onTestFinished, test } from 'vitest';
import { RedisServer } from '../servers/redis.ts';
import type { TestDatabase } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

/** Nearly empty pages make five chunks out of few rows. */
const SOURCE = `CREATE TABLE wide (id int PRIMARY KEY, n int, pad text) WITH (fillfactor = 10);
  INSERT INTO wide SELECT id, 0, repeat('x', 500) FROM generate_series(1, 18000) id`;

/** Writing a row waits for as long as the test holds the advisory lock with its id. */
const GATED_TARGET = `CREATE FUNCTION gate(id int) RETURNS bool LANGUAGE sql
    AS 'SELECT pg_advisory_lock_shared(id); SELECT pg_advisory_unlock_shared(id)';
  CREATE TABLE wide (id int PRIMARY KEY, n int, pad text, CHECK (id NOT IN (1, 4000, 8000) OR public.gate(id)))`;

async function gates(target: TestDatabase) {
  const session = await target.session();
  onTestFinished(() => session.release(true));
  return {
    close: (id: number) => session.query('SELECT pg_advisory_lock($1)', [id]),
    open: (id: number) => session.query('SELECT pg_advisory_unlock($1)', [id]),
    awaited: (id: number) =>
      until(() =>
        target.value(`SELECT 1 FROM pg_locks WHERE objid = ${id} AND NOT granted AND locktype = 'advisory'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`),
      ),
  };
}

test('a load is shared by job processes, and survives a kill, a flushed Redis and a cancel', async () => {
  const redis = await RedisServer.start();
  onTestFinished(() => redis.stop());
  const flow = await Flow.create('broker', SOURCE);
  const { source, target } = flow;
  await target.query(GATED_TARGET);
  flow.subscribe([{ table: 'wide' }], { agents: 3 }, { redis: redis.url, jobs: { concurrency: 1, chunkRows: 2000 } });
  await flow.ok('setup');

  await redis.call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
  const refused = await flow.cli('jobs');
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('Set maxmemory-policy to noeviction')]);
  await redis.call('CONFIG', 'SET', 'maxmemory-policy', 'noeviction');

  const gate = await gates(target);
  for (const id of [1, 4000, 8000]) await gate.close(id);
  flow.spawn('capture');
  flow.spawn('apply', { SOURCE_URL: undefined });
  const first = flow.spawn('jobs');
  // The first process leads and has one helper, and each is stuck in a chunk. The third chunk must go to the second.
  await gate.awaited(1);
  await gate.awaited(4000);
  const second = flow.spawn('jobs');
  await gate.awaited(8000);
  await source.query('UPDATE wide SET n = 1 WHERE id % 10 = 5; DELETE FROM wide WHERE id % 100 = 7');
  const loadId = () => target.value('SELECT load_id FROM asn.ibmqrep_targets');
  const attempt = await loadId();

  await first.kill();
  await redis.call('FLUSHALL');
  for (const id of [1, 4000, 8000]) await gate.open(id);
  await flow.expectSame();
  // The survivor still had the snapshot, so nothing was started over.
  expect(await loadId()).toBe(attempt);
  expect(await flow.json('job', 'list')).toMatchObject([
    { kind: 'load', state: 'done', attempts: 2, progress: { chunks: 5, doneChunks: 5, rows: 18_000 } },
  ]);

  await redis.kill();
  await second.logged(/Cannot connect to Redis/);
  await redis.restart();

  // With no survivor, the table starts over.
  await gate.close(1);
  await flow.ok('refresh', 'wide', '--yes');
  await gate.awaited(1);
  await until(async () => Number(await target.value('SELECT loaded_rows FROM asn.ibmqrep_targets')) > 0);
  await source.query('UPDATE wide SET n = 2 WHERE id % 10 = 6');
  const interrupted = await loadId();
  await second.kill();
  const third = flow.spawn('jobs');
  await until(async () => (await loadId()) !== interrupted);

  const [{ id }] = await flow.json('job', 'list', '--open');
  expect(await flow.ok('job', 'cancel', id)).toContain('Stopped: public.wide');
  await gate.open(1);
  expect(await flow.ok('job', 'retry', id)).toContain('Loaded: 17820 rows');
  await flow.expectSame();

  // A repair that is killed while it holds apply lets go of it, and is taken up again.
  await target.query('DELETE FROM wide WHERE id IN (1, 17000)');
  await gate.close(1);
  const [repair] = await flow.json('diff', '--repair', '--detach');
  await gate.awaited(1);
  await source.query('UPDATE wide SET n = 3 WHERE id = 2');
  await third.kill();
  await until(async () => (await target.value('SELECT n FROM wide WHERE id = 2')) === '3');
  await gate.open(1);
  expect(await flow.ok('job', 'wait', repair.id)).toContain('2 rows differed among 17,820 rows compared; repaired: 2');
  await flow.expectSame();
});
