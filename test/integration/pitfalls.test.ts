import { Readable } from 'node:stream';
import { raw } from 'sql-template-tag';
import { expect, inject, onTestFinished, test } from 'vitest';
import { connect, connectWriter } from '../../libs/engines/registry.ts';
import { PostgresServer } from '../servers/postgres.ts';
import { TestDatabase } from '../support/database.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { until } from '../support/qrelay.ts';

async function target(schema: string) {
  const database = await TestDatabase.create(inject('servers').target);
  await database.query(`${schema}; ALTER DATABASE ${database.name} SET synchronous_commit = off`);
  const [db, writer] = [await connect(database.url), await connectWriter(database.url, {})];
  onTestFinished(async () => {
    await Promise.all([db.close(), writer.close()]);
    await database.drop();
  });
  return { database, db, writer };
}

test('commits are durable before they are acknowledged, even where the database prefers otherwise', async () => {
  const { writer } = await target('SELECT');
  expect(await writer.query(raw('SHOW synchronous_commit'))).toEqual([{ synchronous_commit: 'on' }]);
});

test('a COMMIT after a swallowed error fails, and does not pass for one', async () => {
  const { db, writer } = await target('SELECT');
  await expect(db.transaction((session) => session.execute(raw('SELECT 1 / 0')).catch(() => {}))).rejects.toThrow(
    'aborted',
  );
  await writer.execute(raw('SELECT 1 / 0')).catch(() => {});
  await expect(writer.commit()).rejects.toThrow('aborted');
});

test('a COPY is done only when the server says so: a fault in its last row, or in its source, fails it', async () => {
  const { db, writer } = await target('CREATE TABLE t (id int)');
  const [table] = await db.describe([{ schema: 'public', name: 't' }]);
  await expect(writer.bulkInsert(table, ['id'], Readable.from(['1\n'.repeat(50_000), 'x\n']))).rejects.toThrow(
    'invalid input',
  );
  const second = await target('CREATE TABLE t (id int)');
  const broken = Readable.from(
    (async function* () {
      yield '1\n';
      throw new Error('the source went away');
    })(),
  );
  await expect(second.writer.bulkInsert(table, ['id'], broken)).rejects.toThrow('went away');
});

test('rows of one COPY, which share a log position, and more values than a statement has parameters, arrive once', async () => {
  const flow = await Flow.create('broker', `CREATE TABLE t (${[...'abcdefgh'].map((name) => `${name} int`)})`);
  flow.subscribe([{ table: 't' }], { maxMessageKb: 16 });
  const [capture] = await flow.start();
  await flow.source.tool(
    'psql',
    ['-c', 'COPY t FROM STDIN'],
    Array.from({ length: 10_000 }, (_, i) => `${Array(8).fill(i).join('\t')}\n`).join(''),
  );
  await until(() => flow.target.value('SELECT 1 FROM asn.qrelay_segments UNION SELECT 1 FROM t'));
  await capture.kill();
  flow.spawn('capture');
  await flow.source.query('UPDATE t SET a = -a');
  await flow.expectSame();
});

test('capture keeps its connection while a full queue holds it up for longer than wal_sender_timeout', async () => {
  const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY, filler text)');
  await flow.source.query(`ALTER DATABASE ${flow.source.name} SET wal_sender_timeout = '5s'`);
  await flow.start();
  const sender = () =>
    flow.source.value(
      'SELECT active_pid FROM pg_replication_slots WHERE database = current_database() AND NOT temporary',
    );
  const before = await sender();
  const blocker = await flow.target.session();
  await blocker.query('BEGIN; LOCK t');
  for (let i = 0; i < 20; i++)
    await flow.source.query(`INSERT INTO t SELECT ${i} * 2000 + g, repeat('x', 1000) FROM generate_series(1, 2000) g`);
  await blocker.query('SELECT pg_sleep(7); COMMIT');
  blocker.release();
  await flow.expectSame();
  expect(await sender()).toBe(before);
});

test.runIf(IS_FULL_RUN)(
  'a slot whose creation is held up names the open transaction, and is not left behind',
  async () => {
    // An open transaction holds up every slot on its server.
    const server = await PostgresServer.start({ fsync: 'off' });
    onTestFinished(() => server.stop());
    const servers = { ...inject('servers'), source: server.address };
    const flow = await Flow.create('embedded', 'CREATE TABLE t (id int PRIMARY KEY)', servers);
    const blocker = await flow.source.session();
    const { rows } = await blocker
      .query('BEGIN')
      .then(() => blocker.query('SELECT pg_backend_pid() AS pid, txid_current()'));

    expect(await flow.cli('setup')).toMatchObject({ code: 1, stderr: expect.stringContaining(`pid ${rows[0].pid} `) });
    expect(await flow.source.column('SELECT slot_name FROM pg_replication_slots')).toEqual([]);
    blocker.release(true);
    await flow.start();
    await flow.source.query('INSERT INTO t VALUES (1)');
    await flow.expectSame();
  },
);
