import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { TextBatch, TextRow } from '../common/text-batch.ts';
import type { Db2Column } from './catalog.ts';
import { limit, qualified, quote } from './dialect.ts';
import { typed } from './parameters.ts';
import { isLob, LONGEST_VARCHAR } from './types.ts';
import { asBytes, selectable } from './values.ts';

// In these statements `t` is the table, and `v` the batch's rows, with columns named key0, check0, set0 and so on.

type Part = keyof TextRow;

const columnsOf = (batch: TextBatch, part: Part) => batch[part] as Db2Column[];
const stored = ({ name }: Db2Column) => `t.${quote(name)}`;
const isString = ({ kind }: Db2Column) => kind === 'text' || kind === 'binary' || kind === 'xml';
const valuesOf = (batch: TextBatch, row: TextRow, part: Part) =>
  columnsOf(batch, part).map((column, i) => typed(column, row[part][i]!));

function rowSource(batch: TextBatch, parts: Part[]): Sql {
  const names = parts.flatMap((part) => batch[part].map((_, i) => `${part}${i}`));
  const rows = batch.rows.map(
    (row, n) => sql`(${join([raw(String(n)), ...parts.flatMap((part) => valuesOf(batch, row, part))])})`,
  );
  return sql`(VALUES ${join(rows)}) AS v (${raw(['n', ...names].join(', '))})`;
}

/** Db2's own "=" ignores trailing blanks, follows a collation, and takes no long LOB. */
function same(column: Db2Column, a: string, b: string): string {
  if (!isString(column)) return `${a} = ${b}`;
  // The blanks that fill a value up are no part of it.
  const [x, y] = [a, b].map((side) =>
    asBytes(column, column.padded && column.kind === 'text' ? `RTRIM(${side})` : side),
  );
  const isLong = isLob(column) || column.bytes > LONGEST_VARCHAR;
  return `LENGTH(${x}) = LENGTH(${y}) AND ${isLong ? `(LENGTH(${x}) = 0 OR DBMS_LOB.COMPARE(${x}, ${y}) = 0)` : `${x} = ${y}`}`;
}

/** For an insert, any key that Db2 calls equal is in the way. A change must find the very same one. */
function hasKey(batch: TextBatch): string {
  const isExact = batch.kind === 'update' || batch.kind === 'delete';
  return columnsOf(batch, 'key')
    .map((column, i) => {
      const exact = isExact && isString(column) ? ` AND ${same(column, stored(column), `v.key${i}`)}` : '';
      return `${stored(column)} = v.key${i}${exact}`;
    })
    .join(' AND ');
}

function passesCheck(batch: TextBatch): string {
  const holds = (column: Db2Column, i: number) =>
    `(${stored(column)} IS NULL AND v.check${i} IS NULL OR ${same(column, stored(column), `v.check${i}`)})`;
  return columnsOf(batch, 'check').map(holds).join(' AND ') || '1 = 1';
}

export function insertStatement(batch: TextBatch): Sql {
  const columns = batch.set.length > 0 ? batch.set : batch.table.columns.slice(0, 1);
  const rows = batch.rows.map((row) =>
    batch.set.length > 0 ? sql`(${join(valuesOf(batch, row, 'set'))})` : raw('(DEFAULT)'),
  );
  const names = columns.map(({ name }) => quote(name)).join(', ');
  return sql`INSERT INTO ${raw(`${qualified(batch.table)} (${names})`)} VALUES ${join(rows)}`;
}

/** Updates or deletes the rows that have their key and pass their check. */
export function mergeStatement(batch: TextBatch): Sql {
  const assignments = batch.set.map(({ name }, i) => `${quote(name)} = v.set${i}`).join(', ');
  const action = batch.kind === 'delete' ? 'DELETE' : `UPDATE SET ${assignments}`;
  return sql`MERGE INTO ${raw(qualified(batch.table))} AS t USING ${rowSource(batch, ['key', 'check', 'set'])}
    ON ${raw(`${hasKey(batch)} AND ${passesCheck(batch)} WHEN MATCHED THEN ${action}`)}`;
}

/** Changes one of the rows that equal this one, in a table with no key. */
export function keylessStatement(batch: TextBatch, row: TextRow): Sql {
  const table = raw(`${qualified(batch.table)} AS t`);
  const values = valuesOf(batch, row, 'set');
  const assignments = batch.set.map(({ name }, i) => sql`${raw(quote(name))} = ${values[i]!}`);
  const change = batch.kind === 'delete' ? sql`DELETE FROM ${table}` : sql`UPDATE ${table} SET ${join(assignments)}`;
  // These repeat part of the check in a form that an index can serve.
  const plain = columnsOf(batch, 'check').flatMap((column, i) =>
    isLob(column) || row.check[i] === null ? [] : [sql`${raw(stored(column))} = ${typed(column, row.check[i]!)}`],
  );
  const exact = sql`EXISTS (SELECT 1 FROM ${rowSource({ ...batch, rows: [row] }, ['check'])} WHERE ${raw(passesCheck(batch))})`;
  return sql`${change} WHERE ${join([...plain, exact], ' AND ')} ${raw(limit(1))}`;
}

/** Selects the rows whose precondition fails: the index and, where there is a key, the row that has it. */
export function probeStatement(batch: TextBatch): Sql {
  const table = `${qualified(batch.table)} AS t`;
  const source = rowSource(batch, ['key', 'check']);
  if (batch.key.length === 0)
    return sql`SELECT v.n FROM ${source} WHERE NOT EXISTS (SELECT 1 FROM ${raw(`${table} WHERE ${passesCheck(batch)}`)})`;
  const exists = `${stored(columnsOf(batch, 'key')[0]!)} IS NOT NULL`;
  const wantsRow = batch.kind === 'update' || batch.kind === 'delete';
  const fails = wantsRow ? `CASE WHEN ${exists} AND ${passesCheck(batch)} THEN 1 ELSE 0 END = 0` : exists;
  const found = (batch.table.columns as Db2Column[]).map((column) => selectable(column, stored(column))).join(', ');
  return sql`SELECT v.n, ${raw(`CASE WHEN ${exists} THEN 1 ELSE 0 END, ${found}`)} FROM ${source}
    LEFT JOIN ${raw(`${table} ON ${hasKey(batch)} WHERE ${fails}`)} ORDER BY v.n`;
}
