import sql, { type Sql } from 'sql-template-tag';
import { type Problem, problemsWhere } from '../../model/errors.ts';
import { formatTableName, loggedColumns, type Table } from '../../model/table.ts';
import type { CapturedTable } from '../source.ts';
import { MOST_TEXT_BYTES } from './binds.ts';
import type { OracleDatabase } from './database.ts';
import { qualified } from './dialect.ts';
import type { Privileges } from './privileges.ts';
import { quote } from './quote.ts';
import { isLob, isSupported } from './types.ts';

const CATALOG_ROLE = 'SELECT_CATALOG_ROLE';
const MINING = ['LOGMINING', CATALOG_ROLE, 'EXECUTE_CATALOG_ROLE'];
const LONGEST_MINED_NAME = 30;

/** How the database logs changes, as far as it concerns capture. */
export interface Logging {
  problems: Problem[];
  /** Whether an update or delete is logged with the whole old row. */
  logsWholeRows(table: Table): boolean;
  /** Whether that is asked of the table itself. */
  hasLogGroup(table: Table): boolean;
  /** Whether direct loads into it can bypass the log. */
  canSkipLog(table: Table): boolean;
}

export function userProblems(db: OracleDatabase, privileges: Privileges): Problem[] {
  const { pluggable } = db.server;
  const needed = pluggable ? [...MINING, 'SET CONTAINER'] : MINING;
  return [
    ...privileges.basicProblems(db),
    ...privileges.require(needed, 'read the log', pluggable && ' CONTAINER = ALL'),
  ];
}

export const canReadCatalog = (privileges: Privileges) => privileges.has(CATALOG_ROLE);

export async function readLogging(db: OracleDatabase): Promise<Logging> {
  const [database] = await db.query(sql`
    SELECT log_mode, database_role, force_logging, supplemental_log_data_min, supplemental_log_data_all,
           (SELECT common FROM all_users WHERE username = ${db.server.user}) AS is_common
      FROM v$database`);
  const namesOf = async (statement: Sql) =>
    new Set((await db.query(statement)).map((row) => qualified({ schema: row.owner!, name: row.table_name! })));
  const whole = await namesOf(
    sql`SELECT owner, table_name FROM dba_log_groups WHERE log_group_type = 'ALL COLUMN LOGGING'`,
  );
  const unlogged =
    database!.force_logging === 'YES'
      ? new Set()
      : await namesOf(sql`
          SELECT owner, table_name FROM all_tables WHERE logging = 'NO'
          UNION SELECT table_owner, table_name FROM all_tab_partitions WHERE logging = 'NO'`);
  const { pluggable, user } = db.server;
  const run = pluggable ? 'In the root container, run:' : 'Run:';
  const checks: [boolean, string, string][] = [
    [database!.database_role !== 'PRIMARY', 'The source is a standby.', 'Point the URL at the primary.'],
    [
      database!.log_mode !== 'ARCHIVELOG',
      'The source does not archive its redo logs.',
      `${run} SHUTDOWN IMMEDIATE; STARTUP MOUNT; ALTER DATABASE ARCHIVELOG; ALTER DATABASE OPEN;`,
    ],
    [
      database!.supplemental_log_data_min === 'NO',
      'The source has no supplemental logging.',
      `${run} ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;`,
    ],
    [
      pluggable !== undefined && database!.is_common !== 'YES',
      `The log of a pluggable database is read in the root container, where the user ${quote(user)} does not exist.`,
      `${run} CREATE USER C##QRELAY IDENTIFIED BY "..." CONTAINER = ALL; then connect as that user.`,
    ],
  ];
  return {
    problems: problemsWhere(checks),
    logsWholeRows: (table) => database!.supplemental_log_data_all === 'YES' || whole.has(qualified(table)),
    hasLogGroup: (table) => whole.has(qualified(table)),
    canSkipLog: (table) => unlogged.has(qualified(table)),
  };
}

export function tableProblems({ table, key }: CapturedTable, privileges: Privileges, logging?: Logging): Problem[] {
  const name = formatTableName(table);
  const columns = loggedColumns(table);
  const problems = privileges.requireOn(['SELECT', 'FLASHBACK'], table, 'take snapshots of');
  for (const column of columns) {
    // Longer strings are stored as LOBs, but logged in a way of their own.
    if (!isSupported(column) || (column.size ?? 0) > MOST_TEXT_BYTES)
      problems.push({
        problem: `The column ${column.name} of ${name} is of type ${column.type}, which qrelay cannot capture.`,
        remedy: 'Leave the table out.',
      });
  }
  for (const long of [table, ...columns].filter((one) => one.name.length > LONGEST_MINED_NAME)) {
    problems.push({
      problem: `LogMiner cannot read ${name}, because the name ${long.name} is longer than ${LONGEST_MINED_NAME} characters.`,
      remedy: 'Shorten the name, or leave the table out.',
    });
  }
  if (key.length === 0 && columns.some(isLob))
    problems.push({
      problem: `${name} has LOBs, which are fetched by key, and no key.`,
      remedy: 'Give it a primary key.',
    });
  if (logging?.canSkipLog(table)) {
    problems.push({
      problem: `${name} is NOLOGGING, so a direct load into it would not be captured.`,
      remedy: `Run: ALTER TABLE ${qualified(table)} LOGGING; or: ALTER DATABASE FORCE LOGGING;`,
    });
  }
  return problems;
}
