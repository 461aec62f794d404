import { DatabaseError, fault, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { losesSilently } from '../model/conversion.ts';
import { findByName } from '../model/names.ts';
import { maps } from '../model/reshaping.ts';
import { type Shape, UNNAMED } from '../model/shape.ts';
import type { Subscription } from '../model/subscription.ts';
import { formatTableName, type Table, tableOfColumns } from '../model/table.ts';
import { surroundingsOf } from '../reshape/mapped-columns.ts';
import { Mapper } from '../reshape/mapper.ts';
import { openToolbox, type Toolbox, type ToolSettings } from '../reshape/toolbox.ts';
import { bindCascades } from './cascades.ts';
import { asApplied, mapperFor } from './mapped-route.ts';
import { bindTable, type TargetTable } from './target-table.ts';

/** Long enough to cost nothing, short enough to notice a trigger that someone adds. */
const DESCRIPTION_LIFETIME_MS = 60_000;

/** How the rows of one shape reach their target table. */
export interface Route {
  target: TargetTable;
  /** For each of the shape's columns, its index in the target's, or -1 if the target computes it. */
  mapping: Int32Array;
  /** The log does not identify the rows that this shape's updates and deletes mean. */
  keyFault?: DatabaseError;
  /** Set where the rows are mapped first. `mapping` is then for the columns that this makes. */
  mapper?: Mapper;
}

/** Binds shapes to target tables, reading the catalog whenever a shape is new. */
export class Router {
  private readonly routes = new Map<Shape, Route | DatabaseError>();
  private readonly ordinals = new Map<string, number>();
  private describedAt = 0;
  private opened?: Promise<Toolbox>;

  /** With `inStep` off, the tables are at different points of the log, as they are in a drain. */
  constructor(
    private readonly writer: Pick<RowWriter, 'describe'>,
    private readonly tools: ToolSettings = { exits: {} },
    private readonly inStep = true,
  ) {}

  /** Another for the same connection, which knows no table yet. */
  fresh(inStep = true): Router {
    return new Router(this.writer, this.tools, inStep);
  }

  toolbox(): Promise<Toolbox> {
    this.opened ??= openToolbox(this.tools);
    return this.opened;
  }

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
      const own = siblings
        .get(subscription.name)!
        .filter(({ cascades, note }) => !cascades && note?.kind !== 'refusal');
      const routes = maps(subscription.reshaping)
        ? await this.bindMapped(subscription, tables[i], own)
        : await this.bindPlain(subscription, tables[i], own);
      for (const [j, shape] of own.entries()) this.routes.set(shape, routes[j]!);
      for (const shape of siblings.get(subscription.name)!)
        if (shape.note?.kind === 'refusal') this.routes.set(shape, fault(shape.note.sqlState, shape.note.message));
      for (const shape of siblings.get(subscription.name)!.filter(({ cascades }) => cascades))
        this.routes.set(shape, await this.bindCascade(shape, subscriptions));
    }
  }

  private async bindPlain(subscription: Subscription, table: Table | undefined, shapes: Shape[]) {
    const ordinal = this.ordinalOf(subscription.name);
    const target = bindTable(subscription, table, shapes, ordinal);
    if (target instanceof DatabaseError) return shapes.map(() => target);
    const { peer } = subscription.reshaping;
    const [twin] = peer ? await this.writer.describe([peer.twin]) : [];
    if (peer && !twin)
      return shapes.map(() => fault('42P01', `the target table ${formatTableName(peer.twin)} does not exist`));
    if (peer?.role === 'tombstones') target.buried = twin;
    else if (peer) target.tombstones = { table: twin!, columns: target.columns, key: target.key };
    return shapes.map((shape) => route(shape, target));
  }

  private async bindMapped(stored: Subscription, table: Table | undefined, shapes: Shape[]) {
    const around = await surroundingsOf(stored.reshaping, table, await this.toolbox(), this.writer);
    const mappers = shapes.map((shape) => mapperFor(stored, shape, around));
    const usable = mappers.filter((mapper): mapper is Mapper => mapper instanceof Mapper);
    const withRows = usable.filter(({ mapping }) => mapping.outputs.length > 0).map(({ mapping }) => mapping);
    const subscription = asApplied(stored, withRows[0]?.key ?? []);
    const mapped = withRows.map(({ columns }) => ({ subscription: stored.name, columns }));
    const written =
      stored.reshaping.type === 'procedure' ? tableOfColumns(stored.target, withRows.at(-1)?.columns ?? []) : table;
    const target = bindTable(subscription, written, mapped, this.ordinalOf(stored.name));
    return mappers.map((mapper) => {
      if (mapper instanceof DatabaseError) return mapper;
      if (target instanceof DatabaseError) return target;
      const found = route({ subscription: stored.name, columns: mapper.mapping.columns }, target);
      return found instanceof DatabaseError ? found : { ...found, mapper };
    });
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
