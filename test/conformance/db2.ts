import { createRequire } from 'node:module';
import { findProgram } from '../servers/binaries.ts';
import { Db2TestDatabase } from '../stand-ins/db2/database.ts';
import { Db2StandIn } from '../stand-ins/db2/server.ts';
import { obtainH2 } from '../stand-ins/h2/server.ts';
import { uniqueName } from '../support/database.ts';
import type { Driver, Sample, Site } from './driver.ts';
import { ALL_BYTES, AWKWARD } from './samples.ts';

const IMAGE = 'icr.io/db2_community/db2:11.5.9.0';
const require = createRequire(import.meta.url);

const samples: Sample[] = [
  ['SMALLINT', ['-32768', '-32768']],
  ['INTEGER', ['2147483647', '2147483647']],
  ['BIGINT', ['-9223372036854775807', '-9223372036854775807']],
  [
    'DECIMAL(31, 10)',
    ['123456789012345678901.0123456789', '123456789012345678901.0123456789'],
    ['-0.0000000001', '-0.0000000001'],
  ],
  ['DECFLOAT(34)', ['1234567890.123456789012345678', '1234567890.123456789012345678'], ['12000', '12000']],
  ['REAL', ['0.1', '0.1'], ['1.2345678', '1.2345678']],
  ['DOUBLE', ['3.0000000000000004e-1', '0.30000000000000004'], ['1.5e300', '1.5e300']],
  ['VARCHAR(70)', [`'${AWKWARD}'`, AWKWARD], ["' it''s '", " it's "], ["'NULL'", 'NULL']],
  ['VARCHAR(3 CODEUNITS32)', ["'😀é€'", '😀é€']],
  ['VARGRAPHIC(10)', ["'日本語 😀'", '日本語 😀']],
  ['CHAR(3)', ["'abc'", 'abc']],
  ['CLOB(1M)', ["'a\tb\nc\r\\N\\'", 'a\tb\nc\r\\N\\'], ["REPEAT(CAST('xé' AS CLOB(1M)), 40000)", 'xé'.repeat(40_000)]],
  ['VARCHAR(4) FOR BIT DATA', ["X'00ff20'", '\\x00ff20']],
  ['BLOB(1K)', [`CAST(X'${ALL_BYTES}' AS BLOB(1K))`, `\\x${ALL_BYTES}`]],
  ['DATE', ["'1000-01-01'", '1000-01-01'], ["'9999-12-31'", '9999-12-31']],
  ['TIME', ["'23:59:59'", '23:59:59']],
  [
    'TIMESTAMP(6)',
    ["'2024-03-31 02:30:00.000001'", '2024-03-31 02:30:00.000001'],
    ["'2024-05-06 07:08:00'", '2024-05-06 07:08:00'],
  ],
];

export const db2StandIn: Driver = {
  name: 'Db2 stand-in',
  isStandIn: true,
  unavailable: obtainH2() ? undefined : 'it needs H2 and a JDK',
  samples,
  mostDigits: 34,
  logsTruncate: false,
  async start() {
    const server = await Db2StandIn.start();
    return { create: () => server.create(), stop: () => server.stop() };
  },
};

/** Each of the suite's databases is a schema of the one that the URL names, whose Capture program must be running. */
function siteAt(url: string, stop: Site['stop']): Site {
  async function create() {
    const schema = uniqueName('q').toUpperCase();
    const withSchema = `${url}${url.includes('?') ? '&' : '?'}currentSchema=${schema}`;
    const dispose = async () => {
      const tables = await database.query(`SELECT TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = '${schema}'`);
      await database.define(
        ...tables.map(({ tabname }) => `DROP TABLE "${tabname}"`),
        `DROP SCHEMA ${schema} RESTRICT`,
      );
    };
    process.env.DB2CODEPAGE = '1208';
    const database = new Db2TestDatabase(
      await Db2TestDatabase.connect(require('ibm_db'), url),
      withSchema,
      schema,
      {},
      dispose,
    );
    await database.define(`CREATE SCHEMA ${schema}`, `SET SCHEMA ${schema}`);
    return database;
  }
  return { create, stop };
}

async function startContainer(): Promise<Site> {
  const { GenericContainer, Wait } = await import('testcontainers');
  const container = await new GenericContainer(IMAGE)
    .withPrivilegedMode()
    .withEnvironment({ LICENSE: 'accept', DB2INST1_PASSWORD: 'qrelay', DBNAME: 'test', ARCHIVE_LOGS: 'true' })
    .withExposedPorts(50000)
    .withWaitStrategy(Wait.forLogMessage(/Setup has completed/))
    .withStartupTimeout(900_000)
    .start();
  const script = `db2 connect to test; db2 -tf sqllib/samples/repl/sql/asnctlw.sql
    db2 "UPDATE ASN.IBMSNAP_CAPPARMS SET COMMIT_INTERVAL = 1, SLEEP_INTERVAL = 1"
    nohup asncap capture_server=test >asncap.out 2>&1 &
    for try in $(seq 60); do grep -q ASN0100I asncap.out && exit; sleep 1; done; cat asncap.out; exit 1`;
  const { exitCode, output } = await container.exec(['su', '-', 'db2inst1', '-c', script]);
  if (exitCode !== 0) throw new Error(`The Capture program did not start:\n${output}`);
  const url = `db2://db2inst1:qrelay@${container.getHost()}:${container.getMappedPort(50000)}/test`;
  return siteAt(url, async () => void (await container.stop()));
}

function whatIsMissing(): string | undefined {
  if (!process.env.QRELAY_TEST_DB2_URL && !findProgram('docker')) return 'it needs Docker, or QRELAY_TEST_DB2_URL';
  try {
    require.resolve('ibm_db');
    return undefined;
  } catch {
    return 'it needs the npm package ibm_db';
  }
}

export const db2: Driver = {
  name: 'Db2',
  unavailable: whatIsMissing(),
  samples,
  mostDigits: 34,
  logsTruncate: false,
  async start() {
    const url = process.env.QRELAY_TEST_DB2_URL;
    return url ? siteAt(url, async () => {}) : startContainer();
  },
};
