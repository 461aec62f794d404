import { NO_IMAGE } from '../model/batch.ts';
import { UNSENT } from '../wire/row-images.ts';
import type { Change, Write } from './change.ts';
import type { Images } from './images.ts';
import type { TargetTable } from './routes.ts';

/** The net effect of consecutive changes to one key. Its precondition holds only if all of theirs would. */
export interface Net extends Write {
  layer: number;
  first: Change;
  /** The changes folded into it after the first. */
  rest: Change[] | undefined;
}

/** Layers are written in order. Within one, no two nets touch the same row. */
export type Layers = Net[][];

interface TableState {
  /** The newest net for each key, by its hash. */
  nets: Map<number, Net>;
  /** Nothing may go below `floor`. */
  floor: number;
  top: number;
}

/** With `merge` off, every change stays a write of its own, and only changes to different rows are reordered. */
export function fold(changes: Change[], images: Images, merge: boolean): Layers {
  const layers: Layers = [];
  const tables = new Map<TargetTable, TableState>();
  const searched = new Set<TargetTable>();
  for (const { kind, target } of changes) if (kind !== 'insert') searched.add(target);
  let floor = 0;

  for (const change of changes) {
    const { target } = change;
    let state = tables.get(target);
    if (!state) {
      state = { nets: new Map(), floor: 0, top: -1 };
      tables.set(target, state);
    }
    let layer = Math.max(floor, state.floor);
    const net: Net = toNet(change);
    if (target.order === 'group') {
      layer = layers.length;
      floor = layer + 1;
    } else if (target.order === 'table' || change.kind === 'truncate') {
      layer = Math.max(layer, state.top + 1);
      state.floor = layer + 1;
    } else if (target.key.length > 0 || searched.has(target)) {
      const hash = rowHash(change, images);
      const earlier = state.nets.get(hash);
      if (earlier && earlier.layer >= layer) {
        if (merge && absorb(earlier, change, images)) continue;
        layer = earlier.layer + 1;
      }
      const moved = movedHash(change, images);
      if (moved !== undefined) {
        layer = Math.max(layer, (state.nets.get(moved)?.layer ?? -1) + 1);
        state.nets.set(moved, net);
      }
      state.nets.set(hash, net);
    }
    net.layer = layer;
    state.top = Math.max(state.top, layer);
    if (layer === layers.length) layers.push([]);
    layers[layer]!.push(net);
  }
  return layers;
}

function toNet(first: Change): Net {
  const { kind, target, key, check, values, newKey, partition } = first;
  return { kind, target, key, check, values, newKey, partition, layer: 0, first, rest: undefined };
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

/** Folds the change into the net, unless the two must be written apart. */
function absorb(net: Net, change: Change, images: Images): boolean {
  const { target } = net;
  if (target.key.length === 0 || net.newKey !== NO_IMAGE || change.newKey !== NO_IMAGE) return false;
  const rowExists = net.kind === 'insert' || net.kind === 'update';
  if (change.kind === 'insert' ? net.kind !== 'absent' : !rowExists) return false;
  if (!images.sameKey(target, net.key, change.key) || !inheritCheck(net, change, images)) return false;

  if (change.kind === 'insert') {
    net.kind = 'insert';
    net.values = change.values;
  } else if (change.kind === 'update') {
    net.values = overlay(net.values, change.values, target.columns.length, images);
  } else {
    net.kind = net.kind === 'insert' ? 'absent' : 'delete';
    net.values = NO_IMAGE;
  }
  if (net.rest) net.rest.push(change);
  else net.rest = [change];
  return true;
}

/**
 * What the change expects of a column must be what the net leaves there. Where the net says nothing of the column,
 * the expectation passes to the net.
 */
function inheritCheck(net: Net, change: Change, images: Images): boolean {
  if (change.check === NO_IMAGE) return true;
  const { columns, isKey } = net.target;
  let inherits = false;
  for (let column = 0; column < columns.length; column++) {
    const expected = images.cells[change.check + column]!;
    if (expected === UNSENT || isKey[column]) continue;
    let known = images.cells[net.values + column]!;
    if (known === UNSENT && net.check !== NO_IMAGE) known = images.cells[net.check + column]!;
    if (known === UNSENT ? net.kind === 'insert' : !images.sameCell(known, expected)) return false;
    inherits ||= known === UNSENT;
  }
  if (!inherits) return true;
  const check = net.check === NO_IMAGE ? images.create(columns.length) : images.clone(net.check, columns.length);
  const { cells } = images;
  for (let column = 0; column < columns.length; column++) {
    if (cells[net.values + column] === UNSENT && cells[check + column] === UNSENT)
      cells[check + column] = cells[change.check + column]!;
  }
  net.check = check;
  return true;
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
