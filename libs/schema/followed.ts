import { isDeepStrictEqual } from 'node:util';
import type { Database } from '../engines/engine.ts';
import type { DefinedColumn, Followed, TableDefinition } from '../model/definition.ts';
import { loggedColumns, type Table, type TableName } from '../model/table.ts';
import type { Transaction } from '../wire/records.ts';

export function startFollowing(tableId: string, table: TableDefinition, key: string[]): Followed {
  const ids = key.flatMap((name) => table.columns.find((column) => column.name === name)?.id ?? []);
  return { tableId, table, key: ids, hidden: [], owed: [], dropped: [], empty: [], inferred: false };
}

export const columnWithId = ({ columns }: TableDefinition, id: string) => columns.find((column) => column.id === id);

export const namesOf = (table: TableDefinition, ids: string[]) =>
  ids.flatMap((id) => columnWithId(table, id)?.name ?? []);

export function sameType(a: Pick<DefinedColumn, 'type' | 'typeId'>, b: Pick<DefinedColumn, 'type' | 'typeId'>) {
  return a.typeId !== undefined && b.typeId !== undefined ? a.typeId === b.typeId : a.type === b.type;
}

/** A rewrite that touched no column, such as TRUNCATE or VACUUM FULL, is no difference. */
export function sameDefinition(a: TableDefinition | undefined, b: TableDefinition | undefined): boolean {
  return isDeepStrictEqual(a && { ...a, stores: {} }, b && { ...b, stores: {} });
}

/** The tables' present definitions. Undefined stands for one that is gone. */
export async function readDefinitions(
  db: Database,
  tables: { tableId: string; table: TableName }[],
  after?: Transaction,
): Promise<(TableDefinition | undefined)[]> {
  const ids = tables.map(({ tableId }) => tableId);
  const found =
    (await db.source.define?.(ids, after)) ??
    (await db.describe(tables.map(({ table }) => table))).map((table, i) =>
      table && table.id === ids[i] ? definitionByNames(table) : undefined,
    );
  // As they will come back from the control tables, so that the two compare equal.
  return found.map((definition) => definition && JSON.parse(JSON.stringify(definition)));
}

export function definitionByNames(table: Table): TableDefinition {
  const logged = loggedColumns(table);
  return {
    schema: table.schema,
    name: table.name,
    columns: table.columns.map((column) => {
      const { name, type, kind, size, scale, padded, nullable } = column;
      return { id: name, name, type, kind, size, scale, padded, nullable, generated: !logged.includes(column) };
    }),
    keys: table.uniqueKeys.filter(({ identifies }) => identifies).map(({ columns }) => columns),
    constraints: table.uniqueKeys
      .filter(({ columns }) => columns.length > 0)
      .map(({ columns }) => ({ name: '', rule: JSON.stringify(columns), unique: columns })),
    partitions: [],
    stores: {},
  };
}
