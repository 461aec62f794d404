import { createHash } from 'node:crypto';
import { foldName, inCase } from '../../model/names.ts';
import { type Blueprint, formatTableName, keyOf, loggedColumns, type TableName } from '../../model/table.ts';
import type { Dialect } from '../dialect.ts';
import type { Database } from '../engine.ts';
import type { TablePlan } from '../target.ts';

const LONGEST_STEM_BYTES = 50;

/** Plans the tables, each schema before its first. `native` plans one whose blueprint it can read. */
export async function planTables(
  db: Database,
  tables: { blueprint: Blueprint; name: TableName }[],
  native: (blueprint: Blueprint, name: TableName) => TablePlan | undefined = () => undefined,
): Promise<TablePlan[]> {
  const schemas = new Set<string>();
  const plans: TablePlan[] = [];
  for (const { blueprint, name } of tables) {
    const plan = native(blueprint, name) ?? planPortableTable(db.dialect, blueprint, name);
    if (!schemas.has(name.schema) && !(await db.hasSchema(name.schema)))
      plan.create.unshift(db.dialect.createSchema(name.schema));
    schemas.add(name.schema);
    plans.push(plan);
  }
  return plans;
}

/** A table with another engine's columns, NOT NULL, key and plain indexes, by way of the type model. */
export function planPortableTable(
  dialect: Dialect,
  { table, nameCase, indexes, ownTypes = {} }: Blueprint,
  name: TableName,
): TablePlan {
  const columns = loggedColumns(table);
  const key = keyOf(table);
  const list = (names: string[]) =>
    names.map((one) => dialect.quote(foldName(one, nameCase, dialect.nameCase))).join(', ');
  const lines = columns.map((column) => {
    const type = Object.hasOwn(ownTypes, column.name)
      ? ownTypes[column.name]
      : dialect.typeFor(column, key.includes(column.name) ? key.length : 0);
    return `${list([column.name])} ${type}${column.nullable ? '' : ' NOT NULL'}`;
  });
  const plan: TablePlan = { create: [], indexes: [], notices: [] };
  const primaryKey = `PRIMARY KEY (${list(key)})`;
  // Where DDL cannot be rolled back, a kill must not leave a table without its key.
  if (key.length > 0 && dialect.transactionalDdl)
    plan.indexes.push(`ALTER TABLE ${dialect.table(name)} ADD ${primaryKey}`);
  else if (key.length > 0) lines.push(primaryKey);
  plan.create.push(dialect.createTable(name, lines.join(',\n  ')));

  // Engines disagree on when NULLs and letters are equal, and the source has enforced uniqueness already.
  const wanted = new Map(
    [...table.uniqueKeys.map((unique) => unique.columns), ...indexes].map((names) => [list(names), names]),
  );
  wanted.delete(list(key));
  wanted.delete('');
  for (const [i, [quoted, names]] of [...wanted].entries()) {
    const fits = (one: string) => {
      const column = columns.find((candidate) => candidate.name === one);
      const isShort = column && (column.size !== undefined || !/text|binary|json|xml|other/.test(column.kind));
      return isShort && dialect.typeFor(column, names.length) === dialect.typeFor(column, 0);
    };
    if (names.every(fits)) plan.indexes.push(dialect.createIndex(name, indexName(name.name, i + 1, dialect), quoted));
    else
      plan.notices.push(
        `${formatTableName(name)} gets no index on ${names.join(', ')}, whose values may be too long for one.`,
      );
  }
  for (const column of table.columns.filter((one) => !columns.includes(one)))
    plan.notices.push(
      `${formatTableName(name)} gets no column ${column.name}: the source computes it, and does not log it.`,
    );
  return plan;
}

function indexName(table: string, ordinal: number, { nameCase }: Dialect): string {
  const stem =
    Buffer.byteLength(table) <= LONGEST_STEM_BYTES
      ? table
      : inCase(`t${createHash('sha256').update(table).digest('hex').slice(0, 16)}`, nameCase);
  return `${stem}${inCase(`_ix${ordinal}`, nameCase)}`;
}
