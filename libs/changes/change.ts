import { type DatabaseError, fault } from '../engines/engine.ts';
import { NO_IMAGE, type RowWrite, type WriteKind } from '../model/batch.ts';
import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../model/change.ts';
import type { Partition } from '../model/shape.ts';
import type { ChangeRecord } from '../wire/record-reader.ts';
import { ImageReader, malformedRow, OLD_IMAGE, type RowCells, UNSENT } from '../wire/row-images.ts';
import type { Images } from './images.ts';
import type { Route } from './routes.ts';
import type { TargetTable } from './target-table.ts';

export interface Write extends RowWrite {
  kind: WriteKind;
  target: TargetTable;
  /** The image of the key that an update moves its row to, if it changes the key. */
  newKey: number;
  partition: Partition | undefined;
}

/** A logged change as a conditional write: the subscription's conflict rule is in its `check`. */
export interface Change extends Write {
  record: ChangeRecord;
  /** Its place among the changes that are applied together. */
  index: number;
  /** Where the last fold put it. */
  layer: number;
  slot: number;
  /** Set on a net that stands for several changes. */
  folded: Change[] | undefined;
  /** The whole row after it, where that cannot be read from the record again. */
  whole: number;
}

/** A change that cannot be turned into a write at all. */
export interface Unwritable {
  kind: 'unwritable';
  record: ChangeRecord;
  index: number;
  error: DatabaseError;
}

/** Whether an update that has a `check` leaves the column as it finds it. */
export const keeps = ({ check, values }: Write, column: number, images: Images) =>
  images.sameCell(images.cells[check + column]!, images.cells[values + column]!);

/** Whether the write is sure neither to free nor to take a value of any unique key. */
export function keepsUniques(write: Write, images: Images): boolean {
  if (write.kind !== 'update' || write.check === NO_IMAGE || write.newKey !== NO_IMAGE) return false;
  for (const unique of write.target.uniques)
    for (const column of unique) if (!keeps(write, column, images)) return false;
  return true;
}

const reader = new ImageReader();

export function toChange(record: ChangeRecord, index: number, route: Route, images: Images): Change | Unwritable {
  if (record.operation !== TRUNCATE) reader.read(images.bytes, record.start, record.end, record.shape);
  return conditionalWrite(record, index, route, images, record.operation, reader);
}

/** `row` is in the order of the route's columns. */
export function conditionalWrite(
  record: ChangeRecord,
  index: number,
  route: Route,
  images: Images,
  operation: Operation,
  row: RowCells,
): Change | Unwritable {
  const { target } = route;
  const change: Change = {
    kind: 'truncate',
    target,
    key: NO_IMAGE,
    check: NO_IMAGE,
    values: NO_IMAGE,
    newKey: NO_IMAGE,
    partition: undefined,
    record,
    index,
    layer: 0,
    slot: 0,
    folded: undefined,
    whole: NO_IMAGE,
  };
  if (operation === TRUNCATE) {
    change.partition = record.shape.partition;
    return change;
  }
  if (row.hasAfter === (operation === DELETE)) throw malformedRow();
  if (operation === INSERT) {
    change.kind = 'insert';
    change.key = change.values = change.whole = mapImage(row.after, route, images);
    return change;
  }

  const { conflictRule } = target.subscription;
  const checksAll = conflictRule === 'A' || target.key.length === 0;
  const checksChanged = conflictRule === 'C' && operation === UPDATE && !checksAll;
  const error =
    route.keyFault ??
    ((checksAll || checksChanged) && row.beforeRole !== OLD_IMAGE ? noBeforeImage(target) : undefined);
  if (error) return { kind: 'unwritable', record, index, error };
  const before = row.beforeRole ? mapImage(row.before, route, images) : NO_IMAGE;
  change.key = before;
  if (checksAll) change.check = before;
  if (operation === DELETE) {
    if (before === NO_IMAGE) throw malformedRow();
    change.kind = 'delete';
    return change;
  }

  change.kind = 'update';
  change.values = mapImage(row.after, route, images);
  if (route.mapper)
    change.whole =
      checksChanged || target.immutable.length > 0 ? images.clone(change.values, target.columns.length) : change.values;
  if (before === NO_IMAGE) change.key = change.values;
  else if (movesKey(change, images)) change.newKey = wholeRow(change, route, images);
  // A row must not take a difference along to another key unseen, where the two ends are to agree.
  if (checksChanged && change.newKey !== NO_IMAGE && target.subscription.reshaping.twoWay) change.check = before;
  else if (checksChanged) keepChangedOnly(change, images);
  if (target.immutable.length > 0) spareImmutable(change, before, images);
  return change;
}

function noBeforeImage({ subscription, key }: TargetTable): DatabaseError {
  const need = key.length === 0 ? 'a table with no key' : `rule ${subscription.conflictRule}`;
  return fault(
    '55000',
    `the change was logged without its old row, which ${need} needs; \`qrelay setup\` arranges that for later changes`,
  );
}

function mapImage(source: Int32Array, { mapping, target }: Route, images: Images): number {
  const image = images.create(target.columns.length);
  const { cells } = images;
  for (let column = 0; column < mapping.length; column++) {
    if (mapping[column]! >= 0) cells[image + mapping[column]!] = source[column]!;
  }
  return image;
}

/** The row after the change, with whatever the old row adds to it. */
export function wholeRow({ record, whole }: Change, route: Route, images: Images): number {
  if (whole !== NO_IMAGE) return whole;
  reader.read(images.bytes, record.start, record.end, record.shape);
  return mapImage(
    route.mapping.map((_, column) => reader.latest(column)),
    route,
    images,
  );
}

function movesKey({ target, key, values }: Change, images: Images): boolean {
  for (const column of target.key) {
    const after = images.cells[values + column]!;
    if (after !== UNSENT && !images.sameCell(images.cells[key + column]!, after)) return true;
  }
  return false;
}

/** Rule C neither compares nor writes what the source left alone, so the target may differ there. */
function keepChangedOnly(change: Change, images: Images): void {
  const width = change.target.columns.length;
  change.check = images.create(width);
  const { cells } = images;
  for (let column = 0; column < width; column++) {
    const before = cells[change.key + column]!;
    const after = cells[change.values + column]!;
    if (after === UNSENT || images.sameCell(before, after)) cells[change.values + column] = UNSENT;
    else cells[change.check + column] = before;
  }
}

/** A column that refuses updates is left out when it has not changed, and compared when there is no telling. */
function spareImmutable(change: Change, before: number, images: Images): void {
  const { target } = change;
  for (const column of target.immutable) {
    const after = images.cells[change.values + column]!;
    const old = before === NO_IMAGE ? UNSENT : images.cells[before + column]!;
    if (after === UNSENT || (target.isKey[column] && change.newKey === NO_IMAGE)) continue;
    if (old === UNSENT) {
      if (change.check === NO_IMAGE) change.check = images.create(target.columns.length);
      images.cells[change.check + column] = after;
    } else if (!images.sameCell(old, after)) continue;
    images.cells[change.values + column] = UNSENT;
  }
}
