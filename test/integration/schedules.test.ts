import { expect, onTestFinished, test } from 'vitest';
import { RedisServer } from '../servers/redis.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';
import { startWebhook } from '../support/receivers.ts';

const SCHEMA = 'CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 1)';
const NEVER_SOON = '0 0 29 2 *';

const runsOf = (flow: Flow, name: string) =>
  flow.target.query(
    `SELECT *, started_time < lag(ended_time) OVER (ORDER BY run_number) AS overlaps
       FROM asn.qrelay_applyruns WHERE schedule_name = $1 ORDER BY run_number`,
    [name],
  );

test('replicas run each occurrence once and never two at a time, and a run that is killed has failed', async () => {
  const flow = await Flow.create('embedded', SCHEMA);
  const { map } = flow;
  const schedules = {
    often: {
      cron: '* * * * * *',
      timeZone: 'Asia/Kolkata',
      steps: [{ start: map }, { stop: 'public.a' }, { start: `${map}/a` }],
    },
  };
  flow.subscribe([{ table: '*.*' }], {}, { schedules });
  await flow.ok('setup');
  const replicas = [flow.spawn('jobs'), flow.spawn('jobs')];
  await until(async () => (await runsOf(flow, 'often')).length >= 3);

  const session = await flow.target.session();
  await session.query('BEGIN; SELECT FROM asn.ibmqrep_recvqueues FOR UPDATE');
  await until(() =>
    flow.target.value(
      "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()",
    ),
  );
  const stuck = (await runsOf(flow, 'often')).length;
  expect(await flow.cli('schedule', 'run', 'often')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('running already'),
  });
  expect(await flow.json('schedule', 'list')).toMatchObject([
    { name: 'often', last: { state: 'running', number: stuck } },
  ]);
  await Promise.all(replicas.map((replica) => replica.kill()));
  await session.query('ROLLBACK').finally(() => session.release());
  flow.spawn('jobs');
  await until(async () => (await runsOf(flow, 'often'))[stuck]?.state === 'succeeded');

  const runs = (await runsOf(flow, 'often')).slice(0, stuck + 1);
  expect(runs.map(({ state }) => state)).toEqual(runs.map((_, i) => (i === stuck - 1 ? 'failed' : 'succeeded')));
  expect(new Set(runs.map(({ due_time }) => due_time)).size).toBe(runs.length);
  expect(runs.filter(({ overlaps }) => overlaps === 't')).toEqual([]);
});

test('a failed step ends its sequence and raises an alert, and so does a missed time', async () => {
  const [flow, hook] = await Promise.all([Flow.create('embedded', SCHEMA), startWebhook()]);
  const { map } = flow;
  const schedules = {
    verify: { cron: NEVER_SOON, steps: [{ diff: map }, { stop: map, drain: true }] },
    mend: {
      cron: NEVER_SOON,
      steps: [
        { diff: map, repair: true },
        { refresh: `${map}/a`, differential: 'fix', where: 'id > 0' },
      ],
    },
    reload: { cron: NEVER_SOON, steps: [{ refresh: map }, { diff: map }] },
  };
  const alerts = { webhook: hook.url, checkSeconds: 1, holdSeconds: 2, clearSeconds: 0, ignore: 'down' };
  flow.subscribe([{ table: '*.*' }], { agents: 1 }, { schedules, alerts });
  const [service] = await flow.start();
  await flow.target.query('UPDATE a SET n = 2');
  expect(await flow.cli('schedule', 'run', 'verify')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('At step 1 (diff'),
  });
  expect(await flow.target.value('SELECT state FROM asn.ibmqrep_recvqueues')).toBe('A');
  await until(() => hook.told().includes('firing schedule verify'));
  await flow.ok('schedule', 'run', 'mend');
  expect(await flow.target.rows('a')).toEqual(['(1,1)']);
  await flow.target.query('DELETE FROM a');
  await flow.ok('schedule', 'run', 'reload');
  expect(await flow.target.rows('a')).toEqual(['(1,1)']);
  await flow.ok('schedule', 'run', 'verify');
  expect(await flow.target.value('SELECT state_info FROM asn.ibmqrep_recvqueues')).toBe(
    'Stopped by the schedule verify.',
  );
  await service.logged(/Sent by webhook: \[qrelay\] RESOLVED/);

  await flow.stopServices();
  await flow.target.query(
    "UPDATE asn.qrelay_applyschedules SET handled_time = '2020-01-01' WHERE schedule_name = 'reload'",
  );
  flow.spawn('jobs');
  await until(() => hook.told().includes('firing schedule reload'));
  expect(hook.told()).toEqual(['firing schedule verify', 'resolved schedule verify', 'firing schedule reload']);
  expect(await flow.ok('schedule', 'list')).toMatch(/reload .* missed +\d{4}-02-29T00:00:00Z/);
});

test('with Redis, replicas run a due diff once, and a publication has its record at its source', async () => {
  const [flow, redis] = await Promise.all([Flow.create('embedded', SCHEMA), RedisServer.start()]);
  onTestFinished(() => redis.stop());
  const schedules = {
    verify: { cron: '*/2 * * * * *', steps: [{ diff: flow.map }] },
    rest: { cron: NEVER_SOON, steps: [{ stop: 'events' }] },
  };
  const publications = { events: { source: 'from', files: 'events', tables: [{ table: '*.*' }] } };
  flow.subscribe([{ table: '*.*' }], { agents: 1 }, { redis: redis.url, publications });
  await flow.start();
  flow.subscribe([{ table: '*.*' }], { agents: 1 }, { redis: redis.url, publications, schedules });
  flow.spawn('jobs');
  flow.spawn('jobs');
  await until(async () => (await runsOf(flow, 'verify'))[1]?.state === 'succeeded');
  const diffsUntilThen = `SELECT count(*) FROM asn.qrelay_jobs WHERE kind = 'diff'
    AND created_time < (SELECT ended_time FROM asn.qrelay_applyruns WHERE run_number = 2)`;
  expect(await flow.target.value(diffsUntilThen)).toBe('2');

  expect(await flow.ok('schedule', 'run', 'rest')).toContain('events is stopped');
  expect(await flow.source.column('SELECT state FROM asn.qrelay_capruns')).toEqual(['succeeded']);
});
