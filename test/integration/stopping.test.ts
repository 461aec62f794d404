import { expect, test } from 'vitest';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

test('a queue drains, pauses, ends at a time or a position, and starts from a position', async () => {
  const flow = await Flow.create('broker', 'CREATE TABLE t (id int PRIMARY KEY)');
  const { source, target, map } = flow;
  flow.subscribe([{ table: 't' }], { pack: 100 });
  const [capture] = await flow.start();
  const insert = (...ids: number[]) => source.each(...ids.map((id) => `INSERT INTO t VALUES (${id})`));
  const applied = async () => (await target.column('SELECT id FROM t ORDER BY id')).join();
  const position = () => source.value("SELECT to_hex((pg_current_wal_insert_lsn() - '0/1')::bigint)");
  const stopped = () => until(() => target.value("SELECT state_info FROM asn.ibmqrep_recvqueues WHERE state = 'I'"));

  await flow.ok('queue', 'pause', map);
  // Capture packs a backlog into one message, so each end below lies inside it.
  await capture.kill();
  await insert(1);
  const beforeTwo = await source.value('SELECT clock_timestamp()');
  await insert(2);
  const afterTwo = await position();
  await insert(3, 4);
  const time = await source.value('SELECT clock_timestamp()');
  await insert(5, 6);
  const afterSix = await position();
  await insert(7);
  flow.spawn('capture');

  await flow.ok('stop', map, '--at-position', afterTwo);
  expect((await flow.json('status')).queueMaps[0].endsAt).toBe(afterTwo.padStart(32, '0'));
  await flow.ok('queue', 'resume', map);
  expect([await stopped(), await applied()]).toEqual([expect.stringContaining(afterTwo), '1,2']);
  expect((await flow.cli('queue', 'resume', map)).stderr).toContain('not paused but stopped');

  expect((await flow.cli('stop', map, '--at', beforeTwo)).stderr).toContain('already');
  expect((await flow.cli('stop', map, '--at', '2999-01-01 10:00')).code).toBe(2);
  await flow.ok('stop', map, '--at', time);
  await flow.ok('start', map);
  await stopped();
  expect(await applied()).toBe('1,2,3,4');

  expect((await flow.cli('start', map, '--from', afterTwo, '--yes')).stderr).toContain('applied twice');
  await flow.ok('start', map, '--from', afterSix, '--yes');
  await insert(8);
  expect(await flow.ok('stop', map, '--drain')).toContain('is drained');
  await insert(9);
  expect(await applied()).toBe('1,2,3,4,7,8');
  expect(await flow.exceptions('reason, status')).toEqual([{ reason: 'SKIPPED', status: 'open' }]);

  await flow.ok('stop', map, '--at-position', await position());
  await flow.ok('stop', map, '--cancel');
  await insert(10);
  await flow.ok('start', map);
  expect(await flow.ok('queue', 'pause', map)).toContain('is paused');
  await flow.ok('stop', map);
  expect((await flow.cli('queue', 'resume', map)).stderr).toContain('not paused but stopped');
  await flow.ok('start', map);
  await flow.ok('diff', '--repair');
  await flow.expectSame();
});
