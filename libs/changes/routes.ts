import { crc32 } from 'node:zlib';
import { DatabaseError, fault, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import type { BoundTable } from '../model/batch.ts';
import { losesSilently } from '../model/conversion.ts';
import { findByName } from '../model/names.ts';
import { type Shape, UNNAMED } from '../model/shape.ts';
import type { Subscription } from '../model/subscription.ts';
import type { ColumnType } from '../model/table.ts';
import { formatTableName, type Table } from '../model/table.ts';
import type { BoundCascade } from './cascades.ts';
import { bindCascades } from './cascades.ts';

/** Long enough to cost nothing, short enough to notice a trigger that someone adds. */
const DESCRIPTION_LIFETIME_MS = 60_000;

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
}

/** How the rows of one shape reach their target table. */
export interface Route {
  target: TargetTable;
  /** For each of the shape's columns, its index in the target's, or -1 if the target computes it. */
  mapping: Int32Array;
  /** The log does not identify the rows that this shape's updates and deletes mean. */
  keyFault?: DatabaseError;
}

/** Binds shapes to target tables, reading the catalog whenever a shape is new. */
export class Router {
  private readonly routes = new Map<Shape, Route | DatabaseError>();
  private readonly ordinals = new Map<string, number>();
  private describedAt = 0;

  /** With `inStep` off, the tables are at different points of the log, as they are in a drain. */
  constructor(
    private readonly writer: Pick<RowWriter, 'describe'>,
    private readonly inStep = true,
  ) {}

  forget(): void {
    this.routes.clear();
  }

  get(shape: Shape): Route | DatabaseError {
    return this.routes.get(shape)!;
  }

  async bind(shapes: Set<Shape>, subscriptions: Map<string, Subscription>): Promise<void> {
    if (Date.now() - this.describedAt > DESCRIPTION_LIFETIME_MS) this.forget();
    if (this.routes.size === 0) this.describedAt = Date.now();
    const names = new Set([...shapes].filter((shape) => !this.routes.has(shape)).map((shape) => shape.subscription));
    if (names.size === 0) return;
    // A table's shapes share one binding, so that changes to a key meet whichever shape they came in.
    const siblings = new Map([...names].map((name) => [name, [] as Shape[]]));
    for (const shape of new Set([...this.routes.keys(), ...shapes])) siblings.get(shape.subscription)?.push(shape);
    const known = [...names].flatMap((name) => subscriptions.get(name) ?? []);
    const tables = await this.writer.describe(known.map(({ target }) => target));
    for (const [name, own] of siblings) {
      const unknown = fault('42704', `the target has no subscription ${name}; run \`qrelay setup\``);
      for (const shape of own) this.routes.set(shape, unknown);
    }
    for (const [i, subscription] of known.entries()) {
      const own = siblings.get(subscription.name)!.filter(({ cascades }) => !cascades);
      const target = bindTable(subscription, tables[i], own, this.ordinalOf(subscription.name));
      for (const shape of own) this.routes.set(shape, target instanceof DatabaseError ? target : route(shape, target));
      for (const shape of siblings.get(subscription.name)!.filter(({ cascades }) => cascades))
        this.routes.set(shape, await this.bindCascade(shape, subscriptions));
    }
  }

  private async bindCascade(shape: Shape, subscriptions: Map<string, Subscription>): Promise<Route | DatabaseError> {
    const bindByKey = async (name: string, key: string[]) => {
      const subscription = subscriptions.get(name);
      if (name !== shape.subscription && !(this.inStep && subscription?.state === 'active')) return undefined;
      const [table] = await this.writer.describe([subscription!.target]);
      const columns = key.map((column) => ({ ...shape.columns[0]!, name: column }));
      // These rows were never logged, so there is nothing to compare them with.
      const own = { ...subscription!, key, conflictRule: 'K' as const };
      const bound = bindTable(own, table, [{ subscription: name, columns }], this.ordinalOf(name));
      if (bound instanceof DatabaseError) throw bound;
      return bound;
    };
    try {
      return route(shape, await bindCascades(shape, bindByKey));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return error;
    }
  }

  private ordinalOf(name: string): number {
    if (!this.ordinals.has(name)) this.ordinals.set(name, this.ordinals.size);
    return this.ordinals.get(name)!;
  }
}

function bindTable(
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
  const everyChange = table.hasSideEffects || okSqlStates.length > 0 || !plainKey;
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
    exclusive: !independent && (!plainKey || uniques.length < others.length),
  };
}

/** Text that the target parses as another type, such as a uuid, may be equal there and differ here. */
function spellsAlike(from: ColumnType, to: ColumnType): boolean {
  const isWhole = ({ kind, scale }: ColumnType) =>
    kind === 'integer' || kind === 'boolean' || (kind === 'decimal' && scale === 0);
  return from.kind === to.kind || isWhole(from) || to.kind === 'text' || to.kind === 'timestamp';
}

function route(shape: Shape, target: TargetTable): Route | DatabaseError {
  const { table, columns, subscription } = target;
  const found = shape.columns.map(({ name }) => findByName(table.columns, name));
  // Of two columns whose names differ only in letter case, one must not fill the other's place.
  const missing = shape.columns.filter(({ name }, i) =>
    found[i] ? found[i].name !== name && found.indexOf(found[i]) !== found.lastIndexOf(found[i]) : name !== UNNAMED,
  );
  if (missing.length > 0) {
    const list = missing.map(({ name, type }) => `${name} (${type})`).join(', ');
    return fault('42703', `${formatTableName(table)} lacks the source's column ${list}; add it there`);
  }
  for (const [i, from] of shape.columns.entries()) {
    const to = found[i];
    if (!to || to.generated || !losesSilently(from, to)) continue;
    return fault(
      '42804',
      `${formatTableName(table)}.${to.name} (${to.type}) would change values of the source's ${from.type}; give it that type`,
    );
  }
  const identified = subscription.key.every((name) =>
    shape.columns.some((column) => column.name === name && column.identity),
  );
  return {
    target,
    mapping: Int32Array.from(found, (column) => columns.indexOf(column!)),
    keyFault: identified
      ? undefined
      : fault('42P10', `the source no longer logs the key of ${subscription.name}; run \`qrelay setup\``),
  };
}
