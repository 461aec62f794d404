import { expect, inject, onTestFinished, test } from 'vitest';
import { FaultyProxy } from '../chaos/proxy.ts';
import { PostgresServer } from '../servers/postgres.ts';
import { administer, TestDatabase } from '../support/database.ts';
import { Flow } from '../support/flow.ts';
import { TEST_SETTINGS } from '../support/global-setup.ts';
import { until } from '../support/qrelay.ts';

// Each of these loses something that qrelay needs. It must say so, and the command that it prints must mend it.

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, filler text); INSERT INTO t VALUES (0)';
const insert = (flow: Flow, id: number) => flow.source.query(`INSERT INTO t VALUES (${id})`);

/** Resolves once the source keeps none of its log so far for capture. */
async function released({ source }: Flow): Promise<void> {
  const written = await source.value('SELECT pg_current_wal_lsn()');
  const slot = 'FROM pg_replication_slots WHERE database = current_database() AND NOT temporary';
  await until(() => source.value(`SELECT 1 ${slot} AND confirmed_flush_lsn >= $1`, [written]));
}

async function mendAsTold(flow: Flow, cause: RegExp): Promise<void> {
  const { code, stderr } = await flow.cli('wait', '--timeout', '90');
  expect([code, stderr]).toEqual([1, expect.stringMatching(cause)]);
  await flow.ok(...stderr.match(/qrelay (refresh \S+)/)[1].split(' '), '--yes');
  await insert(flow, 99);
  await flow.expectSame();
}

test('a deleted queue, and then a target restored from a backup, each stop until the refresh that they name', async () => {
  const flow = await Flow.create('broker', TABLE);
  await flow.start();
  await flow.stopServices();
  await flow.target.close();
  const backup = await flow.addDatabase('BACKUP_URL', `TEMPLATE ${flow.target.name}`);
  Object.assign(flow, { target: new TestDatabase(flow.target.server, flow.target.name) });

  flow.spawn('capture');
  await insert(flow, 1);
  await released(flow);
  await flow.withChannel((channel) => channel.deleteQueue(flow.queue));
  const apply = flow.spawn('apply');
  await mendAsTold(flow, /queue was purged or deleted/);

  await apply.kill();
  await flow.target.close();
  Object.assign(flow, { target: backup });
  flow.env.TARGET_URL = backup.url;
  await flow.source.query('DELETE FROM t WHERE id = 99');
  flow.spawn('apply');
  await mendAsTold(flow, /restored from a backup/);
});

test('a failover that keeps the slot carries on, and one that loses commits stops', async ({ skip }) => {
  if ('container' in inject('servers').source.tools) skip("it needs PostgreSQL's programs on this machine");
  const primary = await PostgresServer.start(TEST_SETTINGS);
  const servers = [primary];
  onTestFinished(async () => void (await Promise.all(servers.map((server) => server.stop()))));
  const flow = await Flow.create('embedded', TABLE, { ...inject('servers'), source: primary.address });
  flow.subscribe([{ table: 't' }], {}, { heartbeatSeconds: 1 });
  const promote = async (copy: PostgresServer) => {
    servers.push(copy);
    await copy.restart();
    await administer(copy.address, 'SELECT pg_promote()');
    Object.assign(flow, { source: new TestDatabase(copy.address, flow.source.name) });
    flow.env.SOURCE_URL = flow.source.url;
    flow.spawn('run');
  };
  await flow.start();
  await flow.stopServices();
  await insert(flow, 1);
  await primary.kill();
  const [current, stale] = [await primary.standby(), await primary.standby()];
  await promote(current);
  await flow.source.query("INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(100, 5000) g");
  await flow.expectSame();

  await flow.stopServices();
  await current.kill();
  await promote(stale);
  await until(() => flow.target.value("SELECT 1 FROM asn.ibmqrep_recvqueues WHERE stop_cause = 'rewound'"));
  await flow.stopServices();
  // `wait` finds it out by itself too.
  await flow.ok('start', flow.map);
  expect(await flow.cli('wait')).toMatchObject({ code: 1 });
  flow.spawn('run');
  await mendAsTold(flow, /failed over and lost commits/);
});

test('with maxRetainedLog, a queue that is stuck is detached, the log is released, and the others go on', async () => {
  const flow = await Flow.create('embedded', TABLE);
  const second = await flow.addDatabase('SECOND_URL');
  const map = (target: string) => ({ source: 'from', target, subscriptions: [{ table: 't' }] });
  flow.configure({
    databases: { from: '${SOURCE_URL}', to: '${TARGET_URL}', second: '${SECOND_URL}' },
    queueMaps: { [flow.map]: map('to'), other: map('second') },
    maxRetainedLog: '2MB',
    monitorSeconds: 1,
  });
  const [run] = await flow.start();
  await flow.ok('stop', flow.map);
  await flow.source.query("INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(100, 5000) g");
  await run.logged(/was detached/);
  await released(flow);
  expect(await second.digest('t')).toBe(await flow.source.digest('t'));
  expect(await flow.cli('refresh', `${flow.map}/t`, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('as a whole'),
  });
  await mendAsTold(flow, /more than maxRetainedLog/);
  expect(run.stderr.match(/was detached/g)).toHaveLength(1);
});

test('while the target is down the backlog waits in the broker, and a statement that is only slow is left alone', async () => {
  const flow = await Flow.create('broker', TABLE);
  const proxy = await FaultyProxy.start(flow.target.server.port);
  onTestFinished(() => proxy.close());
  await flow.start();
  await flow.stopServices();
  flow.spawn('capture');
  for (const id of [1, 2]) await insert(flow, id);
  await released(flow);

  await flow.target.query(`CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(11); RETURN NEW; END';
    CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION nap(); ALTER TABLE t ENABLE ALWAYS TRIGGER nap`);
  const apply = flow.spawn('apply', { TARGET_URL: proxy.route(flow.target.url) });
  await flow.expectSame();
  expect(apply.stderr).not.toContain('silent');
  proxy.harm('stall');
  await insert(flow, 3);
  await flow.expectSame();
  // The first error to be reported may be that of the next statement on the connection that apply has given up.
  expect(apply.stderr).toMatch(/gone silent|not queryable/);
});
