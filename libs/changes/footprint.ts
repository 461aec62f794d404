import { NO_IMAGE } from '../model/batch.ts';
import type { Footprint } from '../scheduling/footprint.ts';
import { keepsUniques } from './change.ts';
import { type Layers, mayMeetAnyRow, movedHash, type Net, rowHash } from './fold.ts';
import type { Images } from './images.ts';
import type { TargetTable } from './target-table.ts';

/**
 * Adds the hashes of the key values that the net touches. The old value of a secondary unique key is in the log only
 * with before images; a group that runs into one fails early and runs again in its turn.
 */
function addKeys(keys: number[], net: Net, images: Images): void {
  const { target } = net;
  if (net.kind === 'truncate') return;
  if (target.key.length > 0) keys.push(rowHash(net, images));
  if (net.newKey !== NO_IMAGE) keys.push(movedHash(net, images)!);
  if (target.key.length > 0 && keepsUniques(net, images)) return;
  for (let i = 0; i < target.uniques.length; i++) {
    const unique = target.uniques[i]!;
    for (const image of net.key === net.values ? [net.key] : [net.key, net.values]) {
      if (image !== NO_IMAGE && images.hasValues(image, unique))
        keys.push(images.hash(target, image, unique, target.seed + i + 1));
    }
  }
}

export function footprintOf(layers: Layers, images: Images): Footprint {
  const keys: number[] = [];
  const tables: number[] = [];
  const exclusive = new Set<number>();
  let alone = false;
  for (const layer of layers) {
    for (const net of layer) {
      const { target, kind } = net;
      tables[target.ordinal] = target.seed;
      alone ||= target.order === 'group' || kind === 'truncate' || Boolean(target.cascade?.further.length);
      // Identical rows are told apart only by the order in which they are changed.
      if (target.exclusive || (target.key.length === 0 && kind !== 'insert') || mayMeetAnyRow(net, images))
        exclusive.add(target.seed);
      addKeys(keys, net, images);
    }
  }
  const sorted = (hashes: Iterable<number>) => new Int32Array(hashes).sort();
  return { alone, keys: sorted(keys), tables: sorted(tables.flat()), exclusive: sorted(exclusive) };
}

/** Parts the nets that touch none of the contested keys from those that do, or that must follow one that does. */
export function splitAround(contested: Int32Array, layers: Layers, images: Images): [free: Layers, held: Layers] {
  const blocked = new Set(contested);
  const blockedTables = new Set<TargetTable>();
  const free: Layers = layers.map(() => []);
  const held: Layers = layers.map(() => []);
  const keys: number[] = [];
  for (const layer of layers) {
    for (const net of layer) {
      keys.length = 0;
      addKeys(keys, net, images);
      // The rows of a table with no key have no hashes here to tell which of them follow which.
      const keepsOrder = net.target.order !== 'free' || net.target.key.length === 0;
      let waits = keepsOrder && blockedTables.has(net.target);
      for (const key of keys) waits ||= blocked.has(key);
      (waits ? held : free)[net.layer]!.push(net);
      if (!waits) continue;
      for (const key of keys) blocked.add(key);
      blockedTables.add(net.target);
    }
  }
  return [free, held];
}
