import { NO_IMAGE } from '../model/batch.ts';
import { UNSENT } from '../wire/row-images.ts';
import type { Change, Write } from './change.ts';
import type { Images } from './images.ts';
import type { TargetTable } from './target-table.ts';

/**
 * The net effect of consecutive changes to one key. Its precondition holds only if all of theirs would. Most keys
 * change once, so a change serves as its own net until another is folded into it.
 */
export type Net = Change;

/** Layers are written in order. Within one, no two nets touch the same row. */
export type Layers = Net[][];

interface TableState {
  /** The newest net for each key, by its hash. */
  nets: Map<number, Net>;
  /** Nothing may go below `floor`. */
  floor: number;
  top: number;
  /** Then no two changes can meet. */
  onlyInserts: boolean;
  /** Set while the table's last change is a delete. Those of one cascade can share a statement. */
  deleting?: TargetTable;
}

/** With `merge` off, every change stays a write of its own, and only changes to different rows are reordered. */
export function fold(changes: Change[], images: Images, merge: boolean): Layers {
  const layers: Layers = [];
  const tables: TableState[] = [];
  for (const { kind, target } of changes) {
    tables[target.ordinal] ??= { nets: new Map(), floor: 0, top: -1, onlyInserts: true, deleting: undefined };
    if (kind !== 'insert') tables[target.ordinal]!.onlyInserts = false;
  }
  let floor = 0;

  for (const change of changes) {
    const { target } = change;
    const state = tables[target.ordinal]!;
    let layer = Math.max(floor, state.floor);
    if (target.order === 'group' || target.cascade?.further.length) {
      layer = layers.length;
      floor = layer + 1;
    } else if (target.cascade && change.kind === 'delete' && state.deleting === target) {
      layer = Math.max(floor, state.top);
      state.floor = layer + 1;
    } else if (target.order === 'table' || change.kind === 'truncate' || mayMeetAnyRow(change, images)) {
      layer = Math.max(layer, state.top + 1);
      state.floor = layer + 1;
    } else if (!state.onlyInserts) {
      const hash = rowHash(change, images);
      const earlier = state.nets.get(hash);
      if (earlier && earlier.layer >= layer) {
        if (merge && canAbsorb(earlier, change, images)) {
          const net = earlier.folded ? earlier : { ...earlier, folded: [earlier] };
          if (net !== earlier) state.nets.set(hash, net);
          layers[net.layer]![net.slot] = net;
          absorb(net, change, images);
          continue;
        }
        layer = earlier.layer + 1;
      }
      const moved = movedHash(change, images);
      if (moved !== undefined) {
        layer = Math.max(layer, (state.nets.get(moved)?.layer ?? -1) + 1);
        state.nets.set(moved, change);
      }
      state.nets.set(hash, change);
    }
    state.top = Math.max(state.top, layer);
    state.deleting = change.kind === 'delete' ? target : undefined;
    if (layer === layers.length) layers.push([]);
    change.layer = layer;
    change.slot = layers[layer]!.push(change) - 1;
  }
  return layers;
}

/** Whether hashes cannot tell which rows of its table the write concerns. */
export function mayMeetAnyRow({ target, key, values }: Write, images: Images): boolean {
  if (target.cascade) return true;
  if (target.caseless.length === 0 || key === NO_IMAGE) return false;
  return (
    !images.isPlainAscii(key, target.caseless) || (values !== NO_IMAGE && !images.isPlainAscii(values, target.caseless))
  );
}

/** Identifies the row that a write looks for: by its key, or by all its values where there is none. */
export function rowHash({ target, key }: Write, images: Images): number {
  return images.hash(target, key, target.key.length > 0 ? target.key : target.all, target.seed);
}

/** Identifies the row that an update leaves behind, if that is not the one it looked for. */
export function movedHash({ kind, target, key, values, newKey }: Write, images: Images): number | undefined {
  if (newKey !== NO_IMAGE) return images.hash(target, newKey, target.key, target.seed);
  if (kind !== 'update' || target.key.length > 0) return undefined;
  return images.hash(target, overlay(key, values, target.columns.length, images), target.all, target.seed);
}

function canAbsorb(net: Net, change: Change, images: Images): boolean {
  const { target } = net;
  if (target.key.length === 0 || net.newKey !== NO_IMAGE || change.newKey !== NO_IMAGE) return false;
  const rowExists = net.kind === 'insert' || net.kind === 'update';
  if (change.kind === 'insert' ? net.kind !== 'absent' : !rowExists) return false;
  if (!images.sameKey(target, net.key, change.key)) return false;
  if (change.check === NO_IMAGE) return true;
  // What the change expects of a column must be what the net leaves there, if the net says.
  for (const column of target.all) {
    const expected = images.cells[change.check + column]!;
    if (expected === UNSENT || target.isKey[column]) continue;
    const known = knownCell(net, column, images);
    if (known === UNSENT ? net.kind === 'insert' : !images.sameCell(known, expected)) return false;
  }
  return true;
}

function knownCell({ values, check }: Net, column: number, { cells }: Images): number {
  const written = cells[values + column]!;
  return written === UNSENT && check !== NO_IMAGE ? cells[check + column]! : written;
}

function absorb(net: Net, change: Change, images: Images): void {
  if (change.check !== NO_IMAGE) inheritCheck(net, change, images);
  if (change.kind === 'insert') {
    net.kind = 'insert';
    net.values = change.values;
  } else if (change.kind === 'update') {
    net.values = overlay(net.values, change.values, net.target.columns.length, images);
  } else {
    net.kind = net.kind === 'insert' ? 'absent' : 'delete';
    net.values = NO_IMAGE;
  }
  net.folded!.push(change);
}

/** Where the net says nothing of a column, what the change expects there becomes the net's own precondition. */
function inheritCheck(net: Net, change: Change, images: Images): void {
  const { all, isKey } = net.target;
  let check = NO_IMAGE;
  for (const column of all) {
    const expected = images.cells[change.check + column]!;
    if (expected === UNSENT || isKey[column] || knownCell(net, column, images) !== UNSENT) continue;
    if (check === NO_IMAGE)
      check = net.check === NO_IMAGE ? images.create(all.length) : images.clone(net.check, all.length);
    images.cells[check + column] = expected;
  }
  if (check !== NO_IMAGE) net.check = check;
}

/** `upper`, with its unsent cells filled from `lower`. Neither is changed, because a net may have to be unfolded. */
function overlay(lower: number, upper: number, width: number, images: Images): number {
  let result = upper;
  for (let column = 0; column < width; column++) {
    if (images.cells[upper + column] !== UNSENT || images.cells[lower + column] === UNSENT) continue;
    if (result === upper) result = images.clone(upper, width);
    images.cells[result + column] = images.cells[lower + column]!;
  }
  return result;
}
