import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { RowWriter } from '../engines/target.ts';
import { NO_IMAGE } from '../model/batch.ts';
import { textAt } from '../wire/row-images.ts';
import type { Change } from './change.ts';
import type { Images } from './images.ts';
import type { TargetTable } from './target-table.ts';

const KEYS_PER_STATEMENT = 100;

/** Keeps others from the rows that these changes concern, until the transaction ends. */
export async function lockRows(writer: RowWriter, changes: Change[], images: Images): Promise<void> {
  const { dialect } = writer;
  const byTable = new Map<TargetTable, Map<string, Sql>>();
  for (const { target, key, newKey } of changes) {
    const tests = byTable.get(target) ?? byTable.set(target, new Map()).get(target)!;
    for (const image of target.key.length > 0 ? [key, newKey] : []) {
      if (image === NO_IMAGE || !images.hasValues(image, target.key)) continue;
      const values = target.key.map((column) => textAt(images.bytes, images.cells[image + column]!));
      const parts = target.key.map((index, i) => {
        const column = target.columns[index]!;
        return sql`${raw(dialect.quote(column.name))} = ${dialect.routines.parameter(column, values[i]!)}`;
      });
      tests.set(JSON.stringify(values), join(parts, ' AND ', '(', ')'));
    }
  }
  for (const [{ table, buried }, distinct] of byTable) {
    const tests = [...distinct.values()];
    for (let at = 0; at < tests.length; at += KEYS_PER_STATEMENT) {
      const condition = join(tests.slice(at, at + KEYS_PER_STATEMENT), ' OR ');
      await writer.query(
        sql`SELECT 1 AS found FROM ${raw(dialect.table(buried ?? table))} WHERE ${condition} ${raw(dialect.lockRows)}`,
      );
    }
  }
}
