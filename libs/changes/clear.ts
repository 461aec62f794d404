import sql, { join, raw, type Sql } from 'sql-template-tag';
import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { DELETE } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import { spreads } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import { ownRows } from '../reshape/shared-tables.ts';
import { othersColumnsOf } from './merges.ts';
import type { Late } from './work.ts';

/** What a TRUNCATE means to a table that is shared, or whose rows are not simply the source's. */
export async function clearOwnRows(writer: RowWriter, { record, route, target }: Late, bytes: Buffer): Promise<void> {
  const { dialect } = writer;
  const { row, mapping } = route.mapper!;
  const { rule, entry, outputs } = mapping;
  const { partition } = record.shape;
  if (rule.type === 'procedure' && record.transaction.isSnapshot) return;
  if (rule.type === 'procedure')
    throw fault('0A000', 'a procedure has no code for TRUNCATE; leave it out of `operations`');
  if (partition)
    throw fault(
      '0A000',
      `the partition ${formatTableName(partition)} was truncated, and its rows cannot be told apart; refresh the table`,
    );
  const table = raw(dialect.table(target.table));
  const column = (name: string) => raw(dialect.quote(findByName(target.table.columns, name)!.name));
  const where = (...tests: Sql[]) => join([raw(ownRows(rule, target.table, dialect) ?? '1 = 1'), ...tests], ' AND ');
  if (rule.type === 'ccd') {
    row.read(record.transaction, record.operation, bytes, record.start, record.end);
    Object.assign(entry, { operation: DELETE, sequence: 2 * record.ordinal });
    const settings = outputs
      .filter(({ name }) => name.startsWith('ibmsnap_'))
      .map(({ name, type, compute }) => sql`${column(name)} = ${dialect.routines.parameter(type, compute!(row))}`);
    await writer.execute(
      sql`UPDATE ${table} SET ${join(settings)} WHERE ${where(sql`${column('ibmsnap_operation')} <> 'D'`)}`,
    );
  } else if (rule.type === 'consolidate') {
    const settings = target.columns.filter((_, i) => !target.isKey[i]).map(({ name }) => sql`${column(name)} = NULL`);
    const areEmpty = othersColumnsOf(target).map((name) => sql`${column(name)} IS NULL`);
    if (!spreads(rule)) await writer.execute(sql`DELETE FROM ${table} WHERE ${where(...areEmpty)}`);
    if (settings.length > 0) await writer.execute(sql`UPDATE ${table} SET ${join(settings)} WHERE ${where()}`);
  } else await writer.execute(sql`DELETE FROM ${table} WHERE ${where()}`);
}
