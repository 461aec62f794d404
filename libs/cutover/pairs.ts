import type { QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { readSubscriptions } from '../control/targets.ts';
import type { Cutover, Fittings } from '../engines/cutover.ts';
import type { Database } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName, foldName } from '../model/names.ts';
import { changesColumns } from '../model/reshaping.ts';
import type { Subscription } from '../model/subscription.ts';
import { formatTableName, type Table, type TableName } from '../model/table.ts';

export interface End {
  db: Database;
  cutover: Cutover;
}

export interface Pair {
  source: Table;
  target: Table;
  atSource: Fittings;
  atTarget: Fittings;
}

/** Both databases of a queue map, as they stand. */
export class Sides {
  readonly pairs: Pair[] = [];
  /** Only their constraints are their own. */
  readonly partitions: Pair[] = [];
  /** By source table: every table that is copied between these two databases, by this map or another. */
  readonly twins = new Map<string, Table>();
  /** The map's own, whether or not they make a pair. */
  subscriptions: Subscription[] = [];
  readonly alike: boolean;

  private constructor(
    readonly source: End,
    readonly target: End,
  ) {
    this.alike = source.db.dialect.engine === target.db.dialect.engine;
  }

  static async read(connections: Connections, map: QueueMapConfig): Promise<Sides> {
    const sides = new Sides(await endOf(connections, map.source), await endOf(connections, map.target));
    for (const other of connections.config.queueMaps) {
      if (other.source !== map.source || other.target !== map.target) continue;
      const subscriptions = await readSubscriptions(await connections.control(map.target), other.queue);
      if (other === map) sides.subscriptions = subscriptions;
      // A reshaped table is no twin of its source's.
      const copies = subscriptions.filter(({ reshaping }) => !changesColumns(reshaping));
      await sides.add(copies, other === map ? sides.pairs : undefined);
    }
    const { source, target } = sides;
    for (const pair of sides.alike ? sides.pairs : []) {
      const theirs = target.cutover.partitions?.(pair.target) ?? {};
      const ours = Object.entries(source.cutover.partitions?.(pair.source) ?? {}).filter(([bounds]) => theirs[bounds]);
      await sides.add(
        ours.map(([bounds, name]) => ({ source: name, target: theirs[bounds]! })),
        sides.partitions,
      );
    }
    return sides;
  }

  /** Each schema of the source that holds some of the tables, with where the first of them went. */
  get schemas(): Map<string, string> {
    return new Map(this.pairs.toReversed().map(({ source, target }) => [source.schema, target.schema]));
  }

  /** Every table of the source that the map reads. */
  async subscribedTables(): Promise<Table[]> {
    const tables = await this.source.db.describe(this.subscriptions.map(({ source }) => source));
    return tables.filter((table) => table !== undefined);
  }

  /** A name of the source's, as the target would write it. */
  fold(name: string): string {
    return foldName(name, this.source.db.dialect.nameCase, this.target.db.dialect.nameCase);
  }

  /** A name made from its table's follows that table's renaming. */
  nameFor(name: string, { source, target }: Pair): string {
    return name.startsWith(`${source.name}_`)
      ? target.name + this.fold(name.slice(source.name.length))
      : this.fold(name);
  }

  private async add(names: { source: TableName; target: TableName }[], into: Pair[] | undefined): Promise<void> {
    if (names.length === 0) return;
    const sources = await this.source.db.describe(names.map(({ source }) => source));
    const targets = await this.target.db.describe(names.map(({ target }) => target));
    for (const [i, name] of names.entries()) {
      const [source, target] = [sources[i], targets[i]];
      if (target) this.twins.set(formatTableName(name.source), target);
      if (!into) continue;
      if (!source || !target) {
        const missing = source
          ? `target table ${formatTableName(name.target)}`
          : `source table ${formatTableName(name.source)}`;
        throw new QrelayError(`The ${missing} is gone.`, 'Create it again, or remove its subscription.');
      }
      const [atSource, atTarget] = await Promise.all([
        this.source.cutover.fittings(source),
        this.target.cutover.fittings(target),
      ]);
      into.push({ source, target, atSource, atTarget });
    }
  }
}

async function endOf(connections: Connections, database: string): Promise<End> {
  const { session: db } = await connections.control(database);
  const { cutover } = db.target;
  if (!cutover) throw new QrelayError(`Cutover does not know ${db.dialect.engine} databases.`);
  return { db, cutover };
}

/** Where the target keeps one of the source's columns. */
export function placeOf({ target }: Pair, name: string) {
  const column = findByName(target.columns, name);
  return column && { table: target, column };
}

export const labelOf = (table: TableName, column: string) => `${formatTableName(table)}.${column}`;
