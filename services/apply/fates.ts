import { type Position, START } from '../../libs/model/position.ts';
import type { Shape } from '../../libs/model/shape.ts';
import type { ChangeRecord, Records } from '../../libs/wire/record-reader.ts';

/** What becomes of one table's changes. */
export interface Fate {
  /** Those up to here are dropped. Without it, all are. */
  from?: Position;
  spills: boolean;
}

export interface Sorted {
  applied: ChangeRecord[];
  spilled: ChangeRecord[];
  skipped: ChangeRecord[];
}

/** `skip` is the transaction that an operator gave up. `shapes` are those of the changes to apply. */
export function sortChanges(
  { changes, shapes }: Records,
  fateOf: (shape: Shape) => Fate,
  skip: Position | undefined,
): Sorted & { shapes: Records['shapes'] } {
  const fates = new Map([...shapes].map((shape) => [shape, fateOf(shape)]));
  const first = changes[0]?.transaction.position ?? START;
  const mayBeSkipped = skip !== undefined && skip >= first && skip <= (changes.at(-1)?.transaction.position ?? START);
  if (!mayBeSkipped && [...fates.values()].every(({ from, spills }) => !spills && from !== undefined && from < first))
    return { applied: changes, spilled: [], skipped: [], shapes };

  const sorted: Sorted = { applied: [], spilled: [], skipped: [] };
  for (const record of changes) {
    const { from, spills } = fates.get(record.shape)!;
    const { position } = record.transaction;
    if (from !== undefined && position > from)
      sorted[position === skip ? 'skipped' : spills ? 'spilled' : 'applied'].push(record);
  }
  return { ...sorted, shapes: new Set(sorted.applied.map(({ shape }) => shape)) };
}
