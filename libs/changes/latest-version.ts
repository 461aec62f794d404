import type { ExceptionStatus } from '../control/exceptions.ts';
import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import type { RowValues } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import { VERSION_COLUMNS, VERSION_TIME, versionOf } from '../model/versions.ts';
import { type Change, wholeRow } from './change.ts';
import type { Conflict } from './conflicts.ts';
import type { Images } from './images.ts';
import { addedDeltas, sameValue } from './resolutions.ts';
import type { Route } from './routes.ts';
import { type Edit, RowStore } from './row-store.ts';
import type { TargetTable } from './target-table.ts';

export type Report = (change: Change, conflict: Conflict, status: ExceptionStatus, unsettled?: RowValues[]) => void;

/** One key's row and tombstone, as they were found and as they stand now. */
interface Place {
  key: RowValues;
  found?: RowValues;
  row?: RowValues;
  foundTombstone?: RowValues;
  tombstone?: RowValues;
  /** The version that the source had when it deleted the row. */
  deletedAt?: string;
}

/**
 * Applies a peer's changes to one table and its tombstones. Each key ends with the latest version that it has seen,
 * whatever order they came in, and has a row unless its tombstone is later.
 */
export class LatestVersion {
  private readonly places = new Map<string, Place>();
  private readonly rows: RowStore;
  private readonly tombstones: RowStore;

  constructor(
    writer: RowWriter,
    { table, tombstones, buried, subscription }: TargetTable,
    private readonly images: Images,
    private readonly routeOf: (change: Change) => Route,
    private readonly report: Report,
  ) {
    this.rows = new RowStore(writer, buried ?? table, subscription.key);
    this.tombstones = new RowStore(writer, tombstones?.table ?? table, subscription.key);
  }

  async apply(changes: Change[]): Promise<void> {
    const { images, rows, tombstones } = this;
    const steps = changes.map((change) => {
      const { kind, target, key } = change;
      if (kind === 'truncate')
        throw fault('0A000', 'TRUNCATE leaves no tombstones, so peers cannot agree on it; use DELETE');
      const before = kind === 'insert' ? undefined : images.values(target, key);
      const after =
        kind === 'delete' ? undefined : images.values(target, wholeRow(change, this.routeOf(change), images));
      return { change, before, after, from: before && this.placeOf(before), to: after && this.placeOf(after) };
    });
    const places = [...this.places.values()];
    const keys = places.map(({ key }) => key);
    // In this order: a delete that commits between the two must not look like a key that was never there.
    const [found, buried] = [
      await rows.fetch(keys),
      await tombstones.fetch(keys.map((key) => respelt(key, tombstones))),
    ];
    for (const [i, place] of places.entries())
      Object.assign(place, { found: found[i], row: found[i], foundTombstone: buried[i], tombstone: buried[i] });
    for (const { change, before, after, from, to } of steps) {
      if (change.target.buried) {
        if (to) this.bury(change, to, after!);
      } else {
        if (from && from !== to) this.vacate(change, from, before!, after);
        if (to) this.put(change, to, from === to ? before : undefined, after!);
      }
    }
    const edits = (pairs: Edit[]) => pairs.filter(({ found, wanted }) => found !== wanted);
    const { delta = [] } = changes.find(({ target }) => target.tombstones)?.target.subscription.reshaping ?? {};
    const guarded = [
      ...VERSION_COLUMNS,
      ...delta.map((name) => findByName(changes.find(({ target }) => target.tombstones)!.target.columns, name)!.name),
    ];
    await rows.store(edits(places.map(({ found, row }) => ({ found, wanted: row }))), guarded);
    await tombstones.store(
      edits(places.map((place) => ({ found: place.foundTombstone, wanted: place.tombstone }))),
      VERSION_COLUMNS,
    );
  }

  private placeOf(row: RowValues): Place {
    const key = respelt(row, this.rows);
    const id = this.rows.identify(key);
    return this.places.get(id) ?? this.places.set(id, { key }).get(id)!;
  }

  /** The row goes when its tombstone comes. One whose key moves goes at once, to free its unique values. */
  private vacate(change: Change, place: Place, before: RowValues, after: RowValues | undefined): void {
    const isExpected = versionOf(place.row) === versionOf(before);
    place.deletedAt = versionOf(before);
    if (isExpected) place.row = undefined;
    else if (after && place.row && versionOf(place.row) < versionOf(after)) this.remove(change, place);
  }

  private bury(change: Change, place: Place, tombstone: RowValues): void {
    if (versionOf(tombstone) > versionOf(place.tombstone)) place.tombstone = tombstone;
    if (!place.row) return;
    if (versionOf(place.row) < versionOf(tombstone)) this.remove(change, place);
    else if (place.deletedAt !== undefined && !change.record.transaction.isSnapshot) this.lose(change, place);
  }

  private remove(change: Change, place: Place): void {
    this.report(
      change,
      { reason: 'CHECKFAILED', summary: 'a later delete has removed this row', found: place.row! },
      'forced',
    );
    place.row = undefined;
  }

  private lose(change: Change, { row, key }: Place, isUnsettled = false): void {
    const summary = row ? 'the target has a later version of the row' : 'the row was deleted later';
    this.report(
      change,
      { reason: 'P2PVERLOSER', summary, found: row ?? null },
      'overruled',
      isUnsettled ? [key] : undefined,
    );
  }

  private put(change: Change, place: Place, before: RowValues | undefined, after: RowValues): void {
    const { target, record } = change;
    const { row } = place;
    const { isSnapshot } = record.transaction;
    const sums = before && row ? addedDeltas(target, before, after, row) : {};
    const hasDeltas = target.subscription.reshaping.delta !== undefined;
    // Differences add up in any order, but not across a delete or an insert.
    const isUnsettled =
      hasDeltas && !isSnapshot && (before ? !row || versionOf(before) < versionOf(place.tombstone) : row !== undefined);
    const agrees = (other: RowValues) =>
      target.columns.every(
        (column) =>
          VERSION_COLUMNS.includes(column.name) ||
          Object.hasOwn(sums, column.name) ||
          sameValue(other[column.name], row![column.name], column),
      );
    if (versionOf(after) <= versionOf(row) || versionOf(after) < versionOf(place.tombstone)) {
      if (row && Object.keys(sums).length > 0) place.row = { ...row, ...sums };
      // A load meets rows that have come by another way, and later versions of them.
      const isKnown = isSnapshot ? !row || !isFirstVersion(after) || agrees(after) : row && agrees(after);
      if (!isKnown || isUnsettled) this.lose(change, place, isUnsettled);
      return;
    }
    const replacesOwn =
      row && versionOf(row) !== versionOf(before) && !agrees(before ?? after) && (!isSnapshot || isFirstVersion(row));
    if (replacesOwn || isUnsettled) {
      const reason = !row ? 'NOTFOUND' : before ? 'CHECKFAILED' : 'DUPLICATE';
      this.report(
        change,
        { reason, summary: 'a later version has replaced what the target had', found: row ?? null },
        'forced',
        isUnsettled ? [place.key] : undefined,
      );
    }
    place.row = { ...after, ...sums };
  }
}

/** Rows that are older than the group have this one. */
const isFirstVersion = (row: RowValues) => row[VERSION_TIME]!.startsWith('1970-01-01');

/** A key under the names that the store has for its columns. */
function respelt(row: RowValues, store: RowStore): RowValues {
  const names = Object.keys(row).map((name) => ({ name }));
  return Object.fromEntries(
    store.key.map((name) => [name, row[name] ?? row[findByName(names, name)?.name ?? name] ?? null]),
  );
}
