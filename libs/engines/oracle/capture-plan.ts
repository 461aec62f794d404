import sql from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import { formatTableName, type Table } from '../../model/table.ts';
import { whenUnlocked } from '../common/lock-waits.ts';
import { MarkerTable } from '../common/marker-table.ts';
import { runDefinitions } from '../definitions.ts';
import { hasState, LOCK_NOT_AVAILABLE, type Step } from '../engine.ts';
import type { Alteration, CapturedTable, CapturePlan, LogReaderId, ReleasePlan } from '../source.ts';
import { describeByIds } from './catalog.ts';
import type { OracleDatabase } from './database.ts';
import { qualified } from './dialect.ts';
import { Privileges } from './privileges.ts';
import { formatState, presentState, readState } from './reader-state.ts';
import { canReadCatalog, readLogging, tableProblems, userProblems } from './source-checks.ts';

const LOCK_RETRY_MS = 100;
const LOCK_PATIENCE_SECONDS = 30;

export const supplementalLogging = (verb: 'ADD' | 'DROP', table: Table) =>
  `ALTER TABLE ${qualified(table)} ${verb} SUPPLEMENTAL LOG DATA (ALL) COLUMNS`;

export async function planCapture(
  db: OracleDatabase,
  reader: LogReaderId,
  tables: CapturedTable[],
): Promise<CapturePlan> {
  const privileges = await Privileges.read(db);
  const logging = canReadCatalog(privileges) ? await readLogging(db) : undefined;
  const problems = [
    ...userProblems(db, privileges),
    ...(logging?.problems ?? []),
    ...tables.flatMap((captured) => tableProblems(captured, privileges, logging)),
  ];
  if (reader.publication !== null)
    problems.push({ problem: 'Oracle has no publications.', remedy: "Remove the database's `publication` setting." });

  const plan: CapturePlan = { reader, problems, notices: [], alterations: [], steps: [] };
  for (const table of new Map(tables.map(({ table }) => [table.id, table])).values()) {
    if (!logging || logging.logsWholeRows(table)) continue;
    const statement = supplementalLogging('ADD', table);
    if (!privileges.hasOn('ALTER', table))
      problems.push({
        problem: `${formatTableName(table)} does not log its old rows, and this user may not alter it.`,
        remedy: `Run: ${statement};`,
      });
    plan.alterations.push({ tableId: table.id, previous: 'no supplemental logging' });
    plan.steps.push(alterStep(db, `Log the old rows of ${formatTableName(table)}`, table, statement));
  }
  if (reader.released === null && !(await readState(db, reader)))
    plan.steps.push(new MarkerTable(db.dialect, reader).create(db, async () => formatState(await presentState(db))));
  return plan;
}

export async function planRelease(
  db: OracleDatabase,
  reader: LogReaderId,
  alterations: Alteration[],
  keep?: string[],
): Promise<ReleasePlan> {
  const markers = new MarkerTable(db.dialect, reader);
  const steps = !keep && (await markers.exists(db)) ? [markers.drop(db)] : [];
  // Which tables another installation captures is not known here.
  if (await hasOtherReaders(db, markers)) return { steps, restored: [] };
  const restored = alterations.map(({ tableId }) => tableId).filter((id) => !keep?.includes(id));
  const { hasLogGroup } = await readLogging(db);
  for (const table of (await describeByIds(db, restored)).filter(hasLogGroup))
    steps.push(
      alterStep(
        db,
        `Stop logging the old rows of ${formatTableName(table)}`,
        table,
        supplementalLogging('DROP', table),
      ),
    );
  return { steps, restored };
}

async function hasOtherReaders(db: OracleDatabase, { name }: MarkerTable): Promise<boolean> {
  return (
    (await db.execute(
      sql`SELECT 1 FROM all_tables WHERE table_name LIKE 'QRELAY!_M!_%' ESCAPE '!' AND table_name <> ${name.name}`,
    )) > 0
  );
}

/** DDL fails at once on a busy table. Were it to wait, the application would wait behind it. */
function alterStep(db: OracleDatabase, summary: string, table: Table, statement: string): Step {
  const run = () =>
    whenUnlocked(() => runDefinitions(db, [statement]), LOCK_RETRY_MS, LOCK_PATIENCE_SECONDS).catch((error) => {
      if (!hasState(error, LOCK_NOT_AVAILABLE)) throw error;
      throw new QrelayError(
        `${formatTableName(table)} was never free of open transactions.`,
        `Try again, or in a quiet moment run: ${statement};`,
      );
    });
  return { summary, sql: [statement], run };
}
