import sql, { join, raw } from 'sql-template-tag';
import { keyOf } from '../../model/table.ts';
import type { Value } from '../common/text-batch.ts';
import type { Db2Column, Db2Table } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { qualified, quote } from './dialect.ts';
import { typed } from './parameters.ts';
import { selectable, textOf } from './values.ts';

/** Where each column of the table's key is among `columns`. */
export const keyPlaces = (table: Db2Table, columns: Db2Column[]) =>
  keyOf(table).map((key) => columns.findIndex(({ name }) => name === key));

/**
 * Puts today's LOBs into the row at these places, since the change-data table has none. If the row is gone they are
 * left blank: the change that took it away is still to come, and either deletes the row or brings its LOBs along.
 */
export async function fillLobs(
  connection: Db2Connection,
  table: Db2Table,
  columns: Db2Column[],
  row: (Value | undefined)[],
  places: number[],
): Promise<void> {
  if (places.length === 0) return;
  const list = places.map((at) => selectable(columns[at]!, quote(columns[at]!.name))).join(', ');
  const key = keyPlaces(table, columns).map(
    (at) => sql`${raw(quote(columns[at]!.name))} = ${typed(columns[at]!, row[at]!)}`,
  );
  const [cells] = await connection.cells(
    sql`SELECT ${raw(`${list} FROM ${qualified(table)}`)} WHERE ${join(key, ' AND ')}`,
  );
  for (const [i, at] of places.entries()) {
    const column = columns[at]!;
    row[at] = textOf(column, cells ? cells[i] : blankOf(column));
  }
}

/** Nothing at all is not a document, so a target would refuse it. */
const blankOf = ({ nullable, kind }: Db2Column) => (nullable ? null : Buffer.from(kind === 'xml' ? '<gone/>' : ''));
