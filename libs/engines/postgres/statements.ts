import type { Batch, RowImages, RowWrite } from '../../model/batch.ts';
import { formatTableName, type UniqueKey, type ValueKind } from '../../model/table.ts';
import { NULL } from '../../wire/row-images.ts';
import { DatabaseError } from '../engine.ts';
import { type PgColumn, type PgTable, rowsOf } from './catalog.ts';
import { qualified, quote } from './dialect.ts';

/** SQL for a batch, and where each of its array parameters comes from. */
export interface Template {
  text: string;
  arrays: { image: keyof RowWrite; column: number }[];
}

/** Their equal values read the same, so they are spared the detour through text. */
const EQUAL_IF_SAME: ValueKind[] = ['boolean', 'integer', 'date', 'time', 'timestamp', 'timestamptz', 'uuid'];

/** Builds SQL over `u`, the batch's rows as unnested arrays of text, and `t`, the table. */
class Builder {
  private readonly arrays: Template['arrays'] = [];
  readonly table: PgTable;
  readonly rows: string;
  readonly keyless: boolean;

  constructor(
    private readonly batch: Batch,
    private readonly images: RowImages,
  ) {
    this.table = batch.target.table as PgTable;
    this.rows = rowsOf(this.table);
    this.keyless = batch.target.key.length === 0;
  }

  column(index: number): PgColumn {
    return this.batch.target.columns[index] as PgColumn;
  }

  text(image: keyof RowWrite, column: number): string {
    const known = this.arrays.findIndex((array) => array.image === image && array.column === column);
    return `u.a${known >= 0 ? known + 1 : this.arrays.push({ image, column })}`;
  }

  value(image: keyof RowWrite, column: number): string {
    return `${this.text(image, column)}::${this.column(column).base.cast}`;
  }

  /** Call last, once every array has been asked for. Unnested in a select list, the rows are not stored on the way. */
  unnest(numbered = false): string {
    const columns = this.arrays.map((_, i) => `unnest($${i + 1}::text[]) AS a${i + 1}`);
    const count = this.arrays.length === 0 ? this.batch.rows.length : 'cardinality($1::text[])';
    if (numbered || columns.length === 0) columns.push(`generate_series(1, ${count}) AS n`);
    return `(SELECT ${columns.join(', ')}) u`;
  }

  /**
   * In key order, the index and often the table are read in sequence. Updates keep the source's order where a unique
   * value may pass from one row to another.
   */
  private inKeyOrder(): string {
    const { kind, target, set } = this.batch;
    const { uniqueKeys } = this.table;
    const written = set.map((index) => this.column(index).name);
    // A key on expressions lists no columns.
    const isWritten = ({ columns }: UniqueKey) =>
      columns.length === 0 || columns.some((name) => written.includes(name));
    if (kind === 'update' && uniqueKeys.length > 1 && uniqueKeys.some(isWritten)) return this.unnest();
    return `(SELECT * FROM ${this.unnest()} ORDER BY ${target.key.map((column) => this.value('key', column)).join(', ')}) u`;
  }

  /**
   * `= ANY` can use an index but not a hash or merge join. With sequential scans off too, one index look-up per row
   * is the only plan left, however small the table was when the statement was prepared.
   */
  private indexed(image: keyof RowWrite, index: number): string {
    const { name, base, indexedEquals } = this.column(index);
    const value = this.value(image, index);
    return `t.${quote(name)} ${indexedEquals ?? '='} ${base.isArray ? value : `ANY (ARRAY[${value}])`}`;
  }

  /** Values are compared as text, since some types have no equality and others a looser one than "the same". */
  private asText(index: number): [found: string, expected: string] {
    const { name, kind, base } = this.column(index);
    const expected = this.text('check', index);
    const plain = kind === 'text' && base.name !== 'bpchar';
    const type = kind === 'text' ? base.cast : base.withModifier;
    return [`t.${quote(name)}::text COLLATE "C"`, plain ? expected : `${expected}::${type}::text`];
  }

  private isSame(index: number): string {
    const { name, kind, scale, base } = this.column(index);
    const isExact = EQUAL_IF_SAME.includes(kind) || (kind === 'decimal' && scale !== undefined);
    const pair = isExact
      ? [`t.${quote(name)}`, `${this.text('check', index)}::${base.withModifier}`]
      : this.asText(index);
    return pair.join(' IS NOT DISTINCT FROM ');
  }

  hasKey(): string {
    return this.batch.target.key.map((column) => this.indexed('key', column)).join(' AND ');
  }

  passesCheck(): string {
    const { check, rows } = this.batch;
    if (!this.keyless) {
      return check.map((index) => this.isSame(index)).join(' AND ') || 'true';
    }
    // Arrays compare NULLs as equal and can be hashed, so one scan of the table serves the whole batch.
    const pairs = check.map((index) => this.asText(index));
    const whole = `ARRAY[${pairs.map(([found]) => found).join(', ')}]::text[] = ARRAY[${pairs.map(([, expected]) => expected).join(', ')}]::text[]`;
    const usable = check.filter(
      (index) => this.column(index).indexedEquals && rows.every((row) => this.images.cells[row.check + index] !== NULL),
    );
    return [whole, ...usable.map((index) => this.indexed('check', index))].join(' AND ');
  }

  /** The FROM item and condition that pair each row of the batch with the one table row that it changes. */
  join(): [from: string, condition: string] {
    if (!this.keyless) {
      const condition = `${this.hasKey()} AND ${this.passesCheck()}`;
      return [this.inKeyOrder(), condition];
    }
    const condition = this.passesCheck();
    return [
      `(SELECT DISTINCT ON (u.n) u.*, t.tableoid AS store, t.ctid AS place FROM ${this.unnest(true)} JOIN ${this.rows} t ON ${condition}) u`,
      't.tableoid = u.store AND t.ctid = u.place',
    ];
  }

  done(text: string): Template {
    return { text, arrays: this.arrays };
  }
}

/** Its row count is the number of rows that met their precondition. */
export function writeTemplate(batch: Batch, images: RowImages): Template {
  const sql = new Builder(batch, images);
  switch (batch.kind) {
    case 'insert': {
      const values = batch.set.map((column) => sql.value('values', column)).join(', ');
      return sql.done(
        `INSERT INTO ${qualified(sql.table)} ${columnList(batch)} OVERRIDING SYSTEM VALUE SELECT ${values} FROM ${sql.unnest()}`,
      );
    }
    case 'update': {
      const assignments = batch.set.map(
        (column) => `${quote(sql.column(column).name)} = ${sql.value('values', column)}`,
      );
      const [from, condition] = sql.join();
      if (assignments.length === 0) return sql.done(`SELECT FROM ${from}, ${sql.rows} t WHERE ${condition}`);
      return sql.done(`UPDATE ${sql.rows} t SET ${assignments.join(', ')} FROM ${from} WHERE ${condition}`);
    }
    case 'delete': {
      const [from, condition] = sql.join();
      return sql.done(`DELETE FROM ${sql.rows} t USING ${from} WHERE ${condition}`);
    }
    case 'absent': {
      const condition = sql.hasKey();
      return sql.done(`SELECT FROM ${sql.unnest()} WHERE NOT EXISTS (SELECT FROM ${sql.rows} t WHERE ${condition})`);
    }
    case 'truncate':
      // A real TRUNCATE would show an empty table to readers whose snapshot is older.
      return sql.done(`DELETE FROM ${truncated(batch)}`);
  }
}

/** Selects the rows whose precondition fails: the ordinal, whether a row has the key, and that row. */
export function probeTemplate(batch: Batch, images: RowImages): Template {
  const sql = new Builder(batch, images);
  const check = sql.passesCheck();
  if (sql.keyless)
    return sql.done(
      `SELECT u.n, false FROM ${sql.unnest(true)} WHERE NOT EXISTS (SELECT FROM ${sql.rows} t WHERE ${check})`,
    );
  const found = sql.table.columns.map(({ name }) => `t.${quote(name)}`).join(', ');
  const fails =
    batch.kind === 'insert' || batch.kind === 'absent' ? 't.ctid IS NOT NULL' : `t.ctid IS NULL OR NOT (${check})`;
  const key = sql.hasKey();
  return sql.done(
    `SELECT u.n, t.ctid IS NOT NULL, ${found} FROM ${sql.unnest(true)} LEFT JOIN ${sql.rows} t ON ${key} WHERE ${fails}`,
  );
}

export function columnList({ set, target }: Batch): string {
  return set.length === 0 ? '' : `(${set.map((column) => quote(target.columns[column]!.name)).join(', ')})`;
}

function truncated({ target, partition }: Batch): string {
  const table = target.table as PgTable;
  if (!partition) return rowsOf(table);
  if (Object.hasOwn(table.partitions, partition.bounds)) return qualified(table.partitions[partition.bounds]!);
  throw new DatabaseError(
    `the partition ${formatTableName(partition)} was truncated, and the target has none with the same bounds; delete its rows by hand and skip the transaction, or refresh the table`,
    '0A000',
    false,
  );
}
