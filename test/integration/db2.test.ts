import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test, vi } from 'vitest';
// Built, because the driver's process is started from a JavaScript file.
import { connect } from '../../dist/services/cli/registry.js';
import { Db2StandIn, type StandInDatabase } from '../stand-ins/db2/server.ts';
import { obtainH2 } from '../stand-ins/h2/server.ts';
import { TestDatabase } from '../support/database.ts';
import { IS_FULL_RUN } from '../support/extent.ts';
import { Flow } from '../support/flow.ts';
import { outsideFile } from '../support/outside-data.ts';
import { Qrelay, until } from '../support/qrelay.ts';

const lines = (rows: object[]) => rows.map((row) => JSON.stringify(Object.values(row))).sort();

async function expectSame(flow: Flow<StandInDatabase, StandInDatabase>, ...tables: string[]) {
  await flow.wait();
  for (const table of tables)
    expect(lines(await flow.target.rows(table)), table).toEqual(lines(await flow.source.rows(table)));
}

describe.skipIf(!obtainH2())('Db2, on its stand-in', { timeout: 300_000 }, () => {
  let server: Db2StandIn;
  beforeAll(async () => {
    server = await Db2StandIn.start();
  });
  afterAll(() => server.stop());

  async function twoDatabases(withCapture = true) {
    const flow = Flow.between(
      'embedded',
      await server.create({ withCapture }),
      await server.create({ withCapture: false }),
    );
    flow.subscribe([{ table: '*.*' }], { agents: 2 });
    return flow;
  }

  test.runIf(IS_FULL_RUN)('Chinook loads under writes, and streams', async (context) => {
    const script = readFileSync(outsideFile(context, 'chinook/Chinook_Db2.sql'), 'utf8');
    const flow = Flow.between('embedded', await server.create(), await TestDatabase.create(inject('servers').target));
    const { source, target } = flow;
    flow.subscribe([{ table: '*.*' }], { agents: 2 });
    const statements = script.replace(/\/\*.*?\*\//gs, '').split(/;\r?\n/);
    await source.define(...statements.filter((statement) => statement.trim()));
    let [n, writing] = [0, true];
    const work = () =>
      source.transaction([
        `INSERT INTO "Invoice" ("InvoiceId", "CustomerId", "InvoiceDate", "Total") VALUES (${1000 + ++n}, 1, '2025-01-01', 0.99)`,
        `INSERT INTO "InvoiceLine" VALUES (${10000 + n}, ${1000 + n}, ${n}, 0.99, 1)`,
        `UPDATE "Track" SET "UnitPrice" = "UnitPrice" + 0.01, "Composer" = 'Dvořák ${n}' WHERE "AlbumId" = ${1 + (n % 340)}`,
        `DELETE FROM "PlaylistTrack" WHERE "TrackId" = ${n}`,
      ]);
    const writer = (async () => {
      for (; writing; await new Promise((resolve) => setTimeout(resolve, 100))) await work();
    })();
    await flow.start().finally(() => {
      writing = false;
    });
    await writer;
    await work();
    await flow.wait();

    const tables = [...script.matchAll(/CREATE TABLE ("\w+")/g)].map(([, name]) => name);
    expect(tables).toHaveLength(11);
    const [{ schema }] = await target.query(`SELECT schemaname AS schema FROM pg_tables WHERE tablename = 'Track'`);
    for (const table of tables) {
      const rows = await source.rows(table);
      const copied = await target.query(`SELECT * FROM "${schema}".${table}`);
      expect(lines(copied), table).toEqual(lines(rows));
    }
    expect(await flow.exceptions()).toEqual([]);
  });

  test('setup names what is missing, with the SQL that mends it, and leaves Q Replication alone', async () => {
    const flow = await twoDatabases(false);
    const { source, target } = flow;
    await source.define(
      'CREATE TABLE flags (id INTEGER NOT NULL PRIMARY KEY, done BOOLEAN)',
      'CREATE TABLE texts (body CLOB(1K))',
      'CREATE TABLE parent (id INTEGER NOT NULL PRIMARY KEY)',
      `UPDATE SYSIBMADM.DBCFG SET "VALUE" = 'OFF'`,
    );
    await target.define(
      'CREATE TABLE ASN.IBMQREP_TARGETS (SUBNAME VARCHAR(132))',
      'CREATE TABLE parent (id INTEGER NOT NULL GENERATED ALWAYS AS IDENTITY PRIMARY KEY)',
      'CREATE TABLE child (id INTEGER, CONSTRAINT up FOREIGN KEY (id) REFERENCES parent (id))',
      'CREATE TRIGGER audit AFTER INSERT ON parent FOR EACH ROW VALUES 1',
    );
    const asGuest = (url: string) => url.replace('db2inst1', 'guest');
    const env = { SOURCE_URL: asGuest(source.url), TARGET_URL: asGuest(target.url) };
    const { code, output } = await flow.spawn('setup', env).result();
    expect(code).toBe(1);
    for (const text of [
      'UPDATE DB CFG USING LOGARCHMETH1',
      'CREATE CONTROL TABLES FOR CAPTURE SERVER',
      'cannot capture the BOOLEAN column DONE',
      'DB2INST1.TEXTS has LOBs, which are fetched by key, and no key',
      'GRANT SELECT, ALTER ON TABLE "DB2INST1"."PARENT" TO USER "GUEST";',
      'GRANT CREATETAB ON DATABASE TO USER "GUEST"; CREATE SCHEMA "ASN" AUTHORIZATION "GUEST";',
      'GRANT SELECT, INSERT, UPDATE, DELETE ON TABLE "DB2INST1"."PARENT" TO USER "GUEST";',
      'ALTER TABLE "DB2INST1"."PARENT" ALTER COLUMN "ID" SET GENERATED BY DEFAULT;',
      'ALTER TABLE "DB2INST1"."CHILD" ALTER FOREIGN KEY "UP" NOT ENFORCED;',
      'The trigger DB2INST1.AUDIT would act again',
      "The schema ASN holds control tables of IBM's Q Replication",
    ])
      expect(output).toContain(text);
    await flow.ok('teardown', '--yes');
    expect(await target.query("SELECT TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = 'ASN'")).toEqual([
      { tabname: 'IBMQREP_TARGETS' },
    ]);

    const refused = await flow.spawn('setup', { SOURCE_URL: source.url.replace('pass', 'secret') }).result();
    expect(refused.output).toContain('SQL30082N');
    expect(refused.output).not.toContain('secret');
  });

  test('without the driver, it says how to install it', async ({ skip }) => {
    const folders = createRequire(import.meta.url).resolve.paths('ibm_db');
    if (folders.some((folder) => existsSync(join(folder, 'ibm_db')))) skip('ibm_db is installed');
    const source = await server.create({ withCapture: false });
    onTestFinished(() => source.drop());
    const { code, output } = await new Qrelay(['tail', source.url]).result();
    expect([code, output]).toEqual([1, expect.stringContaining('npm install ibm_db')]);
  });

  test('a snapshot shows its own moment, tail reads along, and a cold start is a gap', async () => {
    const source = await server.create();
    vi.stubEnv('NODE_PATH', source.env.NODE_PATH);
    const db = await connect(source.url);
    onTestFinished(async () => {
      vi.unstubAllEnvs();
      await db.close();
      await source.drop();
    });
    await source.define(
      'CREATE SCHEMA own',
      'CREATE TABLE keyed (id INTEGER NOT NULL PRIMARY KEY, word VARCHAR(9), body CLOB(1K))',
      'CREATE TABLE loose (word VARCHAR(9))',
      "INSERT INTO keyed VALUES (1, 'a', 'one'), (2, 'b', 'two'), (3, 'c', 'three'), (4, 'd', 'four')",
      "INSERT INTO loose VALUES ('twin'), ('twin'), ('gone'), (NULL)",
    );
    const tables = await db.describe(['KEYED', 'LOOSE'].map((name) => ({ schema: 'DB2INST1', name })));
    const [reader, other] = ['a', 'b'].map((id) => ({ id, controlSchema: 'OWN', publication: null, released: null }));
    const run = async ({ steps }) => {
      for (const step of steps) await step.run();
    };
    const captured = tables.map((table) => ({ table, key: [] }));
    // Two installations share each registration, which outlives the first to leave.
    for (const one of [other, reader]) await run(await db.source.planCapture(one, captured));
    await run(await db.source.planRelease(other, []));
    expect((await db.source.planCapture(reader, captured)).steps).toEqual([]);

    const snapshot = await db.source.openSnapshot(reader, tables, 1, new AbortController().signal);
    await source.transaction(["UPDATE keyed SET word = 'x' WHERE id = 1", "UPDATE keyed SET word = 'y' WHERE id = 1"]);
    await source.transaction(['DELETE FROM keyed WHERE id = 2', "INSERT INTO keyed VALUES (5, 'e', 'five')"]);
    await source.transaction([
      'UPDATE keyed SET id = 6 WHERE id = 3',
      "UPDATE loose SET word = 'twin' WHERE word = 'gone'",
    ]);
    const read = async (table) => {
      const [{ range }] = (await snapshot.readers[0].split(table)).chunks;
      const names = table.columns.map(({ name }) => name);
      return (await snapshot.readers[0].read({ range }, names, text)).trimEnd().split('\n').sort();
    };
    // The LOBs of rows that have left their key can no longer be fetched.
    expect(await read(tables[0])).toEqual(['1\ta\tone', '2\tb\t\\N', '3\tc\t\\N', '4\td\tfour']);
    expect(await read(tables[1])).toEqual(['\\N', 'gone', 'twin', 'twin']);
    await snapshot.close();

    const tail = new Qrelay(['tail', source.url, '--tables', 'loose'], { env: source.env });
    onTestFinished(() => void tail.kill());
    await tail.logged(/Watching/);
    await source.define("INSERT INTO loose VALUES ('tailed')");
    await until(() => tail.stdout.includes('tailed'));
    await tail.kill();

    // The stand-in has neither LOAD nor partitions, so their traces are written here as IBM's manual gives them.
    const history = (entry: number, operation: string, end = "'20250101120001'") =>
      `INSERT INTO SYSIBMADM.DB_HISTORY VALUES (${entry}, '${operation}', 'DB2INST1', 'KEYED', '20250101120000', ${end})`;
    const partition = (id: number, object: number) =>
      `INSERT INTO SYSCAT.DATAPARTITIONS VALUES ('DB2INST1', 'KEYED', ${id}, 2, ${object}, '', '${id}0', '${id}9')`;
    const drifts = async () => (await db.source.inspect(reader, tables)).map(({ drift }) => drift);
    for (const [why, ...statements] of [
      [undefined, history(1, 'G'), partition(0, 7)],
      [/LOAD has run/, history(2, 'L', 'NULL')],
      [/LOAD has run/, "UPDATE SYSIBMADM.DB_HISTORY SET END_TIME = '20250101120001'"],
      [/LOAD has run/, history(3, 'L')],
      [undefined, 'DELETE FROM SYSIBMADM.DB_HISTORY WHERE EID < 3'],
      [undefined, 'DELETE FROM SYSIBMADM.DB_HISTORY'],
      [/attached/, "INSERT INTO SYSCAT.DATAPARTITIONEXPRESSION VALUES ('DB2INST1', 'KEYED')", partition(1, 8)],
      [/detached/, "UPDATE SYSCAT.DATAPARTITIONS SET STATUS = 'L' WHERE DATAPARTITIONID = 0"],
      [undefined, "DELETE FROM SYSCAT.DATAPARTITIONS WHERE STATUS = 'L'"],
      [/attached/, 'DELETE FROM SYSCAT.DATAPARTITIONS', partition(1, 9)],
    ]) {
      await source.define(...statements);
      expect(await drifts(), statements[0]).toEqual([why && expect.stringMatching(why), undefined]);
      if (why) await run(await db.source.planCapture(reader, captured));
    }
    expect(await drifts()).toEqual([undefined, undefined]);

    expect(await db.source.retainedLog(reader)).toMatchObject({ lost: false });
    await source.define('UPDATE ASN.IBMSNAP_PRUNE_SET SET SYNCHTIME = CURRENT TIMESTAMP - 10090 MINUTES');
    expect(await db.source.retainedLog(reader)).toMatchObject({ lost: true });
    await source.define('UPDATE ASN.IBMSNAP_PRUNE_SET SET SYNCHTIME = CURRENT TIMESTAMP');
    await source.define(
      "UPDATE ASN.IBMSNAP_REGISTER SET STATE = 'I'",
      'UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = NULL',
    );
    expect(await db.source.retainedLog(reader)).toMatchObject({ lost: true });
  });

  test('a table that is emptied with no deletes is out of sync, also if capture was not running', async () => {
    const flow = await twoDatabases();
    const { source } = flow;
    await source.define(
      ...['emptied', 'deleted', 'moved'].flatMap((table) => [
        `CREATE TABLE ${table} (id INTEGER NOT NULL, code CHAR(3) NOT NULL, PRIMARY KEY (id, code))`,
        `INSERT INTO ${table} VALUES (1, 'a'), (2, 'b')`,
      ]),
    );
    await flow.start();
    await source.define('DELETE FROM emptied WHERE id = 1');
    await flow.wait();
    await flow.stopServices();
    await source.transaction([
      'DELETE FROM emptied',
      'DELETE FROM STANDIN.LOG WHERE WRITER = SESSION_ID() AND COMMITSEQ = 0',
    ]);
    await source.define('DELETE FROM deleted', 'UPDATE moved SET id = id + 10', "INSERT INTO emptied VALUES (3, 'c')");
    flow.spawn('run');
    const { output } = await flow.cli('wait', '--timeout', '60');
    expect(output.match(/\w+ is out of sync: .{30}/g)).toEqual([
      'EMPTIED is out of sync: a row has gone with no delete,',
    ]);
    await flow.ok('refresh', `${flow.map}/DB2INST1.EMPTIED`, '--yes');
    await expectSame(flow, 'emptied', 'deleted', 'moved');
  });

  test('Db2 to Db2: LOBs, paging, pruning, a new column, a frozen holder, gaps and teardown', async () => {
    const flow = await twoDatabases();
    const { source, target } = flow;
    await source.define(
      'CREATE TABLE docs (id INTEGER NOT NULL PRIMARY KEY, xid INTEGER, body CLOB(1M) NOT NULL, scan BLOB(1M))',
      // Wide enough that a page of its changes holds few rows.
      'CREATE TABLE wide (id INTEGER NOT NULL PRIMARY KEY, a VARCHAR(32000), b VARCHAR(32000), c VARCHAR(32000))',
      "INSERT INTO docs VALUES (1, 1, 'loaded', X'00')",
      "INSERT INTO wide VALUES (0, 'before' || CHR(0) || 'after', '', NULL)",
    );
    const [first] = await flow.start();

    source.capture.paused = true;
    await source.transaction([
      "INSERT INTO docs VALUES (2, 2, 'moves', X'01')",
      "INSERT INTO docs VALUES (3, 3, 'goes', NULL)",
    ]);
    await source.transaction(['UPDATE docs SET id = 4 WHERE id = 2', 'DELETE FROM docs WHERE id = 3']);
    await source.transaction(['UPDATE docs SET xid = 7', "UPDATE docs SET scan = X'' WHERE id = 1"]);
    await source.transaction([
      "INSERT INTO wide SELECT X, 'a', 'b', CHR(0) || X FROM SYSTEM_RANGE(1, 400)",
      "UPDATE wide SET a = 'a ' WHERE id > 100",
      'DELETE FROM wide WHERE id > 350',
    ]);
    source.capture.paused = false;
    await expectSame(flow, 'docs', 'wide');
    expect(await target.query('SELECT CAST(a AS BLOB(1K)) AS a FROM wide WHERE id = 0')).toEqual([
      { a: `\\x${Buffer.from('before\0after').toString('hex')}` },
    ]);
    expect(await target.rows('asn.ibmqrep_exceptions')).toEqual([]);
    await target.define("UPDATE wide SET b = 'b ' WHERE id = 7");
    await flow.ok('diff', '--repair');
    await expectSame(flow, 'wide');
    const [{ applied_time, src_trans_time }] = await target.rows('asn.qrelay_checkpoints');
    for (const time of [applied_time, src_trans_time])
      expect(Math.abs(Date.parse(`${time}Z`) - Date.now())).toBeLessThan(600_000);

    const changesOf = async (table: string) =>
      `ASN.${(await source.query(`SELECT CD_TABLE FROM ASN.IBMSNAP_REGISTER WHERE SOURCE_TABLE = '${table}'`))[0].cd_table}`;
    const wideChanges = await changesOf('WIDE');
    await until(async () => {
      // Capture prunes when it next has work.
      await source.define('UPDATE docs SET xid = xid + 1');
      return (await source.rows(wideChanges)).length === 0;
    });

    first.child.kill('SIGSTOP');
    const second = flow.spawn('run');
    await source.define('DELETE FROM wide WHERE id > 5');
    await expectSame(flow, 'docs', 'wide');
    await first.kill();

    await source.define('ALTER TABLE wide ADD COLUMN d INTEGER', 'UPDATE wide SET d = id');
    await target.define('ALTER TABLE wide ADD COLUMN d INTEGER');
    // What LOAD leaves: rows that Capture has not seen, and an entry in the history.
    await source.transaction([
      "INSERT INTO docs VALUES (9, 9, 'by LOAD', NULL)",
      'DELETE FROM STANDIN.LOG WHERE WRITER = SESSION_ID() AND COMMITSEQ = 0',
      "INSERT INTO SYSIBMADM.DB_HISTORY VALUES (1, 'L', 'DB2INST1', 'DOCS', '20250101120000', '20250101120001')",
    ]);
    const drifted = await flow.cli('wait', '--timeout', '60');
    expect([drifted.code, drifted.output]).toEqual([1, expect.stringContaining('the column D is not in')]);
    await flow.ok('refresh', `${flow.map}/DB2INST1.WIDE`, '--yes');
    // The refresh of another table has not wiped out the sign.
    expect((await flow.cli('wait', '--timeout', '60')).output).toMatch(/DOCS is out of sync.*LOAD has run/);
    await flow.ok('refresh', `${flow.map}/DB2INST1.DOCS`, '--yes');
    await source.define('UPDATE wide SET d = d + 1 WHERE id > 2');
    await expectSame(flow, 'docs', 'wide');

    // What Capture does on reaching its retention limit, behind the back of a reader that is running.
    source.capture.paused = true;
    await source.define(
      "UPDATE ASN.IBMSNAP_REGISTER SET CD_OLD_SYNCHPOINT = X'7f000000000000000000000000000000' WHERE SOURCE_TABLE = 'DOCS'",
      'DELETE FROM wide',
    );
    source.capture.paused = false;
    await second.logged(/discarded changes that had not been read/);
    expect((await flow.cli('wait')).output).toContain('discarded log');
    expect(await target.rows('wide')).toHaveLength(6);

    await flow.stopServices();
    await until(async () => (await flow.cli('teardown', '--yes')).code === 0);
    const left = await source.query("SELECT TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = 'ASN' OR DATACAPTURE = 'Y'");
    expect(left.filter(({ tabname }) => !tabname.startsWith('IBMSNAP_'))).toEqual([]);
    const counts = ['REGISTER', 'PRUNCNTL', 'PRUNE_SET'].map((table) => source.rows(`ASN.IBMSNAP_${table}`));
    expect((await Promise.all(counts)).map((rows) => rows.length)).toEqual([1, 0, 0]);
  });
});
