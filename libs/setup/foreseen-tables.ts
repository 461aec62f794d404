import type { Dialect } from '../engines/dialect.ts';
import type { PeerTable } from '../engines/versioning.ts';
import { foldName } from '../model/names.ts';
import {
  type Blueprint,
  type Column,
  type ColumnType,
  keyOf,
  loggedColumns,
  type Table,
  type TableName,
  tableOfColumns,
  type ValueKind,
} from '../model/table.ts';
import { VERSION_NODE, VERSION_TIME } from '../model/versions.ts';

// How tables that setup has yet to create or alter will then be described.

/** No table has it, and it is a number, as some engines' ids must be. */
const FORESEEN_ID = '0';

export const isForeseen = ({ id }: Table) => id === FORESEEN_ID;

function foreseen({ schema, name }: TableName, columns: Column[], uniqueKeys: Table['uniqueKeys']): Table {
  return { schema, name, id: FORESEEN_ID, partitionIds: [], hasSideEffects: false, columns, uniqueKeys };
}

const keyed = (columns: string[]) => (columns.length > 0 ? [{ columns, identifies: true }] : []);

export function tableFrom({ table, engine, nameCase, ownTypes = {} }: Blueprint, name: TableName, to: Dialect): Table {
  if (engine === to.engine) return foreseen(name, table.columns, table.uniqueKeys);
  const key = keyOf(table);
  const fold = (column: string) => foldName(column, nameCase, to.nameCase);
  const columns = loggedColumns(table).map((column) => ({
    ...column,
    ...(Object.hasOwn(ownTypes, column.name)
      ? { type: ownTypes[column.name]! }
      : heldAs(to.typeFor(column, key.includes(column.name) ? key.length : 0), column)),
    name: fold(column.name),
    generated: false,
    hasDefault: false,
  }));
  return foreseen(name, columns, keyed(key.map(fold)));
}

function heldAs(type: string, from: ColumnType): ColumnType & { baseType: string } {
  const kind = kindOf(type, from.kind);
  const scale = /\d\s*,\s*(\d+)\)/.exec(type)?.[1];
  return {
    type,
    baseType: type.replace(/\(.*\)/, ''),
    kind,
    size: kind === from.kind ? from.size : undefined,
    scale: scale === undefined ? from.scale : Number(scale),
    padded: /^char(acter)?\(/i.test(type),
  };
}

/** An engine that lacks a kind of value keeps it as text, as a number, or without its time zone. */
function kindOf(type: string, kind: ValueKind): ValueKind {
  if (/char|text|clob/i.test(type)) return 'text';
  if (kind === 'boolean' && !/bool/i.test(type)) return 'integer';
  return kind === 'timestamptz' && !/tz|zone/i.test(type) ? 'timestamp' : kind;
}

/** A peer's table once its rows have versions, and that of its tombstones. */
export function versionedTables({ table, key, tombstones }: PeerTable): Table[] {
  const versions = tableOfColumns(table, [
    { name: VERSION_TIME, type: 'timestamp(6)', kind: 'timestamp', scale: 6 },
    { name: VERSION_NODE, type: 'smallint', kind: 'integer', size: 2 },
  ]).columns;
  const lacking = versions.filter(({ name }) => !table.columns.some((column) => column.name === name));
  const keyColumns = table.columns.filter(({ name }) => key.includes(name));
  return [
    { ...table, columns: [...table.columns, ...lacking] },
    foreseen(tombstones, [...keyColumns, ...versions], keyed(key)),
  ];
}
