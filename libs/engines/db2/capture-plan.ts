import { formatTableName, type TableName } from '../../model/table.ts';
import { MarkerTable } from '../common/marker-table.ts';
import type { Database, Step } from '../engine.ts';
import type { Alteration, CapturedTable, CapturePlan, LogReaderId, ReleasePlan } from '../source.ts';
import type { CaptureProgram } from './capture-program.ts';
import type { Db2Table } from './catalog.ts';
import { qualified } from './dialect.ts';
import { gentleStep } from './gentle-step.ts';
import { Privileges } from './privileges.ts';
import { readReleased } from './pruning.ts';
import { RegistrationSteps, type SourceLayout } from './registration-steps.ts';
import {
  claimOf,
  driftOf,
  isFor,
  MARKERS_ID,
  misfitOf,
  type Registration,
  readLayouts,
  readRegistrations,
} from './registrations.ts';
import { checkCapture, tableProblems } from './source-checks.ts';
import { readStamps } from './uncaptured.ts';

type Wanted = SourceLayout & Pick<Db2Table, 'id' | 'logsChanges'>;

const setCapture = (table: TableName, to: string) => `ALTER TABLE ${qualified(table)} DATA CAPTURE ${to}`;

export async function planCapture(
  db: Database,
  capture: CaptureProgram,
  reader: LogReaderId,
  captured: CapturedTable[],
): Promise<CapturePlan> {
  const privileges = await Privileges.read(db);
  const { problems, notices, isReadable } = await checkCapture(capture, privileges);
  const plan: CapturePlan = { reader, problems, notices, alterations: [], steps: [] };
  if (reader.publication !== null)
    problems.push({ problem: 'Db2 has no publications.', remedy: 'Remove `publication:` from the database.' });
  const tables = [...new Map(captured.map(({ table }) => [table.id, table as Db2Table])).values()];
  for (const table of tables)
    problems.push(
      ...tableProblems(table),
      ...(await privileges.onTable(table, table.logsChanges ? ['SELECT'] : ['SELECT', 'ALTER'])),
    );
  if (!isReadable) return plan;

  const steps = new RegistrationSteps(db, capture, reader);
  const markers = new MarkerTable(db.dialect, reader);
  const [markerTable] = (await db.describe([markers.name])) as (Db2Table | undefined)[];
  if (!markerTable) plan.steps.push(markers.create(db, async () => capture.schema));
  if (!(await readReleased(capture, reader))) plan.steps.push(steps.keepChanges());
  const { code, name } = db.dialect.types;
  const columns = [
    { name: 'MARKER_ID', type: code, large: false },
    { name: 'BODY', type: name, large: false },
  ];
  const wanted: Wanted[] = [
    { ...markers.name, id: MARKERS_ID, logsChanges: markerTable?.logsChanges ?? false, columns },
    ...tables,
  ];
  const registrations = await readRegistrations(capture);
  const layouts = await readLayouts(
    capture,
    registrations.filter((one) => wanted.some((table) => isFor(one, table))),
  );

  const stampOf = await readStamps(db);
  const stale: Registration[] = [];
  const starts = new Map<string, Step[]>();
  for (const table of wanted) {
    const layout = layouts.find(({ registration }) => isFor(registration, table));
    const registration = layout?.registration;
    const claim = registration && claimOf(registration, reader.id);
    const stamp = stampOf(table);
    if (claim?.tableId === table.id && !driftOf(layout, claim, table.id)) {
      if (claim.stamp !== stamp) plan.steps.push(steps.restamp(table, stamp));
      continue;
    }
    const misfit = layout && misfitOf(layout);
    if (registration && !registration.isOurs) {
      problems.push(...(await privileges.onTable(registration.changes, ['SELECT'])));
      if (misfit) {
        problems.push({
          problem: `Another program has registered ${formatTableName(table)} with Db2's Capture program, and ${misfit}.`,
          remedy: 'Run a second Capture program in a schema of its own, and name that with ?captureSchema= in the URL.',
        });
      }
    }
    const isOfAnotherTable = registration?.claims.some((one) => one.reader && one.tableId !== table.id);
    const isStale = registration?.isOurs && (misfit || isOfAnotherTable || !registration.isActive);
    if (isStale) stale.push(registration);
    if (!table.logsChanges && table.id !== MARKERS_ID) plan.alterations.push({ tableId: table.id, previous: 'NONE' });
    starts.set(table.id, [
      ...(table.logsChanges
        ? []
        : [gentleStep(db, `Log whole rows of ${formatTableName(table)}`, [setCapture(table, 'CHANGES')])]),
      ...(!registration || isStale ? [steps.register(table)] : []),
      steps.start(table, table.id, stamp),
    ]);
    if (table.columns.some(({ large }) => large))
      notices.push(
        `The LOBs of ${formatTableName(table)} are read from the table, and may be newer than their transaction.`,
      );
  }
  // A table that has been renamed is still registered under its old name.
  const renamed = registrations.filter((one) => {
    const id = claimOf(one, reader.id)?.tableId;
    return wanted.some((table) => table.id === id && !isFor(one, table));
  });
  plan.steps.push(...letGo(steps, renamed, reader), ...steps.unregister(stale), ...[...starts.values()].flat());
  if (starts.size > 0) plan.steps.push(steps.awaitStarts([...starts.keys()]));
  return plan;
}

const isOnlyFor = ({ isOurs, claims }: Registration, { id }: LogReaderId) =>
  isOurs && claims.every(({ reader }) => reader === id);

function letGo(steps: RegistrationSteps, registrations: Registration[], reader: LogReaderId): Step[] {
  return [
    ...registrations.filter((one) => !isOnlyFor(one, reader)).map((one) => steps.disclaim(one)),
    ...steps.unregister(registrations.filter((one) => isOnlyFor(one, reader))),
  ];
}

export async function planRelease(
  db: Database,
  capture: CaptureProgram,
  reader: LogReaderId,
  alterations: Alteration[],
  keep?: string[],
): Promise<ReleasePlan> {
  const steps = new RegistrationSteps(db, capture, reader);
  const markers = new MarkerTable(db.dialect, reader);
  const isInstalled = await capture.isInstalled();
  const released = (isInstalled ? await readRegistrations(capture) : []).filter((one) => {
    const claim = claimOf(one, reader.id);
    // A setup that was cut short may have registered a table and not claimed it.
    if (!claim) return !keep && isOnlyFor(one, reader) && one.changes.schema === reader.controlSchema;
    return !keep || (claim.tableId !== MARKERS_ID && !keep.includes(claim.tableId));
  });
  const plan: ReleasePlan = { steps: letGo(steps, released, reader), restored: [] };
  for (const { source, sourceId } of released.filter((one) => isOnlyFor(one, reader))) {
    const alteration = alterations.find(({ tableId }) => tableId === sourceId);
    if (!alteration) continue;
    plan.steps.push(gentleStep(db, `Log ${formatTableName(source)} as before`, [setCapture(source, 'NONE')]));
    plan.restored.push(alteration.tableId);
  }
  if (keep) return plan;
  if (isInstalled) plan.steps.push(steps.stopKeepingChanges());
  if (await markers.exists(db)) plan.steps.push(markers.drop(db));
  return plan;
}
