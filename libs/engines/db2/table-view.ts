import sql, { raw, type Sql } from 'sql-template-tag';
import type { Column, Table } from '../../model/table.ts';
import type { SnapshotView } from '../common/key-range-reader.ts';
import type { Value } from '../common/text-batch.ts';
import type { Dialect } from '../dialect.ts';
import { type Db2Column, type Db2Table, estimateSize } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { qualified, quote } from './dialect.ts';
import { typed } from './parameters.ts';
import { LONGEST_VARCHAR } from './types.ts';
import { selectable, textOf } from './values.ts';

export const selectList = (columns: Column[]) =>
  raw(columns.map((column) => selectable(column as Db2Column, quote(column.name))).join(', ') || '1');

/** Tables' committed rows, each as it is at the moment it is read. */
export class TableView implements SnapshotView {
  readonly dialect: Dialect;

  constructor(protected readonly connection: Db2Connection) {
    this.dialect = connection.dialect;
  }

  async estimate(table: Table) {
    const { rows, rowBytes } = await estimateSize(this.connection, table as Db2Table);
    return { rows, bytes: (rows + 1) * rowBytes };
  }

  from(table: Table): string {
    return qualified(table);
  }

  bind(column: Column, value: string): Sql {
    // Text from another database may be too long for the column, and must then match nothing.
    if (column.kind !== 'text') return typed(column as Db2Column, value);
    return sql`CAST(${value} AS VARCHAR(${raw(String(Math.min(Buffer.byteLength(value) + 1, LONGEST_VARCHAR)))} OCTETS))`;
  }

  select(columns: Column[], rest: Sql): AsyncIterable<Value[][]> {
    return this.read(columns, sql`SELECT ${selectList(columns)} ${rest}`);
  }

  protected async *read(columns: Column[], query: Sql): AsyncGenerator<Value[][]> {
    for await (const page of this.connection.pages(query))
      yield page.map((cells) => columns.map((column, i) => textOf(column as Db2Column, cells[i])));
  }
}
