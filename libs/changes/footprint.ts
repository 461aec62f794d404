import { NO_IMAGE } from '../model/batch.ts';
import type { Footprint } from '../scheduling/footprint.ts';
import { type Layers, movedHash, rowHash } from './fold.ts';
import type { Images } from './images.ts';

/**
 * What the writes touch. The old value of a secondary unique key is in the log only with before images; a group
 * that runs into one fails early and runs again in its turn.
 */
export function footprintOf(layers: Layers, images: Images): Footprint {
  const keys: number[] = [];
  const tables = new Set<number>();
  const exclusive = new Set<number>();
  let alone = false;
  for (const layer of layers) {
    for (const net of layer) {
      const { target, kind } = net;
      const keyless = target.key.length === 0;
      tables.add(target.seed);
      alone ||= target.order === 'group' || kind === 'truncate';
      // Identical rows are told apart only by the order in which they are changed.
      if (target.exclusive || (keyless && kind !== 'insert')) exclusive.add(target.seed);
      if (kind === 'truncate') continue;
      if (!keyless) keys.push(rowHash(net, images));
      if (net.newKey !== NO_IMAGE) keys.push(movedHash(net, images)!);
      for (let i = 0; i < target.uniques.length; i++) {
        const unique = target.uniques[i]!;
        for (const image of [net.key, net.values]) {
          if (image !== NO_IMAGE && images.hasValues(image, unique))
            keys.push(images.hash(target, image, unique, target.seed + i + 1));
        }
      }
    }
  }
  return {
    alone,
    keys: Int32Array.from(keys).sort(),
    tables: Int32Array.from(tables).sort(),
    exclusive: Int32Array.from(exclusive).sort(),
  };
}
