import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import type { SuiteDatabase } from '../conformance/driver.ts';
import { onStandIn } from '../conformance/oracle.ts';
import { onPostgres } from '../conformance/postgres.ts';
import { evenOut } from '../conformance/values.ts';
import { type H2Server, obtainH2 } from '../stand-ins/h2/server.ts';
import { bare } from '../stand-ins/oracle/redo.ts';
import { OracleStandIn, startH2 } from '../stand-ins/oracle/server.ts';
import { TestDatabase } from '../support/database.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { outsideFile } from '../support/outside-data.ts';
import { until } from '../support/qrelay.ts';

async function expectSame(flow: Flow<SuiteDatabase, SuiteDatabase>, ...tables: string[]) {
  await flow.wait();
  const text = (row) =>
    JSON.stringify(
      Object.values(row).map((value: string) => (/^[-\d. :]+$/.test(value) ? evenOut(value, 'number') : value)),
    );
  for (const table of tables) {
    const [found, expected] = [await flow.target.rows(table), await flow.source.rows(table)];
    expect(expected, table).not.toEqual([]);
    expect(found.map(text).sort(), table).toEqual(expected.map(text).sort());
  }
}

describe.skipIf(!obtainH2())('Oracle, on its stand-in', { timeout: 300_000 }, () => {
  let h2: H2Server;
  beforeAll(async () => {
    h2 = await startH2();
  });
  afterAll(() => h2.stop());

  const postgres = async () => onPostgres(await TestDatabase.create(inject('servers').target));

  async function toPostgres(options = {}) {
    const server = await OracleStandIn.create(h2, options);
    return { server, flow: Flow.between('embedded', await onStandIn(server), await postgres()) };
  }

  test('setup names every missing prerequisite with the SQL that mends it', async () => {
    const { server, flow } = await toPostgres({ container: 'SHOPPDB' });
    await flow.source.define(
      'CREATE TABLE loose (body CLOB)',
      'CREATE TABLE odd (id NUMBER(9) PRIMARY KEY, doc XMLTYPE, a_name_of_more_than_thirty_letters DATE)',
      'ALTER TABLE odd NOLOGGING',
    );
    Object.assign(server.settings, { logMode: 'NOARCHIVELOG', supplemental: 'NO' });
    for (const privilege of ['LOGMINING', 'SET CONTAINER', 'CREATE USER', 'CREATE ANY INDEX'])
      server.privileges.delete(privilege);
    const { code, output } = await flow.cli('setup');
    expect(code).toBe(1);
    for (const expected of [
      'GRANT LOGMINING, SET CONTAINER TO "SHOP" CONTAINER = ALL;',
      'ALTER DATABASE ARCHIVELOG;',
      'In the root container, run: ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;',
      'SHOP.LOOSE has LOBs',
      'DOC of SHOP.ODD is of type XMLTYPE',
      'A_NAME_OF_MORE_THAN_THIRTY_LETTERS is longer than 30',
      'ALTER TABLE "SHOP"."ODD" LOGGING;',
      'GRANT CREATE ANY INDEX TO "SHOP";',
      'CREATE USER "ASN" NO AUTHENTICATION',
    ])
      expect(output).toContain(expected);
    expect(await flow.source.hasTables('asn')).toBe(false);
  });

  test('capture follows the log through whatever LogMiner shows', async () => {
    const { server, flow } = await toPostgres({ threads: 2, container: 'SHOPPDB' });
    const { source, target } = flow;
    const { redo } = server;
    const [one, two] = [await server.connect({ thread: 1 }), await server.connect({ thread: 2 })];
    await source.define(
      'CREATE TABLE items (id NUMBER(9) PRIMARY KEY, word VARCHAR2(20))',
      'CREATE TABLE docs (id NUMBER(9) PRIMARY KEY, title VARCHAR2(20), body CLOB, image BLOB)',
      'CREATE TABLE late (id NUMBER(9) PRIMARY KEY)',
      'ALTER TABLE late ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS',
    );
    const subscribe = (...tables: string[]) => flow.subscribe(tables.map((table) => ({ table })));
    subscribe('items', 'docs');
    // It is open from before setup until after two restarts, and at first changes a table that is not captured.
    await one.run('INSERT INTO late VALUES (1)');
    await flow.start();

    // Commits that share an SCN, a failed statement, and another container's transaction with the same XID.
    const others = [await server.connect(), await server.connect(), await server.connect()];
    for (const [id, session] of others.entries()) await session.run(`INSERT INTO items VALUES (${id}, 'together')`);
    await expect(
      others[0].run('INSERT INTO items SELECT 50, NULL FROM dual UNION ALL SELECT 0, NULL FROM dual'),
    ).rejects.toThrow();
    others[1].log({ container: 'OTHERPDB', text: bare(36) });
    await server.commitTogether(others);

    // LOBs: long, empty, under a key that changes, and in writes that are undone.
    const long = "RPAD('é', 3000, 'x')";
    await source.transaction([
      `INSERT INTO docs VALUES (1, 'long', ${long}, HEXTORAW('00ff'))`,
      "INSERT INTO docs VALUES (2, 'empty', EMPTY_CLOB(), EMPTY_BLOB())",
      `INSERT INTO docs VALUES (3, 'moves', ${long}, NULL)`,
      'UPDATE docs SET id = 4 WHERE id = 3',
    ]);
    await source.transaction([
      "UPDATE docs SET title = 'kept' WHERE id = 1",
      'SAVEPOINT s',
      "UPDATE docs SET body = RPAD('undone', 2000, 'x') WHERE id = 1",
      `INSERT INTO docs VALUES (5, 'undone', ${long}, NULL)`,
      'ROLLBACK TO SAVEPOINT s',
      "INSERT INTO docs VALUES (5, 'again', 'short', NULL)",
      "UPDATE docs SET title = 'LOB untouched' WHERE id = 4",
    ]);
    await expectSame(flow, 'items', 'docs');

    // One instance is slow to write its log, and an online log is reused just as it is to be read.
    redo.stalled.set(2, redo.advance());
    await two.run("INSERT INTO items VALUES (10, 'first')");
    await two.commit();
    const onThreadOne = await server.connect({ thread: 1 });
    await onThreadOne.run("UPDATE items SET word = 'second' WHERE id = 10");
    await onThreadOne.commit();
    const polls = redo.polls;
    await until(() => redo.polls > polls + 3);
    server.beforeAddingLog = () => {
      server.beforeAddingLog = undefined;
      for (const thread of [1, 1, 1, 2, 2, 2]) redo.switchLog(thread);
    };
    redo.stalled.clear();
    await expectSame(flow, 'items');

    // A table is added while capture runs, and rows are mined only after their table was altered.
    subscribe('items', 'docs', 'late');
    await flow.ok('setup');
    await flow.wait();
    await one.run("INSERT INTO items VALUES (20, 'long open')");
    await flow.stopServices();
    await source.transaction(["INSERT INTO items VALUES (21, 'while down')"]);
    flow.spawn('run');
    await until(async () => (await target.rows('items')).some(({ id }) => id === '21'));
    await one.commit();
    await expectSame(flow, 'items', 'late');
    redo.stalled.set(1, redo.advance());
    await source.transaction([
      "INSERT INTO items VALUES (-123405, 'é before')",
      'UPDATE items SET word = NULL WHERE id = 20',
    ]);
    await source.define('ALTER TABLE items MODIFY word VARCHAR2(30)');
    redo.stalled.clear();
    await expectSame(flow, 'items');
    await source.define('ALTER TABLE items RENAME COLUMN word TO label', 'ALTER TABLE items ADD amount NUMBER(5,2)');
    await source.transaction(["INSERT INTO items VALUES (30, 'altered', 1.5)"]);
    await expectSame(flow, 'items');
    expect(await target.rows('asn.ibmqrep_exceptions')).toEqual([]);

    // What cannot be read is never passed over in silence.
    server.oldestUndo = 2n ** 60n;
    await source.transaction([`UPDATE docs SET body = ${long} WHERE id = 5`]);
    const { code, output } = await flow.cli('wait', '--timeout', '90');
    expect([code, output]).toEqual([1, expect.stringMatching(/DOCS.*undo that held its LOBs has expired/)]);
    await flow.stopServices();
    redo.loseLogs();
    expect((await flow.cli('wait')).output).toContain('discarded log');

    await until(async () => (await flow.cli('teardown', '--yes')).code === 0);
    const logged = [...server.dictionary.tables.values()].map(({ name, logsWholeRows }) => [name, logsWholeRows]);
    expect(logged).toEqual([
      ['ITEMS', false],
      ['DOCS', false],
      ['LATE', true],
    ]);
  });

  test('apply refuses what Oracle would change, and takes over from an apply that froze', async () => {
    const server = await OracleStandIn.create(h2);
    const flow = Flow.between('embedded', await postgres(), await onStandIn(server));
    await flow.source.define('CREATE TABLE words (id int PRIMARY KEY, word varchar(9), body text)');
    await flow.source.transaction(["INSERT INTO words VALUES (1, 'loaded', '')"]);
    flow.subscribe([{ table: 'words', okSqlStates: ['22000'] }]);
    const [frozen] = await flow.start();
    frozen.child.kill('SIGSTOP');
    await flow.source.transaction(["INSERT INTO words VALUES (2, '', 'x'), (3, 'later', '')"]);
    flow.spawn('run');
    await flow.wait();
    expect(await flow.target.rows('words')).toEqual([
      { id: '1', word: 'loaded', body: '' },
      { id: '3', word: 'later', body: '' },
    ]);
    expect(await flow.target.rows('asn.ibmqrep_exceptions')).toMatchObject([
      { sqlerrmc: expect.stringContaining('empty value as NULL') },
    ]);
    expect((await flow.cli('exceptions', 'list')).stdout).toContain('words');
    expect((await flow.cli('diff')).code).toBe(1);
  });

  test.runIf(IS_FULL_RUN)(
    "Chinook's Oracle script replicates, half by load and half through the log",
    async (context) => {
      const script = readFileSync(outsideFile(context, 'chinook/Chinook_Oracle.sql'), 'utf8');
      const statements = script
        .replace(/\/\*.*?\*\//gs, '')
        .split(/;\s*$/m)
        .map((statement) => statement.trim());
      const starting = (pattern: RegExp) => statements.filter((statement) => pattern.test(statement));
      const { flow } = await toPostgres();
      await flow.source.define(...starting(/^(CREATE|ALTER) (TABLE|INDEX)/));
      await flow.source.transaction(starting(/^INSERT INTO (?!Invoice|Employee|Customer)/));
      await flow.start();
      await flow.source.transaction(starting(/^INSERT INTO (Invoice|Employee|Customer)/));
      const tables = starting(/^CREATE TABLE/).map((statement) => statement.split(/\s+/)[2].toLowerCase());
      expect(tables).toHaveLength(11);
      await expectSame(flow, ...tables);
      await flow.ok('diff');
    },
  );
});
