import { Sql } from 'sql-template-tag';
import type { Column } from '../../model/table.ts';
import type { TextBatch, TextRow, Value } from '../common/text-batch.ts';
import { type BindType, MOST_RAW_BYTES, MOST_TEXT_BYTES, typed } from './binds.ts';
import { qualified } from './dialect.ts';
import { bindingOf, selectList } from './expressions.ts';
import { quote } from './quote.ts';
import { isLob } from './types.ts';

const SHORT_TYPES: Partial<Record<BindType, BindType>> = { CLOB: 'VARCHAR2', NCLOB: 'NVARCHAR2', BLOB: 'RAW' };

interface Parameter {
  type: BindType;
  read(row: TextRow): string | Buffer | null;
}

/**
 * How a LOB's value must be written. A long one takes a temporary LOB, and so further exchanges with the server, and an
 * empty one would be bound as NULL.
 */
function lobForm(column: Column, value: Value): 'null' | 'empty' | 'short' | 'long' {
  if (value === null) return 'null';
  if (value === (column.kind === 'binary' ? '\\x' : '')) return 'empty';
  if (column.kind === 'binary') return value.length / 2 - 1 > MOST_RAW_BYTES ? 'long' : 'short';
  // National text may take two bytes where UTF-8 takes one.
  return Buffer.byteLength(value) > MOST_TEXT_BYTES / (column.baseType === 'NCLOB' ? 2 : 1) ? 'long' : 'short';
}

/** Cuts a batch into runs of rows that one statement can serve. Only LOBs make a difference. */
export function runsOf(batch: TextBatch): TextRow[][] {
  if (![...batch.set, ...batch.check].some(isLob)) return [batch.rows];
  const forms = (columns: Column[], values: Value[]) =>
    columns.map((column, i) => (isLob(column) ? lobForm(column, values[i] as Value) : '')).join();
  const runs: TextRow[][] = [];
  let previous: string | undefined;
  for (const row of batch.rows) {
    const form = forms(batch.set, row.set).replaceAll('null', 'short') + forms(batch.check, row.check);
    if (form === previous) runs.at(-1)!.push(row);
    else runs.push([row]);
    previous = form;
  }
  return runs;
}

/** SQL for the rows of a batch that are like the sample. */
export class Statement {
  private readonly parts = [''];
  private readonly parameters: Parameter[] = [];

  private constructor(
    private readonly batch: TextBatch,
    private readonly sample: TextRow,
  ) {}

  static write(batch: TextBatch, sample: TextRow): Statement {
    const statement = new Statement(batch, sample);
    const { kind, set, key } = batch;
    const table = qualified(batch.table);
    if (kind === 'insert') {
      statement.add(`INSERT INTO ${table} (${set.map(({ name }) => quote(name)).join(', ')}) VALUES (`);
      return statement.each('set', ', ', (column, i) => statement.value(column, i)).add(')');
    }
    if (kind === 'delete') statement.add(`DELETE FROM ${table}`);
    else
      statement
        .add(`UPDATE ${table} SET `)
        .each('set', ', ', (column, i) => statement.add(`${quote(column.name)} = `).value(column, i));
    statement.add(' WHERE ').hasKey().add(' AND ').passesCheck();
    return key.length > 0 ? statement : statement.add(' AND ROWNUM = 1');
  }

  /** Selects the ordinal, 1 if the row passes the check, and the columns, of the row that the sample is about. */
  static find(batch: TextBatch, sample: TextRow, ordinal: number, columns: Column[]): Sql {
    const statement = new Statement(batch, sample);
    const from = `FROM ${qualified(batch.table)} WHERE `;
    if (batch.key.length === 0) statement.add(`SELECT ${ordinal}, 1 ${from}`).passesCheck().add(' AND ROWNUM = 1');
    else {
      statement.add(`SELECT ${ordinal}, CASE WHEN `).passesCheck();
      statement.add(` THEN 1 ELSE 0 END${columns.length > 0 ? ', ' : ''}${selectList(columns)} ${from}`).hasKey();
    }
    return new Sql(
      statement.parts,
      statement.parameters.map(({ type, read }) => typed(type, read(sample))),
    );
  }

  get text(): string {
    return this.parts.reduce((text, part, i) => `${text}:${i}${part}`);
  }

  get types(): BindType[] {
    return this.parameters.map(({ type }) => type);
  }

  valuesOf(row: TextRow) {
    return this.parameters.map(({ read }) => read(row));
  }

  private hasKey(): this {
    return this.each('key', ' AND ', (column, i) => this.add(`${quote(column.name)} = `).parameter('key', column, i));
  }

  private passesCheck(): this {
    return this.each('check', ' AND ', (column, i) => {
      const name = quote(column.name);
      if (!isLob(column)) {
        this.add(`(${name} = `).parameter('check', column, i);
        return this.add(` OR ${name} IS NULL AND `).parameter('check', column, i).add(' IS NULL)');
      }
      const form = lobForm(column, this.sample.check[i] as Value);
      if (form === 'null') return this.add(`${name} IS NULL`);
      if (form === 'empty') return this.add(`DBMS_LOB.GETLENGTH(${name}) = 0`);
      return this.add(`DBMS_LOB.COMPARE(${name}, `).parameter('check', column, i).add(') = 0');
    });
  }

  private value(column: Column, i: number): this {
    const form = isLob(column) && lobForm(column, this.sample.set[i] as Value);
    if (form === 'empty') return this.add(column.kind === 'binary' ? 'EMPTY_BLOB()' : 'EMPTY_CLOB()');
    return this.parameter('set', column, i, form !== 'long');
  }

  private parameter(list: keyof TextRow, column: Column, i: number, isShort = false): this {
    const { before, after, type, encode } = bindingOf(column);
    this.add(before).parts.push(after);
    this.parameters.push({
      type: (isShort && SHORT_TYPES[type]) || type,
      read: (row) => (row[list][i] === null ? null : encode(row[list][i]!)),
    });
    return this;
  }

  /** A list of no conditions is true. */
  private each(list: keyof TextRow, separator: string, write: (column: Column, i: number) => this): this {
    if (this.batch[list].length === 0) this.add('1 = 1');
    for (const [i, column] of this.batch[list].entries()) {
      if (i > 0) this.add(separator);
      write(column, i);
    }
    return this;
  }

  private add(text: string): this {
    this.parts[this.parts.length - 1] += text;
    return this;
  }
}
