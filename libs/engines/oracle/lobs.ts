import sql, { join, raw } from 'sql-template-tag';
import { keyOf } from '../../model/table.ts';
import { hasState } from '../engine.ts';
import type { OracleConnection } from './connection.ts';
import { DEFINITION_CHANGED, NO_SUCH_COLUMN, NO_SUCH_TABLE, SNAPSHOT_TOO_OLD } from './errors.ts';
import { bind, readSelected, selectList } from './expressions.ts';
import type { MinedTable } from './mined-tables.ts';
import { quote } from './quote.ts';
import { UnreadableRedo } from './redo-parser.ts';
import type { Row } from './redo-rows.ts';
import type { Scn } from './scn.ts';
import { asOf } from './snapshot.ts';
import { isLob } from './types.ts';

/**
 * Fills in a row's LOBs as its transaction left them. Returns false if no row had its key by then. The log has LOBs
 * only in pieces, and does not say which of them a partial rollback undid.
 */
export async function fetchLobs(
  connection: OracleConnection,
  { table, rows }: MinedTable,
  row: Row,
  commit: Scn,
): Promise<boolean> {
  const { columns } = rows;
  const conditions = keyOf(table).map((name) => {
    const index = columns.findIndex((column) => column.name === name);
    return sql`${raw(quote(name))} = ${bind(columns[index]!, row[index]!)}`;
  });
  if (conditions.length === 0) throw new UnreadableRedo('the table has LOBs and no key to fetch them by');
  const lobs = columns.filter(isLob);
  const query = sql`SELECT ${raw(selectList(lobs))} FROM ${raw(asOf(table, commit))} WHERE ${join(conditions, ' AND ')}`;
  try {
    for await (const [items] of connection.stream<unknown[]>(query, 2)) {
      if (!items) break;
      for (const [i, value] of readSelected(lobs, items).entries()) row[columns.indexOf(lobs[i]!)] = value;
      return true;
    }
    return false;
  } catch (error) {
    if (hasState(error, SNAPSHOT_TOO_OLD)) throw new UnreadableRedo('the undo that held its LOBs has expired');
    if ([DEFINITION_CHANGED, NO_SUCH_TABLE, NO_SUCH_COLUMN].some((state) => hasState(error, state)))
      throw new UnreadableRedo('the table was altered before capture had fetched its LOBs');
    throw error;
  }
}
