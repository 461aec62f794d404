import type { Reason } from '../control/exceptions.ts';
import { fault } from '../engines/engine.ts';
import { NO_IMAGE } from '../model/batch.ts';
import type { RowValues } from '../model/change.ts';
import { NULL, textAt, UNSENT } from '../wire/row-images.ts';
import { type Change, type Write, wholeRow } from './change.ts';
import type { Images } from './images.ts';
import type { Route } from './routes.ts';

/** What the target held instead of what a change expected. */
export interface Finding {
  /** The row with the change's key: null if there is none, and undefined if it is as expected. */
  found?: RowValues | null;
  /** The row that already has the key which an update moves to. */
  occupant?: RowValues | null;
}

export interface Conflict {
  reason: Reason;
  summary: string;
  found: RowValues | null;
}

export function conflictOf({ kind }: Change, { found, occupant }: Finding): Conflict {
  if (found === null) return { reason: 'NOTFOUND', summary: 'the row is not in the target', found };
  if (found && kind !== 'insert')
    return { reason: 'CHECKFAILED', summary: "the target's row differs from the source's old row", found };
  return {
    reason: 'DUPLICATE',
    summary: 'the target already has a row with that key',
    found: found ?? occupant ?? null,
  };
}

/** The writes that make the target's row the source's. */
export function forcedWrites(change: Change, { found, occupant }: Finding, route: Route, images: Images): Write[] {
  const { target, kind, key, newKey } = change;
  const write = (kind: Write['kind'], key: number, values = NO_IMAGE, newKey = NO_IMAGE): Write => ({
    kind,
    target,
    key,
    check: NO_IMAGE,
    values,
    newKey,
    partition: undefined,
  });
  if (kind === 'delete') return found ? [write('delete', key)] : [];
  const row = wholeRow(change, route, images);
  const over = (existing: RowValues) => withoutEqualImmutables(change, row, existing, images);
  if (kind === 'insert') return [write('update', row, over(found!))];
  if (found === null) {
    if (route.mapping.some((column) => column >= 0 && images.cells[row + column] === UNSENT)) {
      throw fault(
        '22004',
        'the row is missing, and it cannot be inserted because the log left out an unchanged large value',
      );
    }
    return [occupant ? write('update', row, over(occupant)) : write('insert', row, row)];
  }
  const eviction = occupant ? [write('delete', row)] : [];
  return [...eviction, write('update', key, found ? over(found) : change.values, newKey)];
}

/** Such a column refuses even the value that it has. */
function withoutEqualImmutables({ target }: Change, row: number, existing: RowValues, images: Images): number {
  const values = images.clone(row, target.columns.length);
  for (const column of target.immutable) {
    const cell = images.cells[row + column]!;
    const value = cell === NULL || cell === UNSENT ? null : textAt(images.bytes, cell);
    if (value === existing[target.columns[column]!.name]) images.cells[values + column] = UNSENT;
  }
  return values;
}
