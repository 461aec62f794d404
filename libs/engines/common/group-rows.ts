import type { SqlRow } from '../engine.ts';

/** By a column, or by what a function makes of each row. Groups and their rows keep their order. */
export function groupRows(rows: SqlRow[], by: string | ((row: SqlRow) => string)): Map<string, SqlRow[]> {
  const groups = new Map<string, SqlRow[]>();
  for (const row of rows) {
    const key = typeof by === 'string' ? row[by]! : by(row);
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return groups;
}
