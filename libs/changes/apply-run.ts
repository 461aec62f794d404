import { Sql } from 'sql-template-tag';
import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { TRUNCATE } from '../model/change.ts';
import { onlyAppends } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import type { Change } from './change.ts';
import { clearOwnRows } from './clear.ts';
import type { Conflict } from './conflicts.ts';
import type { Images } from './images.ts';
import { LatestVersion, type Report } from './latest-version.ts';
import { LookUps } from './look-ups.ts';
import { addToTotals, consolidate } from './merges.ts';
import { callProcedure, DUPLICATE } from './procedure.ts';
import type { Route } from './routes.ts';
import type { TargetTable } from './target-table.ts';
import { changesOf, type Late, statementFor, toWrites, type Work } from './work.ts';

/** The judge's part in what becomes of a change. */
export interface Outcomes {
  /** Called before any of their rows is read. */
  secure(changes: Change[]): Promise<void>;
  routeOf(change: Change): Route;
  report: Report;
  overrides(change: Change, conflict: Conflict): boolean;
}

/** Applies one of `runsOf`, each change as its target type wants. `applyPlain` takes those that are simply writes. */
export async function applyRun(
  writer: RowWriter,
  run: Work[],
  images: Images,
  outcomes: Outcomes,
  applyPlain: (changes: Change[]) => Promise<void>,
): Promise<void> {
  const [first] = run;
  if (first?.kind === 'late' && first.record.operation === TRUNCATE) {
    const { rule } = first.route.mapper!.mapping;
    if (first.record.shape.note) return;
    if (rule.type === 'procedure' || !onlyAppends(rule) || first.record.shape.partition)
      return clearOwnRows(writer, first, images.bytes);
  }
  const plain: Change[] = [];
  const merged = new Map<string, Change[]>();
  const all = changesOf(await withLookUps(writer, run, images));
  await outcomes.secure(all);
  for (const change of all) {
    const name = mergeOf(change.target);
    if (name === undefined) plain.push(change);
    else (merged.get(name) ?? merged.set(name, []).get(name)!).push(change);
  }
  await applyPlain(plain);
  for (const changes of merged.values()) {
    const { target } = changes[0]!;
    const { type } = target.subscription.reshaping;
    if (type === 'summary') await addToTotals(writer, changes, images);
    else if (type === 'consolidate') await consolidate(writer, changes, images);
    else if (type === 'procedure') for (const change of changes) await call(writer, change, images, outcomes);
    else await new LatestVersion(writer, target, images, outcomes.routeOf, outcomes.report).apply(changes);
  }
}

/** The same for changes that are merged into the target together. Undefined for those that are written as they are. */
function mergeOf({ subscription: { name, reshaping, target }, buried }: TargetTable): string | undefined {
  if (reshaping.peer) return `\0${formatTableName(buried ?? target)}`;
  return reshaping.type === 'summary' || reshaping.type === 'consolidate' || reshaping.type === 'procedure'
    ? name
    : undefined;
}

async function withLookUps(writer: RowWriter, run: Work[], images: Images): Promise<Work[]> {
  const late = run.filter((work) => work.kind === 'late');
  if (late.length === 0) return run;
  const made = await new LookUps(writer).map(
    late,
    ({ route }) => route.mapper!,
    ({ record, index, route }) => toWrites(record, index, route, images),
  );
  for (const work of made) if (work.kind === 'unwritable') throw work.error;
  let next = 0;
  return run.map((work) => (work.kind === 'late' ? made[next++]! : work));
}

async function call(writer: RowWriter, change: Change, images: Images, outcomes: Outcomes): Promise<void> {
  const code = await callProcedure(writer, change, images);
  if (code === 0) return;
  const reason = code === DUPLICATE ? 'DUPLICATE' : 'NOTFOUND';
  if (!outcomes.overrides(change, { reason, summary: `the procedure returned the code ${code}`, found: null })) return;
  if (
    change.kind === 'delete' ||
    (await callProcedure(writer, change, images, code === DUPLICATE ? 'update' : 'insert')) === 0
  )
    return;
  throw fault('38000', 'the procedure reported a conflict again when the change was forced');
}

export async function runUserStatement(writer: RowWriter, { record, route }: Late, bytes: Buffer): Promise<void> {
  const statement = statementFor(record, route);
  if (!statement) return;
  const { row } = route.mapper!;
  row.read(record.transaction, record.operation, bytes, record.start, record.end);
  const { parameter } = writer.dialect.routines;
  await writer.execute(
    new Sql(
      statement.parts,
      statement.values.map((value) => parameter(value.type, value.evaluate(row))),
    ),
  );
}
