import type { Side } from '../control/layout.ts';
import type { Database } from '../engines/engine.ts';
import type { RowSelection } from '../engines/snapshot.ts';
import { canonicalValue } from '../model/conversion.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { reshapes, skipsChanges } from '../model/reshaping.ts';
import type { Subscription } from '../model/subscription.ts';
import { type Column, formatTableName, loggedColumns, type Table } from '../model/table.ts';
import { surroundingsOf } from '../reshape/mapped-columns.ts';
import { requireMaskKey } from '../reshape/masks.ts';
import { type ReshapedTable, reshapeTable } from '../reshape/reshaped-table.ts';
import { ownRows } from '../reshape/shared-tables.ts';
import { openToolbox, type ToolSettings } from '../reshape/toolbox.ts';

/** A value for each of a pair's columns. */
export type Row = (string | null)[];

type Catalog = Pick<Database, 'describe' | 'dialect'>;

/** A subscription's two tables, and the one place that says which target row a source row should become. */
export class TablePair {
  readonly name: string;
  /** Each fills the target's column with the same index. */
  readonly sourceColumns: Column[] = [];
  readonly targetColumns: Column[] = [];
  /** Indexes of the columns that tell rows apart: all of them, where there is no key. */
  readonly identity: number[];
  readonly keyless: boolean;
  /** Equal rows read the same on both sides, so they can be compared as they come, or by checksum. */
  readonly alike: boolean;
  /** The target's column keeps the very text that it was given. */
  private readonly verbatim: boolean[];
  /** Its value cannot be told from the source's row, so it is written but not compared. */
  private readonly unsteady: boolean[] = [];
  /** For each column, the source's own that it is unchanged. */
  readonly origins: (Column | undefined)[] = [];
  /** For each column, its place among the mapping's. */
  readonly places: number[] = [];

  constructor(
    readonly subscription: Subscription,
    readonly source: Table,
    readonly target: Table,
    sameEngine: boolean,
    readonly reshaped?: ReshapedTable,
    private readonly ownRows?: string,
  ) {
    this.name = subscription.name;
    for (const [place, from] of loggedColumns(reshaped?.table ?? source).entries()) {
      const to = findByName(target.columns, from.name);
      if (!to) throw new QrelayError(`${formatTableName(target)} lacks the source's column ${from.name}.`);
      if (to.generated) continue;
      this.sourceColumns.push(from);
      this.targetColumns.push(to);
      this.places.push(place);
      this.origins.push(reshaped ? reshaped.origins[place] : from);
      this.unsteady.push(reshaped?.mapping.outputs[place]?.isVolatile === true);
    }
    const key = (reshaped?.mapping.key ?? subscription.key).map((name) =>
      this.sourceColumns.indexOf(findByName(this.sourceColumns, name)!),
    );
    if (key.includes(-1))
      throw new QrelayError(`The key of ${this.name} (${subscription.key.join(', ')}) is not in both tables.`);
    this.keyless = key.length === 0;
    this.identity = this.keyless ? this.sourceColumns.map((_, index) => index) : key;
    const alike = this.sourceColumns.map(
      (from, i) => sameEngine && this.origins[i] !== undefined && readAlike(from, this.targetColumns[i]!),
    );
    this.alike = !reshapes(subscription.reshaping) && alike.every(Boolean);
    this.verbatim = this.targetColumns.map(({ kind, padded }, i) => alike[i]! || (kind === 'text' && !padded));
  }

  /** One spelling for a value of the target, or for one that is expected there. */
  comparable(value: string | null, column: number): string | null {
    if (this.unsteady[column]) return null;
    if (value === null || this.verbatim[column]) return value;
    return canonicalValue(value, this.sourceColumns[column]!, this.targetColumns[column]!);
  }

  /** The column by which that side can be searched for one of the pair's, if there is one. */
  searchable(side: Side, column: number): Column | undefined {
    if (side === 'target') return this.unsteady[column] ? undefined : this.targetColumns[column];
    // A total is made of other rows too, and an exit may change any value.
    const { type, exits } = this.subscription.reshaping;
    return exits || (type === 'summary' && !this.identity.includes(column)) ? undefined : this.origins[column];
  }

  /** Narrows a selection at the target to the rows that are this subscription's. */
  own(selection: RowSelection): RowSelection {
    const conditions = [selection.condition, this.ownRows].filter((condition) => condition !== undefined);
    return { ...selection, condition: conditions.map((condition) => `(${condition})`).join(' AND ') || undefined };
  }

  /** The values of the identity's columns, in their comparable spelling. */
  keyOf(row: Row): Row {
    return this.identity.map((column) => this.comparable(row[column] ?? null, column));
  }
}

function readAlike(from: Column, to: Column): boolean {
  if (from.kind !== to.kind) return false;
  return (
    from.baseType === to.baseType || from.kind === 'integer' || (from.kind === 'text' && !from.padded && !to.padded)
  );
}

/** Each is a pair, or the reason why there is none. */
export async function pairTables(
  source: Catalog,
  target: Catalog,
  subscriptions: Subscription[],
  settings: ToolSettings,
) {
  const sources = await source.describe(subscriptions.map((subscription) => subscription.source));
  const targets = await target.describe(subscriptions.map((subscription) => subscription.target));
  const pair = async (subscription: Subscription, from?: Table, to?: Table) => {
    const { reshaping, key } = subscription;
    const isProcedure = reshaping.type === 'procedure';
    if (!from || (!to && !isProcedure))
      throw new QrelayError(`The table ${formatTableName(subscription[from ? 'target' : 'source'])} does not exist.`);
    const sameEngine = source.dialect.engine === target.dialect.engine;
    if (!reshapes(reshaping) && !reshaping.peer) return new TablePair(subscription, from, to!, sameEngine);
    const tools = await openToolbox(settings);
    requireMaskKey(reshaping, tools);
    const reshaped = reshapeTable(reshaping, from, key, await surroundingsOf(reshaping, to, tools, target));
    return new TablePair(
      subscription,
      from,
      isProcedure ? reshaped.table : to!,
      sameEngine,
      reshaped,
      to && ownRows(reshaping, to, target.dialect),
    );
  };
  const pairs: (TablePair | QrelayError)[] = [];
  for (const [i, subscription] of subscriptions.entries()) {
    pairs.push(
      await pair(subscription, sources[i], targets[i]).catch((error) => {
        if (error instanceof QrelayError) return error;
        throw error;
      }),
    );
  }
  return pairs;
}

/** Why a subscription's two tables are not meant to hold the same rows, if they are not. Empty if that needs no saying. */
export function whyIncomparable({ reshaping }: Subscription): string | undefined {
  const { type, twoWay, peer } = reshaping;
  if (type === 'audit' || type === 'ccd' || type === 'procedure' || type === 'consolidate')
    return `its type is ${type}`;
  if (peer?.role === 'tombstones') return '';
  if (twoWay?.leads === false) return `it is compared from the side that leads, with ${twoWay.leader}`;
  return skipsChanges(reshaping) ? 'its rule leaves some changes out' : undefined;
}
