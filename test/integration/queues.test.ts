import { expect, test } from 'vitest';
import { decodeEnvelope } from '../../libs/wire/envelope.ts';
import { takeMessages } from '../support/consumers.ts';
import { firstOf } from '../support/extent.ts';
import { Flow, MODES } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY)';
const inserts = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, i) => `INSERT INTO t VALUES (${from + i})`);
const depth = (flow: Flow, queue = flow.queue) =>
  flow.withChannel(async (channel) => (await channel.checkQueue(queue)).messageCount);

async function queued(map: object, count: number) {
  const flow = await Flow.create('broker', TABLE);
  flow.subscribe([{ table: 't', load: 'none' }], map, { heartbeatSeconds: 3600 });
  await flow.ok('setup');
  await flow.source.each(...inserts(1, count));
  flow.spawn('capture');
  return flow;
}

const publish = (flow: Flow, bodies: Buffer[]) =>
  flow.withChannel(async (channel) => {
    for (const body of bodies) channel.sendToQueue(flow.queue, body);
    await channel.waitForConfirms();
  });

test('each transaction is one persistent message on a quorum queue, and peeking takes none', async () => {
  const flow = await queued({}, 5);
  await until(async () => (await depth(flow)) === 5);
  expect((await flow.json('queue', 'peek', flow.map, '--limit', '2')).map(({ changes }) => changes[0].after)).toEqual([
    { id: '1' },
    { id: '2' },
  ]);
  await until(async () => (await depth(flow)) === 5);
  const quorum = { 'x-queue-type': 'quorum', 'x-overflow': 'reject-publish', 'x-delivery-limit': 2 ** 31 - 1 };
  await flow.withChannel((channel) => channel.assertQueue(flow.queue, { arguments: quorum }));
  const messages = await takeMessages(flow);
  expect(messages).toHaveLength(5);
  for (const properties of messages) {
    expect(properties).toMatchObject({
      deliveryMode: 2,
      headers: {
        rows: 1,
        position: expect.stringMatching(/^[0-9a-f]{32}$/),
        commitTime: expect.stringMatching(/\.\d{6}Z$/),
      },
    });
  }
});

test('pack puts several transactions into a message, and never more than it says', async () => {
  const flow = await queued({ pack: 4 }, 30);
  const counts = [];
  await until(async () => {
    counts.push(...(await takeMessages(flow)).map(({ content }) => decodeEnvelope(content).transactions));
    return counts.reduce((sum, count) => sum + count, 0) === 30;
  });
  expect(Math.max(...counts)).toBe(4);
});

test('messages that come twice or out of order are applied once, in order', async () => {
  const flow = await queued({}, 6);
  await until(async () => (await depth(flow)) === 6);
  const bodies = (await takeMessages(flow)).map(({ content }) => content);
  await publish(
    flow,
    [5, 3, 0, 0, 2, 1, 3, 4, 1].map((i) => bodies[i]),
  );
  flow.spawn('apply');
  await flow.expectSame();
  expect(await flow.exceptions()).toEqual([]);
});

test('a missing message stops the queue, which goes on by itself if it turns up, or after a refresh', async () => {
  const flow = await queued({}, 5);
  await until(async () => (await depth(flow)) === 5);
  const bodies = (await takeMessages(flow)).map(({ content }) => content);
  await publish(flow, [bodies[0], bodies[2], bodies[4]]);
  const apply = flow.spawn('apply');
  expect(await flow.cli('wait')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/are missing.*qrelay refresh/),
  });
  expect(await flow.target.rows('t')).toEqual(['(1)']);

  await publish(flow, [bodies[1]]);
  await apply.logged(/have arrived/);
  expect(await flow.cli('wait')).toMatchObject({ code: 1 });
  expect(await flow.target.rows('t')).toEqual(['(1)', '(2)', '(3)']);
  expect(await flow.cli('refresh', flow.map)).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  await flow.ok('refresh', flow.map, '--yes');
  await flow.source.each(...inserts(6, 7));
  await flow.expectSame();
});

test('a foreign, corrupt or newer message stops the queue, and is kept when it is skipped', async () => {
  const flow = await queued({}, 1);
  await until(async () => (await depth(flow)) === 1);
  const [{ content }] = await takeMessages(flow);
  const corrupt = Buffer.from(content);
  corrupt[corrupt.length - 1] ^= 1;
  const newer = Buffer.from(content).fill(2, 2, 3);
  await publish(flow, [Buffer.from('hello'), corrupt, newer, content]);
  flow.spawn('apply');
  for (const reason of [/not written by qrelay/, /checksum/, /version 2.*Upgrade apply/]) {
    const { stderr } = await flow.cli('wait');
    expect(stderr).toMatch(reason);
    await flow.ok('queue', 'skip', flow.map, '--position', stderr.match(/--position (\w+)/)[1]);
  }
  await flow.expectSame();
  expect((await flow.exceptions()).map(({ text }) => Buffer.from(text, 'base64'))).toEqual([
    Buffer.from('hello'),
    corrupt,
    newer,
  ]);
});

async function twoTargets(mode) {
  const flow = await Flow.create(mode, TABLE);
  const second = await flow.addDatabase('SECOND_URL');
  const other = `${flow.map}_2`;
  const map = (target: string) => ({ source: 'from', target, subscriptions: [{ table: 't' }] });
  flow.configure({
    databases: { from: '${SOURCE_URL}', to: '${TARGET_URL}', second: '${SECOND_URL}' },
    queueMaps: { [flow.map]: map('to'), [other]: map('second') },
  });
  return { flow, second, other };
}

const readers = (flow: Flow) =>
  flow.source.value('SELECT count(*) FROM pg_replication_slots WHERE database = current_database()');

test.for(firstOf(1, MODES))(
  'one reader feeds two maps, and a stopped one catches up without holding up the other: %s',
  async (mode) => {
    const { flow, second, other } = await twoTargets(mode);
    await flow.start();
    await until(async () => (await readers(flow)) === '1');
    await flow.ok('stop', other);
    await flow.source.each(...inserts(1, 20));
    await until(async () => (await flow.target.rows('t')).length === 20);
    expect(await second.rows('t')).toEqual([]);
    if (mode === 'embedded') await until(async () => (await flow.json('status')).sources[0].heldBy === other);

    await flow.ok('start', other);
    await flow.source.each(...inserts(21, 40));
    await flow.expectSame();
    expect(await second.rows('t')).toEqual(await flow.source.rows('t'));
    await until(async () => (await readers(flow)) === '1');
  },
);

test('a full queue loses nothing, shows in status, and does not hold up another', async () => {
  const { flow, second, other } = await twoTargets('broker');
  const limited = { 'x-queue-type': 'quorum', 'x-max-length': 20, 'x-overflow': 'reject-publish' };
  await flow.withChannel((channel) => channel.assertQueue(`qrelay.${other}`, { arguments: limited }));
  await flow.start();
  await flow.ok('stop', other);
  await flow.source.each(...inserts(1, 100));
  await until(async () => (await flow.target.rows('t')).length === 100);
  await until(async () => (await flow.cli('status')).stdout.includes('is full'));
  await flow.ok('start', other);
  await until(async () => (await second.rows('t')).length === 100);
  expect(await second.value('SELECT count(*) FROM asn.ibmqrep_exceptions')).toBe('0');
});

test('the log is released while only other tables are written, and not while a change is unapplied', async () => {
  const flow = await Flow.create('embedded', `${TABLE}; CREATE TABLE busy (n int)`);
  flow.subscribe([{ table: 't' }], {}, { heartbeatSeconds: 3600 });
  await flow.start();
  const released = async (lsn: string) =>
    (await flow.source.value(
      'SELECT confirmed_flush_lsn >= $1 FROM pg_replication_slots WHERE database = current_database() AND NOT temporary',
      [lsn],
    )) === 't';
  const now = () => flow.source.value('SELECT pg_current_wal_lsn()');
  await flow.source.query('INSERT INTO busy SELECT generate_series(1, 1000)');
  const quiet = await now();
  await until(() => released(quiet));

  const blocker = await flow.target.session();
  await blocker.query('BEGIN; LOCK t');
  await flow.source.query('INSERT INTO t VALUES (1)');
  const pending = await now();
  expect(await flow.cli('wait', '--timeout', '4')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Timed out'),
  });
  expect(await released(pending)).toBe(false);
  blocker.release(true);
  await until(() => released(pending));
});

test('a cascade is set up and waited for upstream first', async () => {
  const flow = await Flow.create('embedded', `${TABLE}; INSERT INTO t VALUES (0)`);
  const last = await flow.addDatabase('LAST_URL');
  const map = (source: string, target: string) => ({ source, target, subscriptions: [{ table: '*.*' }] });
  flow.configure({
    databases: { a: '${SOURCE_URL}', b: '${TARGET_URL}', c: '${LAST_URL}' },
    queueMaps: { down: map('b', 'c'), up: map('a', 'b') },
  });
  await flow.start();
  await flow.source.each(...inserts(1, 3), 'UPDATE t SET id = 9 WHERE id = 0');
  await flow.wait();
  expect(await last.rows('t')).toEqual(['(1)', '(2)', '(3)', '(9)']);
});
