import sql, { raw } from 'sql-template-tag';
import { isAmong } from '../engines/conditions.ts';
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
  const byTable = new Map<TargetTable, Map<string, string[]>>();
  for (const { target, key, newKey } of changes) {
    const keys = byTable.get(target) ?? byTable.set(target, new Map()).get(target)!;
    for (const image of target.key.length > 0 ? [key, newKey] : []) {
      if (image === NO_IMAGE || !images.hasValues(image, target.key)) continue;
      const values = target.key.map((column) => textAt(images.bytes, images.cells[image + column]!));
      keys.set(JSON.stringify(values), values);
    }
  }
  for (const [{ table, buried, key, columns }, distinct] of byTable) {
    const keys = [...distinct.values()];
    const keyColumns = key.map((index) => columns[index]!);
    for (let at = 0; at < keys.length; at += KEYS_PER_STATEMENT) {
      const condition = isAmong(
        dialect,
        keyColumns,
        keys.slice(at, at + KEYS_PER_STATEMENT),
        dialect.routines.parameter,
      );
      await writer.query(
        sql`SELECT 1 AS found FROM ${raw(dialect.table(buried ?? table))} WHERE ${condition} ${raw(dialect.lockRows)}`,
      );
    }
  }
}
