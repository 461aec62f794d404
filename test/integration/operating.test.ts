import { expect, inject, onTestFinished, test } from 'vitest';
import { Control } from '../../libs/control/control.ts';
import { pruneHistory } from '../../libs/control/history.ts';
import { controlVersion, MIGRATIONS, planMigration } from '../../libs/control/migrate.ts';
import { removeReceiveQueue, removeSubscriptions } from '../../libs/control/target-removal.ts';
import { readSubscriptions } from '../../libs/control/targets.ts';
import { connect } from '../../libs/engines/registry.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

const TWO =
  'CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1, 0)';

async function controlOf(url: string) {
  const db = await connect(url);
  onTestFinished(() => db.close());
  return new Control(db, 'asn');
}

test('replicate needs no file, resumes, and can feed two targets from one source', async () => {
  const flow = await Flow.create('embedded', TWO);
  const second = await flow.addDatabase('SECOND_URL');
  const pair = (target) => ['--source', flow.source.url, '--target', target.url];
  const first = flow.spawn(['replicate', flow.source.url, flow.target.url]);
  flow.spawn(['replicate', flow.source.url, second.url, '--tables', 'public.a']);
  await flow.ok('wait', ...pair(flow.target));
  expect(await first.kill('SIGTERM')).toBe(0);
  await flow.source.query('UPDATE a SET n = 1');
  flow.spawn(['replicate', flow.source.url, flow.target.url]);
  for (const target of [flow.target, second]) {
    await flow.ok('wait', ...pair(target));
    expect(await target.rows('a')).toEqual(['(1,1)']);
  }
  expect(await second.tables()).toEqual(['public.a']);
  await flow.stopServices();
  for (const target of [flow.target, second])
    await until(async () => (await flow.cli('teardown', '--yes', ...pair(target))).code === 0);
  expect(
    await flow.source.column("SELECT 1 FROM pg_publication UNION SELECT 1 FROM pg_namespace WHERE nspname = 'asn'"),
  ).toEqual([]);
  expect(first.stderr).not.toContain('s3cret');
});

test('a stopped subscription keeps its changes while the others flow, and setup leaves it stopped', async () => {
  const flow = await Flow.create('broker', TWO);
  await flow.start();
  await flow.ok('stop', 'a');
  await flow.source.each('UPDATE a SET n = 1', 'INSERT INTO a VALUES (2, 2); INSERT INTO b VALUES (1)');
  await until(async () => (await flow.target.rows('b')).length === 1);
  await flow.ok('setup');
  expect(await flow.target.rows('a')).toEqual(['(1,0)']);
  expect((await flow.json('status')).queueMaps[0].subscriptions.map(({ state }) => state)).toEqual([
    'stopped',
    'active',
  ]);
  await flow.ok('start', 'a');
  await flow.expectSame();
  expect(await flow.cli('stop', 'nothing')).toMatchObject({ code: 2 });
});

test.for(['none', 'external'])(
  'a refresh that is stopped and started still loads a table with load: %s',
  async (load) => {
    const flow = await Flow.create('embedded', TWO);
    flow.subscribe([{ table: 'a', load }]);
    await flow.ok('setup');
    await flow.ok('refresh', 'a', '--yes');
    await flow.ok('stop', 'a');
    await flow.ok('start', 'a');
    await flow.start();
    await flow.expectSame('a');
  },
);

test('signals stop and start a subscription, end an external load, and stop capture', async () => {
  const flow = await Flow.create('broker', TWO);
  flow.subscribe([{ table: 'a', load: 'external' }]);
  await flow.ok('setup');
  const capture = flow.spawn('capture');
  flow.spawn('apply');
  const signal = (subtype: string, input = 'public.a') =>
    flow.source.query(
      "INSERT INTO asn.ibmqrep_signal (signal_type, signal_subtype, signal_input_in) VALUES ('CMD', $1, $2)",
      [subtype, input],
    );
  const reaches = (state: string) =>
    until(async () => (await flow.target.value('SELECT state FROM asn.ibmqrep_targets')) === state);
  // The external load saw the insert, and not the update.
  await flow.source.each('INSERT INTO a VALUES (2, 0)', 'UPDATE a SET n = 5');
  await flow.target.query('INSERT INTO a VALUES (1, 0), (2, 0)');
  await signal('LOADDONE');
  await flow.expectSame('a');
  await signal('capstop');
  await reaches('I');
  await flow.source.query('DELETE FROM a WHERE id = 1');
  await signal('CAPSTART');
  await reaches('A');
  await flow.expectSame('a');
  await signal('CAPSTART', 'public.unknown');
  await signal('STOP');
  expect(await capture.exited).toBe(0);
  expect(await flow.source.column('SELECT signal_state FROM asn.ibmqrep_signal ORDER BY signal_id')).toEqual([
    'C',
    'C',
    'C',
    'F',
    'C',
  ]);
  expect(await flow.exceptions()).toEqual([]);
});

test('services report through probes, metrics, JSON logs, and monitor and trace rows', async () => {
  const flow = await Flow.create('broker', TWO);
  flow.subscribe([{ table: '*' }], {}, { monitorSeconds: 1, heartbeatSeconds: 1 });
  const [capture, apply] = await flow.start();
  await flow.source.query('INSERT INTO b VALUES (1), (2), (3)');
  await flow.wait();
  for (const service of [capture, apply]) {
    expect((await service.get('/healthz')).status).toBe(200);
    await until(async () => (await service.get('/readyz')).ok);
    for (const line of service.stderr.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('msg');
  }
  const metrics = async (service) => (await service.get('/metrics')).text();
  expect(await metrics(apply)).toContain(
    `qrelay_apply_rows_total{map="${flow.map}",table="public.b",operation="INSERT"} 3`,
  );
  await until(async () => (await metrics(capture)).includes(`qrelay_capture_rows_total{map="${flow.map}"} 3`));
  await until(async () => (await flow.target.value('SELECT sum(rows_applied) FROM asn.ibmqrep_applymon')) === '3');
  await until(async () => (await flow.source.value('SELECT sum(rows_published) FROM asn.ibmqrep_capqmon')) === '3');
  expect(await flow.target.column('SELECT description FROM asn.ibmqrep_applytrace')).toContain('public.a is active.');
  const checkpoint = () => flow.target.value('SELECT src_commit_lsn FROM asn.qrelay_checkpoints');
  const idleAt = await checkpoint();
  await until(async () => (await checkpoint()) > idleAt);

  await apply.kill();
  await until(async () => (await flow.json('status')).problems.includes(`Apply is not running for ${flow.map}.`));
});

test('a service whose database is away is alive but not ready, and never prints the password', async () => {
  const flow = await Flow.create('broker', TWO);
  flow.env.TARGET_URL = flow.target.url.replace(flow.target.name, 'absent');
  const apply = flow.spawn('apply');
  await apply.logged(/Cannot connect/);
  expect([(await apply.get('/healthz')).status, (await apply.get('/readyz')).status]).toEqual([200, 503]);
  flow.env.BROKER_URL = inject('servers').broker.replace('s3cret', 's3cret-wrong');
  const results = [
    await flow.cli('setup'),
    await flow.cli('status'),
    await flow.cli('status', flow.source.url),
    await flow.cli(flow.source.url),
  ];
  expect(results.map(({ code }) => code)).toEqual([1, 1, 2, 2]);
  expect(apply.stderr + results.map(({ output }) => output).join()).not.toContain('s3cret');
});

test('pruning removes old history, and never an open exception', async () => {
  const flow = await Flow.create('embedded', TWO);
  await flow.ok('setup');
  await flow.target.query(`
    INSERT INTO asn.ibmqrep_exceptions (exception_time, recvq, src_commit_lsn, reason, is_applied, status)
    SELECT now() - age, 'q', '1', 'NOTFOUND', 'N', status FROM unnest('{open,blocking,forced,dismissed}'::text[]) status, unnest('{8 days,1 day}'::interval[]) age;
    INSERT INTO asn.ibmqrep_applymon (monitor_time, recvq) VALUES (now() - interval '8 days', 'old'), (now(), 'new')`);
  await pruneHistory(await controlOf(flow.target.url), 'target', 7);
  expect((await flow.exceptions()).map(({ status }) => status).sort()).toEqual([
    'blocking',
    'blocking',
    'dismissed',
    'forced',
    'open',
    'open',
  ]);
  expect(await flow.target.column('SELECT recvq FROM asn.ibmqrep_applymon')).toEqual(['new']);
});

test('a migration keeps what is stored, fails whole, and locks older builds out', async () => {
  const flow = await Flow.create('embedded', TWO);
  await flow.ok('setup');
  const control = await controlOf(flow.target.url);
  const addColumn = 'ALTER TABLE asn.ibmqrep_targets ADD note text';
  await expect(
    (await planMigration(control, 'target', [...MIGRATIONS, () => [addColumn, 'SELECT 1 / 0']])).run(),
  ).rejects.toThrow('division');
  expect(await controlVersion(control, 'target')).toBe(MIGRATIONS.length);

  const later = [...MIGRATIONS, () => [addColumn]];
  await (await planMigration(control, 'target', later)).run();
  expect(await planMigration(control, 'target', later)).toBeUndefined();
  expect(await flow.target.column('SELECT subname FROM asn.ibmqrep_targets WHERE note IS NULL ORDER BY 1')).toEqual([
    'public.a',
    'public.b',
  ]);
  expect(await flow.cli('run')).toMatchObject({ code: 1, stderr: expect.stringContaining('Upgrade qrelay') });
});

test('removals at the same moment are all remembered, and a removed map leaves no activity behind', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const flow = await Flow.create(
    'embedded',
    names.map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY)`).join(';'),
  );
  await flow.ok('setup');
  expect(await flow.ok('stop', `${flow.map.toUpperCase()}/public.a`)).toContain('public.a');

  const controls = await Promise.all(names.map(() => controlOf(flow.target.url)));
  const queue = await flow.target.value('SELECT recvq FROM asn.ibmqrep_recvqueues');
  const subscriptions = await readSubscriptions(controls[0], queue);
  await Promise.all(subscriptions.map((one, i) => removeSubscriptions(controls[i], queue, [one])));
  const retired = JSON.parse(await flow.target.value('SELECT retired FROM asn.ibmqrep_recvqueues'));
  expect(retired.sort()).toEqual(names.map((name) => `public.${name}`));

  await flow.target.query(`INSERT INTO asn.qrelay_tablemon VALUES (now(), '${queue}', 'public.a', 1, 0, 0, 0)`);
  await removeReceiveQueue(controls[0], queue);
  expect(await flow.target.column('SELECT subname FROM asn.qrelay_tablemon')).toEqual([]);
});
