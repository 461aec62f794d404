import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { Column } from '../model/table.ts';
import type { Dialect } from './dialect.ts';

/** Standard SQL for "these columns hold one of these rows". `bind` gives a value the column's type. */
export function isAmong(
  { quote }: Dialect,
  columns: Column[],
  rows: string[][],
  bind: (column: Column, value: string) => Sql,
): Sql {
  const names = columns.map(({ name }) => raw(quote(name)));
  if (columns.length === 1) return sql`${names[0]} IN (${join(rows.map(([value]) => bind(columns[0]!, value!)))})`;
  const isRow = (row: string[]) =>
    join(
      columns.map((column, i) => sql`${names[i]} = ${bind(column, row[i]!)}`),
      ' AND ',
      '(',
      ')',
    );
  return join(rows.map(isRow), ' OR ', '(', ')');
}
