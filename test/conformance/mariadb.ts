import { type Flavour, findMySql, MariaDbServer, UNSYNCED } from '../servers/mariadb.ts';
import { MariaDatabase } from '../support/maria-database.ts';
import type { Driver, Sample, SuiteDatabase } from './driver.ts';
import { ALL_BYTES, AWKWARD } from './samples.ts';

export function onMariaDb(database: MariaDatabase): SuiteDatabase {
  return {
    url: database.url,
    define: async (...statements) => void (await database.query(statements.join(';\n'))),
    transaction: async (statements, end = 'COMMIT') =>
      void (await database.query(['BEGIN', ...statements, end].join(';\n'))),
    async rows(table) {
      // The server prints a FLOAT with six digits, and a BIT as bytes.
      const read = ({ Field, Type }) =>
        `${Type === 'float' ? `CAST(\`${Field}\` AS DOUBLE)` : Type.startsWith('bit') ? `\`${Field}\` + 0` : `\`${Field}\``} AS \`${Field.toLowerCase()}\``;
      return database.query(`SELECT ${(await database.query(`SHOW COLUMNS FROM ${table}`)).map(read)} FROM ${table}`);
    },
    hasTables: async (schema) =>
      (await database.query('SELECT 1 FROM information_schema.tables WHERE table_schema = ?', [schema])).length > 0,
    drop: () => database.drop(),
  };
}

const samples: Sample[] = [
  ['tinyint unsigned', ['255', '255']],
  ['year', ['2155', '2155'], ['0', '0']],
  ['mediumint', ['-8388608', '-8388608']],
  ['int unsigned', ['4294967295', '4294967295']],
  ['bigint', ['-9223372036854775808', '-9223372036854775808']],
  ['bigint unsigned', ['18446744073709551615', '18446744073709551615']],
  ['bit(10)', ["b'1000000001'", '513']],
  [
    'decimal(30, 10)',
    ['12345678901234567890.0123456789', '12345678901234567890.0123456789'],
    ['-0.0000000001', '-0.0000000001'],
  ],
  ['float', ['0.1', '0.1'], ['1.2345678', '1.2345678']],
  ['double', ['0.1e0 + 0.2e0', '0.30000000000000004'], ['1.5e300', '1.5e300']],
  ['varchar(70)', [`'${AWKWARD}'`, AWKWARD], ["' it''s '", " it's "], ["'NULL'", 'NULL']],
  ['varchar(10) CHARACTER SET latin1', ["'é € ÿ'", 'é € ÿ']],
  ['varchar(10) CHARACTER SET sjis', ["'日本語ｶﾅ'", '日本語ｶﾅ']],
  ['varchar(10) CHARACTER SET utf16', ["'😀 é'", '😀 é']],
  ['mediumtext', [String.raw`'a\tb\nc\r\\N\\'`, 'a\tb\nc\r\\N\\'], ["repeat('xé', 40000)", 'xé'.repeat(40_000)]],
  ['char(3)', ["'abc'", 'abc']],
  ['binary(4)', ["x'01'", '\\x01000000']],
  ['blob', [`x'${ALL_BYTES}'`, `\\x${ALL_BYTES}`]],
  ['date', ["'1000-01-01'", '1000-01-01'], ["'9999-12-31'", '9999-12-31']],
  ['time(6)', ["'23:59:59.999999'", '23:59:59.999999']],
  ['datetime(6)', ["'2024-03-31 02:30:00.000001'", '2024-03-31 02:30:00.000001']],
  ['timestamp(3) NULL', ["'2038-01-19 03:14:07.5'", '2038-01-19 03:14:07.5']],
  ["enum('a', 'it''s', '1')", ["'it''s'", "it's"], ["'1'", '1']],
  ["set('x', 'y', 'z')", ["'z,x'", 'x,z']],
  ['json', [`'{"a": [1, 2.5]}'`, '{"a": [1, 2.5]}']],
];

function driverOf(name: string, flavour: Flavour, settings = {}): Driver {
  return {
    name,
    samples,
    logsTruncate: true,
    async start() {
      const server = await MariaDbServer.start({ ...UNSYNCED, ...settings }, flavour);
      return { create: async () => onMariaDb(await MariaDatabase.create(server.port)), stop: () => server.stop() };
    },
  };
}

export const mariadb = driverOf('MariaDB', 'mariadb');

export const mysql: Driver = {
  ...driverOf('MySQL', 'mysql', { gtid_mode: 'ON', enforce_gtid_consistency: 'ON' }),
  unavailable: findMySql() ? undefined : 'it needs Docker, or QRELAY_TEST_MYSQLD to name a mysqld',
};
