import { execFileSync } from 'node:child_process';
import getPort from 'get-port';
import oracledb from 'oracledb';
import { hasDocker } from '../servers/binaries.ts';
import { ContainerRunner, startAndProbe } from '../servers/runner.ts';
import { obtainH2 } from '../stand-ins/h2/server.ts';
import { OracleStandIn, startH2 } from '../stand-ins/oracle/server.ts';
import { uniqueName } from '../support/database.ts';
import { until } from '../support/qrelay.ts';
import type { Driver, Sample, SuiteDatabase } from './driver.ts';
import { ALL_BYTES, AWKWARD } from './samples.ts';

const MASK = 'YYYY-MM-DD HH24:MI:SS.FF9';

/** A session of the test's own, on the stand-in or on a server. */
export interface OracleSession {
  run(sql: string): Promise<unknown[][]>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  close(): Promise<void>;
}

async function suiteDatabase(user: string, connect: () => Promise<OracleSession>): Promise<Omit<SuiteDatabase, 'url'>> {
  // A reader of its own never sees what the writer has not committed.
  const [writer, reader] = [await connect(), await connect()];
  return {
    async define(...statements) {
      for (const statement of statements) await writer.run(statement);
    },
    async transaction(statements, end = 'COMMIT') {
      for (const statement of statements) await writer.run(statement);
      await (end === 'COMMIT' ? writer.commit() : writer.rollback());
    },
    async rows(table) {
      const [name, owner = user] = table.toUpperCase().split('.').reverse();
      const columns = await reader.run(`SELECT column_name, data_type FROM all_tab_cols
        WHERE owner = '${owner}' AND table_name = '${name}' AND user_generated = 'YES' ORDER BY column_id`);
      const items = columns.flatMap(([column, type]: string[]) => {
        const value = type.endsWith('ZONE') ? `SYS_EXTRACT_UTC("${column}")` : `CAST("${column}" AS TIMESTAMP(9))`;
        return [
          /^(DATE|TIME)/.test(type) ? `TO_CHAR(${value}, '${MASK}')` : `"${column}"`,
          type.endsWith('LOB') ? `DBMS_LOB.GETLENGTH("${column}")` : "'-'",
        ];
      });
      const text = (value, length, type) => {
        if (length === '0') return type === 'BLOB' ? '\\x' : '';
        return value === null ? null : value instanceof Uint8Array ? `\\x${value.toString('hex')}` : String(value);
      };
      const rows = await reader.run(`SELECT ${items} FROM "${owner}"."${name}"`);
      return rows.map((row) =>
        Object.fromEntries(
          columns.map(([column, type]: string[], i) => [column.toLowerCase(), text(row[2 * i], row[2 * i + 1], type)]),
        ),
      );
    },
    hasTables: async (schema) =>
      (await reader.run(`SELECT 1 FROM all_tables WHERE owner = '${schema.toUpperCase()}'`)).length > 0,
    drop: async () => void (await Promise.all([writer.close(), reader.close()])),
  };
}

export async function onStandIn(server: OracleStandIn): Promise<SuiteDatabase> {
  return {
    ...(await suiteDatabase(server.user, () => server.connect())),
    url: server.url,
    env: server.env,
    drop: () => server.drop(),
  };
}

const moment = (text: string) => `TIMESTAMP '${text}'`;
const zoned = (text: string) => `TO_TIMESTAMP_TZ('${text}', '${MASK} TZH:TZM')`;

const samples: Sample[] = [
  [
    'NUMBER',
    ['12345678901234567890.123456789012345678', '12345678901234567890.123456789012345678'],
    ['-0.5', '-0.5'],
    ['1e30', `1${'0'.repeat(30)}`],
  ],
  ['NUMBER(4)', ['-9999', '-9999'], ['0', '0']],
  ['NUMBER(18)', ['999999999999999999', '999999999999999999']],
  ['NUMBER(30,10)', ['-0.0000000001', '-0.0000000001'], ['100', '100']],
  ['BINARY_FLOAT', ["TO_BINARY_FLOAT('0.1')", '0.1'], ["TO_BINARY_FLOAT('1.2345678')", '1.2345678']],
  [
    'BINARY_DOUBLE',
    ["TO_BINARY_DOUBLE('0.30000000000000004')", '0.30000000000000004'],
    ["TO_BINARY_DOUBLE('1.5E300')", '1.5e300'],
  ],
  [
    'VARCHAR2(70 CHAR)',
    [`'${AWKWARD}'`, AWKWARD],
    ["' it''s '' and \"C1\" = '''", " it's ' and \"C1\" = '"],
    ["'NULL'", 'NULL'],
  ],
  [
    'VARCHAR2(4000)',
    [`RPAD('x', 3999, '''')`, `x${"'".repeat(3998)}`],
    ["'a' || CHR(9) || CHR(10) || '\\N'", 'a\t\n\\N'],
  ],
  ['NVARCHAR2(20)', ["'日本語 \\ 😀'", '日本語 \\ 😀']],
  ['CHAR(3)', ["'abc'", 'abc']],
  ['CLOB', ["'short'", 'short'], ["RPAD('x', 3000, 'y')", `x${'y'.repeat(2999)}`]],
  ['RAW(4)', ["HEXTORAW('00ff')", '\\x00ff']],
  [
    'BLOB',
    [`HEXTORAW('${ALL_BYTES}')`, `\\x${ALL_BYTES}`],
    [`HEXTORAW('${ALL_BYTES.repeat(4)}')`, `\\x${ALL_BYTES.repeat(4)}`],
  ],
  [
    'DATE',
    [moment('1900-01-01 00:00:01'), '1900-01-01 00:00:01'],
    [moment('9999-12-31 23:59:59'), '9999-12-31 23:59:59'],
  ],
  ['TIMESTAMP(6)', [moment('2024-03-31 02:30:00.000001'), '2024-03-31 02:30:00.000001']],
  ['TIMESTAMP(3) WITH TIME ZONE', [zoned('2024-03-01 02:00:00.500000000 +05:30'), '2024-02-29 20:30:00.5']],
];

export const oracleStandIn: Driver = {
  name: 'Oracle (stand-in)',
  isStandIn: true,
  unavailable: obtainH2() ? undefined : 'it needs H2 and a JDK',
  samples,
  logsTruncate: true,
  async start() {
    const h2 = await startH2();
    return {
      create: async () => onStandIn(await OracleStandIn.create(h2, { threads: 2, container: 'SHOPPDB' })),
      stop: () => h2.stop(),
    };
  },
};

const GRANTS = `CREATE SESSION, SET CONTAINER, LOGMINING, SELECT_CATALOG_ROLE, EXECUTE_CATALOG_ROLE, DBA`;

/** Each database of the suite is a new common user's schema. */
async function usersOn(adminUrl: string) {
  const { hostname, port, pathname, username, password } = new URL(adminUrl);
  const connectString = `${hostname}:${port || 1521}${pathname}`;
  const connect = async (user: string, secret: string, privilege?: number): Promise<OracleSession> => {
    const connection = await oracledb.getConnection({ user, password: secret, connectString, privilege });
    const fetchTypeHandler = ({ dbTypeName }) =>
      ({ NUMBER: { type: oracledb.STRING }, CLOB: { type: oracledb.STRING }, BLOB: { type: oracledb.BUFFER } })[
        dbTypeName
      ];
    return Object.assign(connection, {
      run: async (sql) => (await connection.execute(sql, [], { fetchTypeHandler })).rows,
    });
  };
  const admin = await connect(decodeURIComponent(username), decodeURIComponent(password), oracledb.SYSDBA);
  const [[containerId]] = await admin.run("SELECT SYS_CONTEXT('USERENV', 'CON_ID') FROM dual");
  const [prefix, everywhere] = containerId === '0' ? ['', ''] : ['C##', ' CONTAINER = ALL'];
  if (prefix) await admin.run('ALTER SESSION SET CONTAINER = CDB$ROOT');
  return {
    async create(): Promise<SuiteDatabase> {
      const [user, secret] = [`${prefix}${uniqueName('qr').toUpperCase()}`, uniqueName('pw')];
      await admin.run(`CREATE USER ${user} IDENTIFIED BY "${secret}"${everywhere}`);
      for (const granted of [GRANTS, 'EXECUTE ON SYS.DBMS_LOCK'])
        await admin.run(`GRANT ${granted} TO ${user}${everywhere}`);
      const database = await suiteDatabase(user, () => connect(user, secret));
      const drop = () => database.drop().then(() => void admin.run(`DROP USER ${user} CASCADE`).catch(() => {}));
      return { ...database, drop, url: `oracle://${encodeURIComponent(user)}:${secret}@${connectString}` };
    },
    stop: () => admin.close(),
  };
}

const ENABLE_MINING = `SHUTDOWN IMMEDIATE
STARTUP MOUNT
ALTER DATABASE ARCHIVELOG;
ALTER DATABASE OPEN;
ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;
ALTER SYSTEM REGISTER;`;

async function startContainer() {
  const [port, password] = [await getPort({ host: '127.0.0.1' }), uniqueName('pw')];
  const runner = new ContainerRunner({
    name: 'gvenzl/oracle-free:23-faststart',
    ports: { container: 1521, host: port },
    env: { ORACLE_PASSWORD: password },
  });
  const url = `oracle://sys:${password}@127.0.0.1:${port}/FREEPDB1`;
  const answers = async () => (await usersOn(url)).stop();
  await startAndProbe(runner, answers);
  execFileSync('docker', ['exec', '-i', runner.id, 'sqlplus', '-S', '/', 'as', 'sysdba'], { input: ENABLE_MINING });
  await until(() =>
    answers().then(
      () => true,
      () => false,
    ),
  );
  const site = await usersOn(url);
  return { ...site, stop: () => site.stop().finally(() => runner.remove()) };
}

const { QRELAY_TEST_ORACLE_URL } = process.env;

export const oracle: Driver = {
  name: 'Oracle',
  unavailable: QRELAY_TEST_ORACLE_URL || hasDocker() ? undefined : 'it needs Docker, or QRELAY_TEST_ORACLE_URL',
  samples,
  logsTruncate: true,
  start: () => (QRELAY_TEST_ORACLE_URL ? usersOn(QRELAY_TEST_ORACLE_URL) : startContainer()),
};
