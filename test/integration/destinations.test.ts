import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import getPort from 'get-port';
import { expect, onTestFinished, type TestContext, test } from 'vitest';
import { findProgram, hasDocker } from '../servers/binaries.ts';
import { ContainerRunner, startAndProbe } from '../servers/runner.ts';
import { parseEvent, takeMessages } from '../support/consumers.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, n int)';
const idsIn = (messages) => messages.flatMap((message) => parseEvent(message).changes.map(({ after }) => after.id));

async function publishing(mode, publication: (flow: Flow) => object, schema = TABLE) {
  const flow = await Flow.create(mode, schema);
  flow.publish({ format: 'json', ...publication(flow) });
  await flow.ok('setup');
  return { flow, capture: flow.spawn('capture') };
}

test('a stream can be replayed', async () => {
  const { flow } = await publishing('broker', ({ map }) => ({ stream: map }));
  await flow.source.each('INSERT INTO t VALUES (1)', 'INSERT INTO t VALUES (2)');
  await flow.wait();
  for (const _reading of [1, 2]) {
    await flow.withChannel(async (channel) => {
      const messages = [];
      await channel.prefetch(10);
      await channel.consume(flow.map, ({ content }) => messages.push({ text: content.toString() }), {
        arguments: { 'x-stream-offset': 'first' },
      });
      await until(() => messages.length === 2);
      expect(idsIn(messages)).toEqual([1, 2]);
    });
  }
});

test('an exchange routes by table and operation, and keeps what no binding takes', async () => {
  const { flow, capture } = await publishing('broker', ({ map }) => ({ exchange: map }));
  await flow.withChannel(async (channel) => {
    await channel.assertQueue(flow.queue);
    await channel.bindQueue(flow.queue, flow.map, 'public.*.delete');
  });
  await flow.source.query('INSERT INTO t VALUES (1); UPDATE t SET n = 1; DELETE FROM t');
  await flow.wait();
  const keys = async (queue: string) => (await takeMessages(flow, queue)).map(({ routingKey }) => routingKey);
  expect(await keys(flow.queue)).toEqual(['public.t.delete']);
  expect(await keys(`${flow.map}.unrouted`)).toEqual(['public.t.insert', 'public.t.update']);
  await capture.kill();
  await until(async () => (await flow.cli('teardown', '--yes')).code === 0);
  expect(await flow.ok('teardown', '--yes')).toBe('Nothing to do.\n');
});

test('a missing queue or a stop holds the changes back, shows in status, and does not hold up a queue map', async () => {
  const flow = await Flow.create('broker', TABLE);
  const [events, queue] = ['events', `${flow.queue}.events`];
  flow.subscribe(
    [{ table: 't' }],
    {},
    { publications: { [events]: { source: 'from', format: 'json', queue, tables: [{ table: 't' }] } } },
  );
  await flow.start();
  await flow.withChannel((channel) => channel.deleteQueue(queue));
  await flow.source.query('INSERT INTO t VALUES (1)');
  await until(async () => (await flow.json('status')).publications[0].state === 'held');
  await until(async () => (await flow.target.rows('t')).length === 1);
  expect(await flow.cli('wait', '--timeout', '3')).toMatchObject({ code: 1 });
  await flow.ok('setup');
  await flow.wait();
  expect(idsIn(await takeMessages(flow, queue))).toEqual([1]);

  await flow.ok('stop', events);
  await flow.source.query('INSERT INTO t VALUES (2)');
  await until(async () => (await flow.target.rows('t')).length === 2);
  expect(await flow.cli('wait')).toMatchObject({ code: 1, stderr: expect.stringContaining('qrelay start events') });
  expect(await takeMessages(flow, queue)).toEqual([]);
  await flow.ok('start', events);
  await flow.wait();
  expect(idsIn(await takeMessages(flow, queue))).toEqual([2]);
});

test('files appear whole and in order, and neither a kill nor a missing folder loses any', async () => {
  const { flow, capture } = await publishing('embedded', () => ({ files: { directory: 'out', rollSeconds: 3600 } }));
  const folder = join(flow.folder, 'out');
  const visible = () =>
    readdirSync(folder)
      .filter((name) => !name.startsWith('.'))
      .sort();
  await flow.source.each('INSERT INTO t VALUES (1)', 'INSERT INTO t VALUES (2)');
  await until(() => readdirSync(folder).length === 1);
  expect(visible()).toEqual([]);
  await capture.kill();

  renameSync(folder, `${folder}.away`);
  flow.spawn('capture');
  await until(async () => (await flow.cli('status')).stdout.includes('Cannot write to'));
  expect(existsSync(folder)).toBe(false);
  renameSync(`${folder}.away`, folder);
  await flow.wait();
  await flow.source.query('INSERT INTO t VALUES (3)');
  await flow.wait();
  expect(readdirSync(folder).sort()).toEqual(visible());
  const linesOf = (name: string) =>
    readFileSync(join(folder, name), 'utf8')
      .trimEnd()
      .split('\n')
      .map((text) => ({ text }));
  expect(visible().map((name) => idsIn(linesOf(name)))).toEqual([[1, 2], [3]]);
});

test('a file rolls by itself, and an XML file is one document', async ({ skip }) => {
  if (!findProgram('xmllint')) skip('xmllint is not installed');
  const { flow } = await publishing('embedded', () => ({ format: 'xml', files: { directory: 'out', rollSeconds: 1 } }));
  await flow.source.query('INSERT INTO t VALUES (1), (2)');
  const name = await until(() => readdirSync(join(flow.folder, 'out')).find((one) => one.endsWith('.xml')));
  const count = execFileSync('xmllint', [
    '--xpath',
    'count(/messages/msg/trans/insertRow)',
    join(flow.folder, 'out', name),
  ]);
  expect(Number(count)).toBe(2);
});

test('capture ends when its standard output is closed, and the next one sends what was not written', async () => {
  const { flow, capture } = await publishing('embedded', () => ({ stdout: true }));
  await flow.source.query('INSERT INTO t VALUES (1)');
  await flow.wait();
  capture.child.stdout.destroy();
  await flow.source.query('INSERT INTO t VALUES (2)');
  await capture.logged(/Standard output is closed/);
  expect(await capture.exited).toBe(1);
  const next = flow.spawn('capture');
  await until(() => next.stdout.endsWith('\n'));
  expect(idsIn([{ text: next.stdout }])).toEqual([2]);
});

test('tail prints a snapshot and changes, harms no table, and leaves no slot even when it is killed', async () => {
  const flow = await Flow.create(
    'embedded',
    `${TABLE}; INSERT INTO t VALUES (1); CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)`,
  );
  const left = () =>
    flow.source.column('SELECT slot_name FROM pg_replication_slots WHERE database = current_database()');
  const tail = flow.spawn(['tail', flow.source.url, '--format', 'json', '--snapshot']);
  await tail.logged(/keyless is left out[\s\S]*Watching/);
  await flow.source.query('UPDATE keyless SET n = 2; INSERT INTO t VALUES (2)');
  await until(() => tail.stdout.includes('"insert"'));
  const lines = tail.stdout.trimEnd().split('\n');
  expect(lines.map((text) => parseEvent({ text }).changes.map(({ op }) => op))).toEqual([
    ['snapshot-start', 'read', 'snapshot-end'],
    ['insert'],
  ]);
  await tail.kill();
  await until(async () => (await left()).length === 0);

  const next = flow.spawn(['tail', flow.source.url, '--format', 'csv', '--tables', 't']);
  await next.logged(/Watching/);
  next.child.stdout.destroy();
  await flow.source.query('INSERT INTO t VALUES (3)');
  expect(await next.exited).toBe(0);
  expect(
    await flow.source.column(
      "SELECT pubname FROM pg_publication UNION SELECT nspname FROM pg_namespace WHERE nspname = 'asn'",
    ),
  ).toEqual([]);
  await until(async () => (await left()).length === 0);
});

/** A real broker where Docker runs, and otherwise the mock cluster of librdkafka that kcat can host. */
async function startKafka({ skip }: TestContext): Promise<string> {
  try {
    createRequire(import.meta.url)('node-rdkafka');
  } catch {
    skip('node-rdkafka is not installed');
  }
  if (!findProgram('kcat')) skip('kcat is not installed');
  if (hasDocker()) {
    const port = await getPort({ host: '127.0.0.1' });
    const env = {
      KAFKA_NODE_ID: '1',
      KAFKA_PROCESS_ROLES: 'broker,controller',
      KAFKA_LISTENERS: 'PLAINTEXT://:9092,CONTROLLER://localhost:9093',
      KAFKA_ADVERTISED_LISTENERS: `PLAINTEXT://127.0.0.1:${port}`,
      KAFKA_CONTROLLER_LISTENER_NAMES: 'CONTROLLER',
      KAFKA_CONTROLLER_QUORUM_VOTERS: '1@localhost:9093',
    };
    const runner = new ContainerRunner({ name: 'apache/kafka:3.9.0', ports: { container: 9092, host: port }, env });
    onTestFinished(() => runner.remove());
    await startAndProbe(runner, async () =>
      execFileSync('kcat', ['-L', '-b', `127.0.0.1:${port}`], { stdio: 'ignore' }),
    );
    return `127.0.0.1:${port}`;
  }
  const host = spawn('kcat', ['-P', '-b', '127.0.0.1:1', '-X', 'test.mock.num.brokers=1', '-t', 'unused']);
  onTestFinished(() => void host.kill('SIGKILL'));
  let log = '';
  host.stderr.on('data', (text) => {
    log += text;
  });
  return (await until(() => log.match(/replaced with (127\.0\.0\.1:\d+)/)))[1];
}

test("Kafka gets each row's changes under its key, in order, with a tombstone after a delete", async (context) => {
  const address = await startKafka(context);
  const { flow } = await publishing('embedded', () => ({
    format: 'debezium',
    kafka: `kafka://${address}`,
    topic: 'shop.{schema}.{table}',
  }));
  await flow.source.each(
    'INSERT INTO t SELECT generate_series(1, 20), 0',
    'UPDATE t SET n = 1',
    'DELETE FROM t WHERE id = 7',
  );
  await flow.wait();
  const read = execFileSync('kcat', ['-C', '-b', address, '-t', 'shop.public.t', '-e', '-q', '-J'], {
    encoding: 'utf8',
  });
  const records = read
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const history = (id: number) =>
    records.filter(({ key }) => key === `{"id":${id}}`).map(({ payload }) => payload && JSON.parse(payload).op);
  expect([history(1), history(7), records.length]).toEqual([['c', 'u'], ['c', 'u', 'd', null], 42]);
  expect(records[0].headers).toEqual(
    expect.arrayContaining(['id', 'position', 'previous', 'ordinal', 'schemaVersion']),
  );
});
