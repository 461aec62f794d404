import { crc32 } from 'node:zlib';
import { type DatabaseError, fault } from '../engines/engine.ts';
import type { BoundTable } from '../model/batch.ts';
import { findByName } from '../model/names.ts';
import type { Shape } from '../model/shape.ts';
import type { Subscription } from '../model/subscription.ts';
import { type ColumnType, formatTableName, type Table } from '../model/table.ts';
import type { BoundCascade } from './cascades.ts';

export interface TargetTable extends BoundTable {
  subscription: Subscription;
  /** Small and unique within its router, so that per-row code can use arrays in place of maps. */
  ordinal: number;
  /** Stands for the table in hashes and footprints. */
  seed: number;
  all: number[];
  isKey: boolean[];
  immutable: number[];
  /** Its other unique keys. */
  uniques: number[][];
  /** Whether its changes may be folded and reordered, and if not, among which changes they keep their place. */
  order: 'free' | 'table' | 'group';
  /** Its rows may collide in ways that bytes do not show, so only one group may write to it at a time. */
  exclusive: boolean;
  /** The columns of its keys whose hashes hold only for plain ASCII. */
  caseless: number[];
  /** Set where the key is a foreign key, and a write changes however many rows have it. */
  cascade?: BoundCascade;
  /** Set for a peer's table. It takes that table's images, of which only the key means anything there. */
  tombstones?: BoundTable;
  /** Set for a peer's tombstones. */
  buried?: Table;
}

export function bindTable(
  subscription: Subscription,
  table: Table | undefined,
  shapes: Shape[],
  ordinal: number,
): TargetTable | DatabaseError {
  const name = formatTableName(subscription.target);
  if (!table) return fault('42P01', `the target table ${name} does not exist`);
  const sent = shapes
    .flatMap((shape) => shape.columns)
    .map((from) => ({ from, to: findByName(table.columns, from.name) }));
  const columns = table.columns.filter((column) => !column.generated && sent.some(({ to }) => to === column));
  const indexesOf = (names: string[]) => names.map((name) => columns.indexOf(findByName(table.columns, name)!));
  const key = indexesOf(subscription.key);
  if (key.includes(-1))
    return fault('42703', `the key of ${name} (${subscription.key.join(', ')}) is not in both tables`);

  const comparable = (index: number) => {
    const column = columns[index];
    return (
      column !== undefined &&
      column.equality !== 'opaque' &&
      sent.every(({ from, to }) => to !== column || spellsAlike(from, column))
    );
  };
  const others = table.uniqueKeys
    .map((unique) => indexesOf(unique.columns))
    .filter((unique) => `${unique}` !== `${key}` || key.length === 0);
  const uniques = others.filter((unique) => unique.length > 0 && unique.every(comparable));
  const plainKey = key.every(comparable);
  const { independent, okSqlStates } = subscription;
  // Where errors are expected, each state of a row must meet the constraints that folding would skip.
  const hasExits = subscription.reshaping.exits !== undefined && !independent;
  const everyChange = table.hasSideEffects || hasExits || okSqlStates.length > 0 || !plainKey;
  const all = columns.map((_, index) => index);
  return {
    table,
    columns,
    key,
    subscription,
    ordinal,
    seed: crc32(name) | 0,
    all,
    isKey: all.map((index) => key.includes(index)),
    immutable: all.filter((index) => columns[index]!.immutable),
    uniques,
    caseless: [...new Set([...key, ...uniques.flat()])].filter((index) => columns[index]!.equality === 'caseless'),
    order: table.hasSideEffects && !independent ? 'group' : everyChange ? 'table' : 'free',
    exclusive: hasExits || (!independent && (!plainKey || uniques.length < others.length)),
  };
}

/** Text that the target parses as another type, such as a uuid, may be equal there and differ here. */
function spellsAlike(from: ColumnType, to: ColumnType): boolean {
  const isWhole = ({ kind, scale }: ColumnType) =>
    kind === 'integer' || kind === 'boolean' || (kind === 'decimal' && scale === 0);
  return from.kind === to.kind || isWhole(from) || to.kind === 'text' || to.kind === 'timestamp';
}
