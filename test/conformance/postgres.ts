import { inject } from 'vitest';
import { TestDatabase } from '../support/database.ts';
import type { Driver, SuiteDatabase } from './driver.ts';
import { ALL_BYTES, AWKWARD } from './samples.ts';

export function onPostgres(database: TestDatabase): SuiteDatabase {
  return {
    url: database.url,
    define: (...statements) => database.each(...statements),
    transaction: async (statements, end = 'COMMIT') =>
      void (await database.query(['BEGIN', ...statements, end].join(';\n'))),
    rows: (table) => database.query(`SELECT * FROM ${table}`),
    hasTables: async (schema) =>
      (await database.query('SELECT FROM pg_tables WHERE schemaname = $1', [schema])).length > 0,
    drop: () => database.drop(),
  };
}

export const postgres: Driver = {
  name: 'PostgreSQL',
  logsTruncate: true,
  samples: [
    ['boolean', ['true', '1'], ['false', '0']],
    ['smallint', ['-32768', '-32768']],
    ['bigint', ['9223372036854775807', '9223372036854775807'], ['-9007199254740993', '-9007199254740993']],
    [
      'numeric(30, 10)',
      ['12345678901234567890.0123456789', '12345678901234567890.0123456789'],
      ['-0.0000000001', '-0.0000000001'],
    ],
    ['numeric', ['2129021.50', '2129021.5']],
    ['real', ['0.1', '0.1'], ['16777216', '16777216']],
    ['double precision', ['0.1::float8 + 0.2::float8', '0.30000000000000004'], ['1.5e300', '1.5e300']],
    ['varchar(60)', [`'${AWKWARD}'`, AWKWARD], ["' it''s '", " it's "], ["'NULL'", 'NULL']],
    ['text', [String.raw`E'a\tb\nc\r\\N\\'`, 'a\tb\nc\r\\N\\'], ["repeat('xé', 40000)", 'xé'.repeat(40_000)]],
    ['char(3)', ["'abc'", 'abc']],
    ['bytea', [`'\\x${ALL_BYTES}'`, `\\x${ALL_BYTES}`]],
    ['date', ["'0001-01-01'", '0001-01-01'], ["'9999-12-31'", '9999-12-31']],
    ['time', ["'23:59:59.999999'", '23:59:59.999999']],
    ['timestamp', ["'2024-03-31 02:30:00.000001'", '2024-03-31 02:30:00.000001']],
    ['timestamptz', ["'2024-05-06 07:08:09.5+05:30'", '2024-05-06 01:38:09.5']],
    ['uuid', ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11']],
    ['jsonb', [`'{"a": [1, 2.5]}'`, '{"a": [1, 2.5]}']],
    ['integer[]', ["'[0:1]={7,NULL}'", '[0:1]={7,NULL}']],
  ],
  start: async () => ({
    create: async () => onPostgres(await TestDatabase.create(inject('servers').source)),
    stop: async () => {},
  }),
};
