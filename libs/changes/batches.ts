import { type Batch, NO_IMAGE, type WriteKind } from '../model/batch.ts';
import { UNSENT } from '../wire/row-images.ts';
import { keeps, keepsUniques, type Write } from './change.ts';
import type { Images } from './images.ts';

/** Deletes come first and inserts last, so that a unique value is freed before it is taken again. */
const KIND_ORDER: Record<WriteKind, number> = { truncate: 0, delete: 1, absent: 2, update: 3, insert: 4 };

/** Gathers writes to distinct rows into as few statements as their columns allow. */
export function toBatches<W extends Write>(writes: W[], images: Images): Batch<W>[] {
  const batches: Batch<W>[] = [];
  const byTable: { known: Map<string, Batch<W>>; lastSignature: string; last: Batch<W> | undefined }[] = [];
  for (const write of writes) {
    const { kind, target, partition } = write;
    byTable[target.ordinal] ??= { known: new Map(), lastSignature: '', last: undefined };
    const table = byTable[target.ordinal]!;
    const signature = signatureOf(write, images);
    let batch = signature === table.lastSignature ? table.last : table.known.get(signature);
    if (!batch) {
      const keepsKey = kind === 'update' && write.newKey === NO_IMAGE;
      const sent = (image: number, withKey: boolean) =>
        image === NO_IMAGE
          ? []
          : target.all.filter(
              (column) => images.cells[image + column] !== UNSENT && (withKey || !target.isKey[column]),
            );
      batch = {
        kind,
        target,
        partition,
        set: sent(write.values, !keepsKey),
        check: sent(write.check, false),
        rows: [],
      };
      table.known.set(signature, batch);
      batches.push(batch);
    }
    table.lastSignature = signature;
    table.last = batch;
    batch.rows.push(write);
  }
  for (const batch of batches) if (batch.kind === 'update') batch.set = worthSetting(batch, images);
  return batches.sort((a, b) => KIND_ORDER[a.kind] - KIND_ORDER[b.kind]);
}

/** A column need not be given the value that it is checked to have, unless a trigger would tell the difference. */
function worthSetting({ set, check, rows }: Batch<Write>, images: Images): number[] {
  if (check.length === 0 || rows[0]!.target.order !== 'free') return set;
  const changed = set.filter((column) => !check.includes(column) || rows.some((row) => !keeps(row, column, images)));
  return changed.length > 0 ? changed : set;
}

/** Equal for writes that are to share a statement. The usual write, with every column sent, builds no string. */
function signatureOf(write: Write, images: Images): string {
  const { kind, target, values, check, newKey } = write;
  const { cells } = images;
  let signature: string = newKey === NO_IMAGE ? kind : 'move';
  // Updates that may pass a unique value on keep their order, and so are better apart from those that need not.
  if (check !== NO_IMAGE && signature === 'update')
    signature = keepsUniques(write, images) ? 'checked update' : 'checked update of a unique value';
  else if (check !== NO_IMAGE) signature = signature === 'delete' ? 'checked delete' : `checked ${signature}`;
  for (let column = 0; column < target.columns.length; column++) {
    if (values !== NO_IMAGE && cells[values + column] === UNSENT) signature += ` v${column}`;
    if (check !== NO_IMAGE && cells[check + column] === UNSENT) signature += ` c${column}`;
  }
  return signature;
}

export function allMet(batches: Batch[], counts: number[]): boolean {
  return batches.every(({ rows }, i) => counts[i] === rows.length);
}

/** A peer's row may be added as it comes only where no tombstone has its key. */
export function tombstoneChecks(batches: Batch<Write>[]): Batch[] {
  return batches.flatMap(({ kind, rows }): Batch | [] => {
    const { target, newKey } = rows[0]!;
    if (!target.tombstones || (kind !== 'insert' && newKey === NO_IMAGE)) return [];
    const added = kind === 'insert' ? rows : rows.map((row) => ({ ...row, key: row.newKey }));
    return { kind: 'absent', target: target.tombstones, set: [], check: [], rows: added };
  });
}
