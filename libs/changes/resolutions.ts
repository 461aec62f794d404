import type { ExceptionStatus } from '../control/exceptions.ts';
import { fault } from '../engines/engine.ts';
import { NO_IMAGE } from '../model/batch.ts';
import type { RowValues } from '../model/change.ts';
import { canonicalValue } from '../model/conversion.ts';
import { findByName } from '../model/names.ts';
import type { Column } from '../model/table.ts';
import { exitValue, runExit, type Toolbox } from '../reshape/toolbox.ts';
import { type Change, type Write, wholeRow } from './change.ts';
import { type Finding, forcedWrites } from './conflicts.ts';
import type { Images } from './images.ts';
import { exactNumber } from './merges.ts';
import type { Route } from './routes.ts';
import type { TargetTable } from './target-table.ts';

export interface Resolution {
  /** Absent if nothing was lost: the rows differed in delta columns alone. */
  status?: ExceptionStatus;
  writes: Write[];
}

export const sameValue = (a: string | null | undefined, b: string | null | undefined, column: Column) =>
  a === b ||
  (typeof a === 'string' &&
    typeof b === 'string' &&
    canonicalValue(a, column, column) === canonicalValue(b, column, column));

/** What the target's delta columns come to once an update's differences are added. A NULL is not added to. */
export function addedDeltas(target: TargetTable, before: RowValues, after: RowValues, found: RowValues): RowValues {
  const sums: RowValues = {};
  for (const given of target.subscription.reshaping.delta ?? []) {
    const name = findByName(target.columns, given)?.name ?? given;
    const [was, is, has] = [before, after, found].map((row) =>
      typeof row[name] === 'string' ? exactNumber(row[name], name) : undefined,
    );
    if (was && is && has) sums[name] = has.plus(is).minus(was).toFixed();
  }
  return sums;
}

/** Settles a conflict by the subscription's `resolve` and `delta`. Undefined leaves it to an action that halts. */
export function resolve(
  change: Change,
  finding: Finding,
  route: Route,
  images: Images,
  tools?: Toolbox,
): Resolution | undefined {
  const { target, kind } = change;
  const { conflictAction, reshaping } = target.subscription;
  const { found } = finding;
  const before = kind === 'insert' ? null : images.values(target, change.key);
  const after = kind === 'delete' ? null : images.values(target, wholeRow(change, route, images));
  const sums = before && after && found && !finding.occupant ? addedDeltas(target, before, after, found) : {};
  const hasSums = Object.keys(sums).length > 0;
  const update = (values: RowValues, newKey = NO_IMAGE): Write => ({
    ...change,
    kind: 'update',
    values: images.of(target, values),
    newKey,
  });
  // Someone may write the row between the test and this write.
  const guarded = (writes: Write[]) => writes.map((write) => guard(write, change, finding, images));
  if (hasSums && agreesBut(sums, change, found!, images)) {
    const writes = guarded([update({ ...images.values(target, change.values), ...sums }, change.newKey)]);
    // A difference that the row takes along to another key must be looked for there.
    return { status: change.newKey === NO_IMAGE ? undefined : 'forced', writes };
  }
  const winner = reshaping.resolve
    ? winnerOf(change, before, after, found ?? finding.occupant ?? null, tools)
    : conflictAction;
  if (winner === 'target' || winner === 'ignore') {
    // With no key, the other end cannot find the row that lost, so the two stay apart.
    const isClosed = reshaping.twoWay?.settles || (winner === 'target' && target.key.length > 0);
    const status = isClosed ? 'overruled' : 'open';
    return { status, writes: hasSums ? guarded([update(sums)]) : [] };
  }
  if (typeof winner === 'string' && winner !== 'source' && winner !== 'force') return undefined;
  const isAsSent = typeof winner === 'string' && !hasSums;
  const row = isAsSent
    ? NO_IMAGE
    : images.of(target, { ...(after ?? found), ...sums, ...(typeof winner === 'object' && winner) });
  const winning: Change = isAsSent
    ? change
    : { ...change, kind: kind === 'delete' ? 'update' : kind, values: row, whole: row };
  return { status: 'forced', writes: guarded(forcedWrites(winning, finding, route, images)) };
}

function agreesBut(sums: RowValues, { target, check }: Change, found: RowValues, images: Images): boolean {
  const expected = images.values(target, check);
  return target.columns.every(
    (column) =>
      Object.hasOwn(sums, column.name) ||
      !Object.hasOwn(expected, column.name) ||
      sameValue(expected[column.name], found[column.name], column),
  );
}

function guard(write: Write, change: Change, { found, occupant }: Finding, images: Images): Write {
  if (write.kind === 'insert') return write;
  const row = change.kind === 'insert' || write.key === change.key ? found : occupant;
  return { ...write, check: row ? images.of(change.target, row) : change.check };
}

function winnerOf(
  change: Change,
  before: RowValues | null,
  after: RowValues | null,
  found: RowValues | null,
  tools?: Toolbox,
) {
  const { target, kind } = change;
  const { name: subscription, reshaping } = target.subscription;
  const rule = reshaping.resolve!;
  if (typeof rule === 'string') return rule;
  if ('exit' in rule) {
    return runExit(rule.exit, () => {
      const operation = kind as 'insert' | 'update' | 'delete';
      const winner = tools!.exit(rule.exit).conflict!({ subscription, operation, before, after, found });
      if (winner === 'source' || winner === 'target') return winner;
      if (typeof winner !== 'object' || !winner || winner instanceof Promise)
        throw new Error('`conflict` must return "source", "target" or a row');
      for (const value of Object.values(winner)) exitValue(value);
      return winner;
    });
  }
  const column = findByName(target.columns, 'largest' in rule ? rule.largest : rule.smallest);
  if (!column) throw fault('42703', 'the column that `resolve` names is not in both tables');
  const [ours, theirs] = [after, found].map((row) => row?.[column.name] ?? null);
  const order =
    ours === null || theirs === null
      ? Number(ours !== null) - Number(theirs !== null)
      : tools!.language.compareValues(column)(ours!, theirs!);
  return ('largest' in rule ? order > 0 : order < 0) ? 'source' : 'target';
}
