import sql from 'sql-template-tag';
import { formatPosition, type Position, parsePosition } from '../model/position.ts';
import type { Control } from './control.ts';

export const SPILL = 'qrelay_spill';
const ROWS_PER_READ = 5000;

/** Where a spilled body sorts. Parts tell apart the bodies of one large transaction. */
export interface SpillKey {
  position: Position;
  part: number;
}

/** Keeps the changes of tables that are not active, as message bodies. */
export function storeSpill(
  control: Control,
  queue: string,
  bodies: (SpillKey & { subscription: string; body: Buffer })[],
) {
  return control.insert(
    SPILL,
    bodies.map(({ subscription, position, part, body }) => ({
      recvq: queue,
      subname: subscription,
      src_commit_lsn: formatPosition(position),
      part,
      body_size: body.length,
      body,
    })),
  );
}

/** Removes and returns the subscription's oldest bodies, up to about `maxBytes`. Undefined when none is left. */
export async function takeSpill(control: Control, queue: string, subscription: string, maxBytes: number) {
  const order = 'src_commit_lsn, part';
  const own = sql`recvq = ${queue} AND subname = ${subscription}`;
  const sizes = await control.select(SPILL, own, { columns: `${order}, body_size`, order, limit: ROWS_PER_READ });
  let bytes = 0;
  const last =
    sizes.find(({ body_size }) => {
      bytes += Number(body_size);
      return bytes >= maxBytes;
    }) ?? sizes.at(-1);
  if (!last) return undefined;
  const lsn = last.src_commit_lsn;
  const taken = sql`${own} AND src_commit_lsn <= ${lsn} AND (src_commit_lsn < ${lsn} OR part <= ${last.part})`;
  const rows = await control.select<{ body: Buffer }>(SPILL, taken, { columns: 'body', order });
  await control.delete(SPILL, taken);
  const key: SpillKey = { position: parsePosition(lsn!), part: Number(last.part) };
  const next = sizes[sizes.indexOf(last) + 1];
  const mayBeCut = next ? next.src_commit_lsn === lsn : sizes.length === ROWS_PER_READ;
  return { key, mayBeCut, bytes: Buffer.concat(rows.map(({ body }) => body)) };
}
