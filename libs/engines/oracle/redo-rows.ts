import { type Column, loggedColumns } from '../../model/table.ts';
import type { Value } from '../common/text-batch.ts';
import type { OracleTable } from './catalog.ts';
import { type Redo, type RedoRow, type RedoValue, UnreadableRedo } from './redo-parser.ts';
import { fromStored } from './stored-values.ts';
import { isLob } from './types.ts';
import { fromOracle } from './values.ts';

const NUMBERED_COLUMN = /^COL (\d+)$/;

/** A value for each logged column. That of a LOB is undefined, unless it is known to be NULL. */
export type Row = (Value | undefined)[];

export interface RowChange {
  before?: Row;
  after?: Row;
  /** It gave a LOB a value, or may have. */
  setsLob: boolean;
  /** It changed no other column. */
  setsOnlyLobs: boolean;
}

/** Turns the SQL_REDO of one table into rows. */
export class RedoRows {
  readonly columns: Column[];
  private readonly indexes: Map<string, number>;

  /** `encoding` is the database's character set. */
  constructor(
    private readonly table: OracleTable,
    private readonly encoding: string,
  ) {
    this.columns = loggedColumns(table);
    this.indexes = new Map(this.columns.map(({ name }, i) => [name, i]));
  }

  /** `isOfThisLayout` says that the table is known to have had this very layout when the change was made. */
  read({ verb, set, where }: Redo, isOfThisLayout: boolean): RowChange {
    const [first = ''] = [...set.keys(), ...where.keys()];
    const isStored = NUMBERED_COLUMN.test(first) && !this.indexes.has(first);
    if (isStored && !isOfThisLayout) throw new UnreadableRedo('the table was altered before capture had read it');
    const assigned = this.values(set, isStored);
    const lobs = [...assigned].filter(([i]) => isLob(this.columns[i]!));
    const flags = {
      setsLob: lobs.some(([, value]) => verb !== 'insert' || value !== null),
      setsOnlyLobs: lobs.length > 0 && lobs.length === assigned.size,
    };
    // Trailing NULLs are not stored.
    if (verb === 'insert') return { after: this.row(assigned, () => (isStored ? null : undefined)), ...flags };
    const before = this.row(this.values(where, isStored), () => undefined).map((value, i) =>
      isLob(this.columns[i]!) ? undefined : value,
    );
    return { before, after: verb === 'delete' ? undefined : this.row(assigned, (i) => before[i]), ...flags };
  }

  private row(values: Map<number, Value | undefined>, otherwise: (i: number) => Value | undefined): Row {
    return this.columns.map((_, i) => (values.has(i) ? values.get(i) : otherwise(i)));
  }

  private values(row: RedoRow, isStored: boolean): Map<number, Value | undefined> {
    const { table } = this;
    const values = new Map<number, Value | undefined>();
    for (const [given, value] of row) {
      const name = isStored ? table.stored[Number(NUMBERED_COLUMN.exec(given)?.[1]) - 1] : given;
      const index = this.indexes.get(name!);
      if (index !== undefined) values.set(index, this.value(this.columns[index]!, value, isStored));
      else if (!table.internal.includes(name!) && !table.columns.some((column) => column.name === name))
        throw new UnreadableRedo('the change has a column that the table no longer has');
    }
    return values;
  }

  private value(column: Column, value: RedoValue, isStored: boolean): Value | undefined {
    if (value === null) return null;
    if (isLob(column)) return undefined;
    if (!('text' in value)) throw new UnreadableRedo(`LogMiner does not give the value of ${column.name}`);
    if (value.text === '') return null;
    if (value.form === 'text') return fromOracle(column, value.text);
    if (isStored || column.kind === 'binary') return fromStored(column, Buffer.from(value.text, 'hex'), this.encoding);
    throw new UnreadableRedo(`LogMiner gives ${column.name} as bytes`);
  }
}
