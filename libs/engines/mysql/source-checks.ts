import sql from 'sql-template-tag';
import { type Problem, problemsWhere } from '../../model/errors.ts';
import { formatTableName } from '../../model/table.ts';
import { hasState, type SqlRow } from '../engine.ts';
import { isReadableCharset } from './binlog/charsets.ts';
import type { MyTable } from './catalog.ts';
import type { MyDatabase } from './database.ts';
import { qualified, quote } from './dialect.ts';
import { DENIED } from './errors.ts';
import { binlogStatus } from './log-point.ts';
import { type Account, mayRun, readAccount } from './privileges.ts';
import { storageProblems, versionProblems } from './target.ts';

/** What each must be, on servers that have it. */
const SETTINGS: Record<string, [value: string, why: string]> = {
  binlog_format: ['ROW', 'only rows can be read'],
  binlog_row_image: ['FULL', 'whole rows are needed'],
  binlog_row_metadata: ['FULL', 'a row must be read with the columns that its table had then'],
  binlog_row_value_options: ['', 'partial JSON updates cannot be read'],
  binlog_transaction_compression: ['OFF', 'compressed transactions cannot be read'],
  binlog_order_commits: ['ON', 'commits must take effect in the order of the log'],
};
const A_DAY = 86_400;

/** `schemas` are those besides the tables' whose changes must be logged. */
export async function checkSource(db: MyDatabase, tables: MyTable[], schemas: string[]) {
  const old = versionProblems(db);
  if (old.length > 0) return { problems: old, notices: [] };
  const rows = await db.query(
    sql`SHOW GLOBAL VARIABLES WHERE variable_name LIKE '%bin%' OR variable_name = 'read_only'`,
  );
  const settings = new Map(rows.map(({ variable_name, value }) => [variable_name!, value ?? '']));
  const account = await readAccount(db);
  const status = await binlogStatus(db, db.version).catch((error) =>
    hasState(error, DENIED) ? null : Promise.reject(error),
  );
  const problems = [
    ...settingProblems(settings, db.flavour === 'mysql'),
    ...problemsWhere([
      [
        status === null || !account.holds('REPLICATION SLAVE'),
        `The account ${account.name} may not read the binary log.`,
        `Run: GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${account.name};`,
      ],
      [
        schemas.length > 0 && settings.get('read_only') === 'ON',
        'The source is read-only.',
        'Point the URL at the primary.',
      ],
    ]),
    ...(status ? filterProblems(status, [...schemas, ...tables.map(({ schema }) => schema)]) : []),
  ];
  for (const table of tables) problems.push(...(await tableProblems(db, table, account)));
  const expiry = Number(settings.get('binlog_expire_logs_seconds'));
  const notices = [
    ...(expiry > 0 && expiry < A_DAY
      ? [`The source purges its binary log after ${expiry} seconds, read or not. Raise binlog_expire_logs_seconds.`]
      : []),
    ...(settings.get('sync_binlog') === '1'
      ? []
      : [
          "With sync_binlog other than 1, a crash of its machine can take commits out of the source's log. Run `qrelay diff` after one.",
        ]),
  ];
  return { problems, notices: schemas.length > 0 ? notices : [] };
}

function settingProblems(settings: Map<string, string>, canPersist: boolean): Problem[] {
  const wrong = Object.entries(SETTINGS).filter(([name, [value]]) => (settings.get(name) ?? value) !== value);
  return [
    ...problemsWhere([
      [
        settings.get('log_bin') !== 'ON',
        'The source keeps no binary log.',
        "Put log_bin in the server's configuration and restart it.",
      ],
    ]),
    ...wrong.map(([name, [value, why]]) => ({
      problem: `${name} is "${settings.get(name)}", and ${why}.`,
      remedy: `Run: SET ${canPersist ? 'PERSIST' : 'GLOBAL'} ${name} = '${value}';${canPersist ? '' : " put it in the server's configuration too,"} and have the applications reconnect.`,
    })),
  ];
}

function filterProblems({ binlog_do_db, binlog_ignore_db }: SqlRow, schemas: string[]): Problem[] {
  const isLogged = (schema: string) =>
    binlog_do_db ? binlog_do_db.split(',').includes(schema) : !binlog_ignore_db?.split(',').includes(schema);
  return [...new Set(schemas)]
    .filter((schema) => !isLogged(schema))
    .map((schema) => ({
      problem: `The binary log leaves out the database ${quote(schema)}.`,
      remedy: "Change binlog_do_db or binlog_ignore_db in the server's configuration and restart it.",
    }));
}

async function tableProblems(db: MyDatabase, table: MyTable, account: Account): Promise<Problem[]> {
  const name = formatTableName(table);
  const needsLock = db.flavour === 'mysql';
  const readable =
    (await mayRun(db, `SELECT * FROM ${qualified(table)}`)) &&
    (!needsLock || account.holds('LOCK TABLES', { schema: table.schema }));
  return [
    ...storageProblems(table),
    ...problemsWhere([
      [
        !readable,
        `The account ${account.name} may not take a snapshot of ${name}.`,
        `Run: GRANT SELECT${needsLock ? ', LOCK TABLES' : ''} ON ${quote(table.schema)}.* TO ${account.name};`,
      ],
      ...table.columns.flatMap(({ name: column, declared, charset }): Parameters<typeof problemsWhere>[0] => [
        [
          /\/\* (mariadb-5\.3|5\.5 binary format) \*\/$/.test(declared),
          `${name}.${column} is stored in an old format that the log does not describe.`,
          `Run: ALTER TABLE ${qualified(table)} FORCE;`,
        ],
        [
          /COMPRESSED ?\*\/$/.test(declared),
          `${name}.${column} is compressed, and so is its log.`,
          'Take COMPRESSED off the column, or leave the table out.',
        ],
        [
          charset !== null && !isReadableCharset(charset),
          `${name}.${column} has the character set ${charset}, which cannot be read from the log.`,
          `Run: ALTER TABLE ${qualified(table)} CONVERT TO CHARACTER SET utf8mb4;`,
        ],
      ]),
    ]),
  ];
}
