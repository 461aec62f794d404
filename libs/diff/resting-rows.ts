import { isDeepStrictEqual } from 'node:util';
import type { Connections } from '../control/connections.ts';
import type { RowWriter } from '../engines/target.ts';
import { flush } from '../topology/flush.ts';
import { readBoth, type Sighting } from './look-up.ts';
import type { Readers } from './scan.ts';
import type { Row, TablePair } from './table-pair.ts';

/** A row can change and change back between two looks. Between three, with all changes delivered each time, hardly. */
const FLUSHES = 2;

/**
 * Reads the rows at both ends of a two-way table, again and again while everything on its way is delivered. A row that
 * stays as it is at both has no change in flight, so a difference between them is there to stay.
 */
export async function watchRows(
  connections: Connections,
  pair: TablePair,
  readers: Readers,
  keys: Row[],
  writer: RowWriter,
  signal: AbortSignal,
) {
  const { twoWay, peer } = pair.subscription.reshaping;
  const { maps, circle } = twoWay!;
  // Round a ring, each flush takes a change one hop further.
  const rounds = peer ? FLUSHES : Math.max(FLUSHES, maps.length);
  const resting = await readBoth(pair, readers, keys, writer);
  const moving = new Map<string, Sighting>();
  for (let round = 0; round < rounds && resting.size > 0; round++) {
    await flush(connections, maps, signal, circle);
    const now = await readBoth(
      pair,
      readers,
      [...resting.values()].map(({ key }) => key),
      writer,
    );
    for (const [text, sighting] of now) {
      if (isDeepStrictEqual(sighting, resting.get(text))) continue;
      resting.delete(text);
      moving.set(text, sighting);
    }
  }
  return { resting, moving };
}
