import sql from 'sql-template-tag';
import type { Problem } from '../../model/errors.ts';
import { formatTableName, keyOf } from '../../model/table.ts';
import type { CaptureProgram } from './capture-program.ts';
import type { Db2Table } from './catalog.ts';
import { LONGEST_NAME_BYTES } from './dialect.ts';
import { type Privilege, type Privileges, WRITING } from './privileges.ts';
import { prefixFor } from './registration-steps.ts';
import { valueProblems } from './target.ts';

const SLOW_SECONDS = 5;
const CONTROL_TABLES: Record<string, Privilege[]> = {
  REGISTER: ['SELECT', 'INSERT', 'DELETE'],
  PRUNCNTL: WRITING,
  PRUNE_SET: WRITING,
  SIGNAL: ['SELECT', 'INSERT', 'DELETE'],
  UOW: ['SELECT'],
  CAPPARMS: ['SELECT'],
};

/** Unless `isReadable`, nothing more can be learnt from Capture's tables. */
export async function checkCapture(capture: CaptureProgram, privileges: Privileges) {
  const { session, schema } = capture;
  const problems: Problem[] = [];
  const notices: string[] = [];
  const logging = await session.query(
    sql`SELECT c."VALUE" AS method FROM SYSIBMADM.DBCFG c WHERE NAME IN ('logarchmeth1', 'logarchmeth2')`,
  );
  if (logging.every(({ method }) => method === 'OFF')) {
    problems.push({
      problem: 'The database uses circular logging, and its log cannot be read.',
      remedy: 'Run: UPDATE DB CFG USING LOGARCHMETH1 DISK:/folder; and then an offline BACKUP DATABASE.',
    });
  }
  if (!(await capture.isInstalled())) {
    problems.push({
      problem: `The schema ${schema} has no control tables of Db2's Capture program, which reads the log for qrelay.`,
      remedy: `Create them with asnclp: CREATE CONTROL TABLES FOR CAPTURE SERVER; or name their schema with ?captureSchema= in the URL. ${capture.howToStart}`,
    });
    return { problems, notices, isReadable: false };
  }
  const closed: Problem[] = [];
  for (const [table, needed] of Object.entries(CONTROL_TABLES))
    closed.push(...(await privileges.onTable({ schema, name: `IBMSNAP_${table}` }, needed)));
  if (closed.length > 0) return { problems: [...problems, ...closed], notices, isReadable: false };

  const started = await session.query(sql`SELECT STATE FROM ${capture.table('REGISTER')} WHERE GLOBAL_RECORD = 'Y'`);
  if (started.length === 0)
    problems.push({ problem: "Db2's Capture program has never run.", remedy: capture.howToStart });
  const [settings] = await session.query(sql`SELECT * FROM ${capture.table('CAPPARMS')}`);
  const seconds = Number(settings?.commit_interval ?? 30);
  if (seconds > SLOW_SECONDS) {
    notices.push(
      `Db2's Capture program commits every ${seconds} seconds. Each change, and each chunk of a load, waits for that. Run: UPDATE ${capture.name('CAPPARMS')} SET COMMIT_INTERVAL = 1, SLEEP_INTERVAL = 1; and restart it.`,
    );
  }
  return { problems, notices, isReadable: true };
}

export function tableProblems(table: Db2Table): Problem[] {
  const name = formatTableName(table);
  const problems = valueProblems(table);
  const refuse = (problem: string, remedy: string) =>
    problems.push({ problem, remedy: `${remedy}, or leave the table out.` });
  for (const column of table.columns) {
    if (column.kind === 'boolean' || column.kind === 'xml') {
      refuse(
        `Db2's Capture program cannot capture the ${column.type} column ${column.name} of ${name}.`,
        `Make it a ${column.kind === 'xml' ? 'CLOB' : 'SMALLINT'}`,
      );
    }
    if (Buffer.byteLength(column.name) >= LONGEST_NAME_BYTES || column.name.startsWith('IBMSNAP_'))
      refuse(`The column ${column.name} of ${name} can have no place in a change-data table.`, 'Rename it');
  }
  if (!prefixFor(table))
    refuse(`The columns of ${name} leave no names for their old values.`, 'Rename those that start with X');
  if (table.byColumn)
    refuse(`${name} is organized by column, and its changes cannot be captured.`, 'Organize it by row');
  if (keyOf(table).length === 0 && table.columns.some(({ large }) => large))
    refuse(`${name} has LOBs, which are fetched by key, and no key.`, 'Add a primary key');
  return problems;
}
