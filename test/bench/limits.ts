import { RabbitServer } from '../servers/rabbitmq.ts';
import { TestDatabase, uniqueName } from '../support/database.ts';
import { until } from '../support/qrelay.ts';
import { Installation } from './contenders.ts';
import { moment } from './race.ts';
import { printRows } from './report.ts';
import type { Rig } from './rig.ts';
import { measureUsage } from './usage.ts';

async function installed(rig: Rig, broker: string, schema: string) {
  const [source, target] = [
    await TestDatabase.create(rig.source.address),
    await TestDatabase.create(rig.target.address),
  ];
  await source.query(schema);
  const installation = new Installation(rig, {
    broker,
    databases: { from: source.url, to: target.url },
    queueMaps: {
      [uniqueName('bench')]: { source: 'from', target: 'to', subscriptions: [{ table: 't', load: 'none' }] },
    },
  });
  await installation.run('setup');
  const remove = () => installation.remove().then(() => Promise.all([source.drop(), target.drop()]));
  return { source, target, installation, remove };
}

/** One transaction, through a broker that gives a consumer only three seconds for each message. */
export async function size(rig: Rig): Promise<void> {
  const broker = await RabbitServer.start(['consumer_timeout = 3000']);
  await broker.control('eval', 'application:set_env(rabbit, channel_tick_interval, 1000).');
  const [rows, megabytes] = [Math.round(5_000_000 * rig.scale), Math.round(200 * rig.scale)];
  const cases = [
    [`${rows.toLocaleString('en')} rows`, 0, `SELECT g, md5(g::text) FROM generate_series(1, ${rows}) g`],
    [
      `one value of ${megabytes} MB`,
      megabytes,
      `SELECT 1, string_agg(md5(g::text), '') FROM generate_series(1, ${(megabytes * 2 ** 20) / 32}) g`,
    ],
  ] as const;
  const results = [];
  for (const [name, largestMb, select] of cases) {
    const { source, target, installation, remove } = await installed(
      rig,
      broker.url,
      'CREATE TABLE t (id int PRIMARY KEY, body text)',
    );
    await source.query(`INSERT INTO t ${select}`);
    const startedAt = performance.now();
    const usage = measureUsage(
      {},
      { capture: installation.serve('capture').child.pid, apply: installation.serve('apply').child.pid },
    );
    const seconds = ((await moment(() => target.value('SELECT 1 FROM t LIMIT 1'), 250)) - startedAt) / 1000;
    const { capture, apply } = usage().peakMb;
    if ((await target.digest('t')) !== (await source.digest('t'))) throw new Error(`${name}: the rows differ.`);
    const commits = await target.value('SELECT count(DISTINCT pg_xact_commit_timestamp(xmin)) FROM t');
    results.push([
      name,
      seconds.toFixed(1),
      commits,
      capture.toFixed(0),
      apply.toFixed(0),
      String(512 + 3 * largestMb),
    ]);
    await remove();
  }
  await broker.stop();
  printRows(
    'One large transaction (the rows matched)',
    ['', 'seconds', 'commits', 'capture peak MB', 'apply peak MB', 'allowed MB'],
    results,
  );
}

/** From the loss of the active process to the arrival of a row that was written after it. */
export async function takeover(rig: Rig): Promise<void> {
  const { source, target, installation, remove } = await installed(
    rig,
    rig.broker.url,
    'CREATE TABLE t (id serial PRIMARY KEY)',
  );
  const active = { capture: installation.serve('capture'), apply: installation.serve('apply') };
  await installation.run('wait');
  const results = [];
  for (const name of ['capture', 'apply']) {
    for (const signal of ['SIGKILL', 'SIGSTOP'] as const) {
      const standby = installation.serve(name);
      await until(() => standby.stderr.includes('Standing by'));
      active[name].child.kill(signal);
      const startedAt = performance.now();
      const id = await source.value('INSERT INTO t DEFAULT VALUES RETURNING id');
      const seconds = ((await moment(() => target.value(`SELECT 1 FROM t WHERE id = ${id}`))) - startedAt) / 1000;
      results.push([name, signal, seconds.toFixed(1)]);
      await active[name].kill();
      active[name] = standby;
    }
  }
  await remove();
  printRows('A standby takes over', ['', 'after', 'seconds'], results);
}
