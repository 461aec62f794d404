import { escape as escapeValue } from 'sql-escaper';
import sql from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import type { Dialect } from '../dialect.ts';
import { routines } from './routines.ts';
import { typeFor } from './types.ts';

export type Flavour = 'mysql' | 'mariadb';

export const quote = (name: string) => `\`${name.replaceAll('`', '``')}\``;
export const literal = (text: string) => escapeValue(text);
export const qualified = ({ schema, name }: TableName) => `${quote(schema)}.${quote(name)}`;

/** Under these, two values are equal only if they are the same. */
const EXACT_COLLATIONS: Record<Flavour, string> = { mysql: 'utf8mb4_0900_bin', mariadb: 'utf8mb4_nopad_bin' };

export function dialectOf(flavour: Flavour, database: string): Dialect {
  return {
    engine: flavour,
    defaultSchema: database,
    sharesControlAs: database,
    nameCase: 'kept',
    quote,
    table: qualified,
    literal,
    types: {
      name: 'varchar(255)',
      code: 'varchar(64)',
      text: 'longtext',
      json: 'longtext',
      integer: 'bigint',
      time: 'datetime(6)',
      bytes: 'longblob',
      serial: 'bigint NOT NULL AUTO_INCREMENT',
    },
    typeFor,
    routines,
    transactionalDdl: false,
    createSchema: (schema) => `CREATE DATABASE ${quote(schema)}`,
    createTable: (table, definitions) =>
      `CREATE TABLE ${qualified(table)} (\n  ${definitions}\n) ENGINE=InnoDB ROW_FORMAT=DYNAMIC COLLATE=${EXACT_COLLATIONS[flavour]}`,
    createIndex: (table, name, columns) => `CREATE INDEX ${quote(name)} ON ${qualified(table)} (${columns})`,
    retypeColumn: (table, column, type, nullable) => [
      `ALTER TABLE ${qualified(table)} MODIFY ${quote(column)} ${type} ${nullable ? 'NULL' : 'NOT NULL'}`,
    ],
    renameTable: (table, name) => `RENAME TABLE ${qualified(table)} TO ${qualified({ ...table, name })}`,
    rowsPerInsert: 500,
    limit: (rows) => `LIMIT ${rows}`,
    lockRows: 'FOR UPDATE',
    now: 'UTC_TIMESTAMP(6)',
    defaultNow: '(UTC_TIMESTAMP(6))',
    time: (iso) => sql`${iso.slice(0, -1).replace('T', ' ')}`,
    micros: (time) => `TIMESTAMPDIFF(MICROSECOND, '1970-01-01', ${time})`,
  };
}
