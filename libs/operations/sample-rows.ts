import type { Readable } from 'node:stream';
import type { Dialect } from '../engines/dialect.ts';
import type { Database } from '../engines/engine.ts';
import { eachLine } from '../engines/lines.ts';
import { keyOf, loggedColumns, type Table } from '../model/table.ts';

/** A table's first rows, as lines with its logged columns. */
export async function sampleLines(db: Database, table: Table, most: number): Promise<string[]> {
  const lines: string[] = [];
  const takeEnough = (rows: Readable) =>
    new Promise((resolve, reject) => {
      const take = (line: string) => {
        lines.push(line);
        if (lines.length === most) resolve(undefined);
      };
      eachLine(rows, take).then(resolve, reject);
    });
  const { reader, close } = await db.openReader();
  // With no key, closing the connection is what ends the scan.
  await reader
    .select(table, loggedColumns(table), { condition: amongFirst(table, most, db.dialect) }, takeEnough)
    .finally(close);
  return lines.slice(0, most);
}

function amongFirst(table: Table, most: number, dialect: Dialect): string | undefined {
  const key = keyOf(table).map(dialect.quote).join(', ');
  const first = `SELECT ${key} FROM ${dialect.table(table)} ORDER BY ${key} ${dialect.limit(most)}`;
  return key ? `(${key}) IN (SELECT ${key} FROM (${first}) sampled)` : undefined;
}
