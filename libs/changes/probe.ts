import { isDeepStrictEqual } from 'node:util';
import type { RowWriter } from '../engines/target.ts';
import { NO_IMAGE } from '../model/batch.ts';
import { toBatches } from './batches.ts';
import type { Write } from './change.ts';
import type { Finding } from './conflicts.ts';
import type { Net } from './fold.ts';
import type { Images } from './images.ts';

/** Finds the nets whose precondition fails, or whose new key is taken. */
export async function probe(writer: RowWriter, layer: Net[], images: Images): Promise<Map<Net, Finding>> {
  const misses = async <W extends Write>(writes: W[]) => {
    const batches = toBatches(writes, images);
    const missed = batches.length === 0 ? [] : await writer.probe(batches, images);
    return missed.flatMap((own, i) => own.map(({ index, found }) => [batches[i]!.rows[index]!, found] as const));
  };
  const testable = layer.filter(
    ({ kind, target }) => kind !== 'truncate' && !target.cascade && (kind !== 'insert' || target.key.length > 0),
  );
  const findings = new Map<Net, Finding>();
  for (const [net, found] of await misses(testable)) findings.set(net, { found });

  const moves = testable.filter(({ newKey }) => newKey !== NO_IMAGE);
  const lookUp = (net: Net, key: number) => ({
    ...net,
    net,
    kind: 'absent' as const,
    key,
    check: NO_IMAGE,
    values: NO_IMAGE,
    newKey: NO_IMAGE,
  });
  const occupied = await misses(moves.map((net) => lookUp(net, net.newKey)));
  const current = new Map(
    (await misses(occupied.map(([{ net }]) => lookUp(net, net.key)))).map(([{ net }, row]) => [net, row]),
  );
  for (const [{ net }, occupant] of occupied) {
    // A key that changes only in a way the target ignores, such as letter case, finds its own row in the way.
    if (!isDeepStrictEqual(occupant, current.get(net))) findings.set(net, { ...findings.get(net), occupant });
  }
  return findings;
}
