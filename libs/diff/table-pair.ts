import type { Database } from '../engines/engine.ts';
import { canonicalValue } from '../model/conversion.ts';
import { QrelayError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import type { Subscription } from '../model/subscription.ts';
import { type Column, formatTableName, loggedColumns, type Table } from '../model/table.ts';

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

  constructor(
    readonly subscription: Subscription,
    readonly source: Table,
    readonly target: Table,
    sameEngine: boolean,
  ) {
    this.name = subscription.name;
    for (const from of loggedColumns(source)) {
      const to = findByName(target.columns, from.name);
      if (!to) throw new QrelayError(`${formatTableName(target)} lacks the source's column ${from.name}.`);
      if (to.generated) continue;
      this.sourceColumns.push(from);
      this.targetColumns.push(to);
    }
    const key = subscription.key.map((name) => this.sourceColumns.indexOf(findByName(this.sourceColumns, name)!));
    if (key.includes(-1))
      throw new QrelayError(`The key of ${this.name} (${subscription.key.join(', ')}) is not in both tables.`);
    this.keyless = key.length === 0;
    this.identity = this.keyless ? this.sourceColumns.map((_, index) => index) : key;
    const alike = this.sourceColumns.map((from, i) => sameEngine && readAlike(from, this.targetColumns[i]!));
    this.alike = alike.every(Boolean);
    this.verbatim = this.targetColumns.map(({ kind, padded }, i) => alike[i]! || (kind === 'text' && !padded));
  }

  /** What to write to the target for a row of the source. */
  expected(sourceRow: Row): Row {
    return sourceRow;
  }

  /** One spelling for a value of the target, or for one that is expected there. */
  comparable(value: string | null, column: number): string | null {
    if (value === null || this.verbatim[column]) return value;
    return canonicalValue(value, this.sourceColumns[column]!, this.targetColumns[column]!);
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
export async function pairTables(source: Catalog, target: Catalog, subscriptions: Subscription[]) {
  const sources = await source.describe(subscriptions.map((subscription) => subscription.source));
  const targets = await target.describe(subscriptions.map((subscription) => subscription.target));
  return subscriptions.map((subscription, i): TablePair | QrelayError => {
    const [from, to] = [sources[i], targets[i]];
    if (!from || !to)
      return new QrelayError(`The table ${formatTableName(subscription[from ? 'target' : 'source'])} does not exist.`);
    try {
      return new TablePair(subscription, from, to, source.dialect.engine === target.dialect.engine);
    } catch (error) {
      if (error instanceof QrelayError) return error;
      throw error;
    }
  });
}
