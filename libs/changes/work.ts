import { DatabaseError, isRefusal } from '../engines/engine.ts';
import { DELETE, INSERT, TRUNCATE } from '../model/change.ts';
import { onlyAppends } from '../model/reshaping.ts';
import type { Statement } from '../reshape/mapping.ts';
import type { ChangeRecord } from '../wire/record-reader.ts';
import { type Change, conditionalWrite, toChange, type Unwritable } from './change.ts';
import type { Images } from './images.ts';
import type { Route } from './routes.ts';
import type { TargetTable } from './target-table.ts';

/** A record that comes to no write, or to more than one. */
export interface Several {
  kind: 'several';
  record: ChangeRecord;
  index: number;
  target: TargetTable;
  changes: Change[];
}

/** A record whose effect depends on what the target holds by then, so that only the judged path can apply it. */
export interface Late {
  kind: 'late';
  record: ChangeRecord;
  index: number;
  target: TargetTable;
  route: Route;
}

/** What there is to do for one record. */
export type Work = Change | Several | Late | Unwritable;

export function toWork(record: ChangeRecord, index: number, route: Route | DatabaseError, images: Images): Work {
  if (route instanceof DatabaseError) return { kind: 'unwritable', record, index, error: route };
  if (route.mapper && isLate(record, route)) return { kind: 'late', record, index, target: route.target, route };
  return toWrites(record, index, route, images);
}

export function toWrites(
  record: ChangeRecord,
  index: number,
  route: Route,
  images: Images,
): Change | Several | Unwritable {
  const { mapper, target } = route;
  if (!mapper) return toChange(record, index, route, images);
  const made: (Change | Unwritable)[] = [];
  try {
    mapper.map(record, images, (operation, cells) =>
      made.push(conditionalWrite(record, index, route, images, operation, cells)),
    );
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { kind: 'unwritable', record, index, error };
  }
  if (made.length === 1) return made[0]!;
  return (
    made.find(({ kind }) => kind === 'unwritable') ?? {
      kind: 'several',
      record,
      index,
      target,
      changes: made as Change[],
    }
  );
}

/** The user's own SQL for the record, if there is any. */
export function statementFor(
  { operation, shape, transaction }: ChangeRecord,
  { mapper }: Route,
): Statement | undefined {
  const { statements } = mapper!.mapping;
  if (shape.note) return statements.transaction;
  if (operation === TRUNCATE || transaction.isSnapshot) return undefined;
  return statements[operation === INSERT ? 'insert' : operation === DELETE ? 'delete' : 'update'];
}

function isLate(record: ChangeRecord, route: Route): boolean {
  const { rule, lookUps } = route.mapper!.mapping;
  const { type } = rule;
  if (lookUps.size > 0 || type === 'summary' || type === 'consolidate' || type === 'procedure' || record.shape.note)
    return true;
  if (record.operation === TRUNCATE)
    return onlyAppends(rule) ? record.shape.partition !== undefined : type === 'ccd' || rule.origin !== undefined;
  return rule.sql !== undefined && statementFor(record, route) !== undefined;
}

/** The writes of work that needs no judging to be known. */
export function changesOf(all: Work[]): Change[] {
  const changes: Change[] = [];
  for (const work of all) {
    if (work.kind === 'several') for (const change of work.changes) changes.push(change);
    else if (work.kind !== 'late' && work.kind !== 'unwritable') changes.push(work);
  }
  return changes;
}
