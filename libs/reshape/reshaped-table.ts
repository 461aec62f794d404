import { findByName, inCase, type NameCase } from '../model/names.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { ShapeColumn } from '../model/shape.ts';
import { type Blueprint, type Column, loggedColumns, type Table, tableOfColumns } from '../model/table.ts';
import type { Surroundings } from './mapped-columns.ts';
import { type Mapping, planMapping } from './mapping.ts';
import { planSelection, requireDistinct, type Selection } from './selection.ts';

/** A source table after both stages of its rule. */
export interface ReshapedTable {
  selection: Selection;
  mapping: Mapping;
  /** As a target would have it. Its first unique key is the mapping's. */
  table: Table;
  /** For each of its columns, the source's that it is unchanged. */
  origins: (Column | undefined)[];
}

export const shapeColumnsOfTable = (table: Table): ShapeColumn[] =>
  loggedColumns(table).map((column) => ({ ...column, identity: true }));

/** Throws a UsageError if the rule does not fit the table. */
export function reshapeTable(rule: Reshaping, source: Table, sourceKey: string[], around: Surroundings): ReshapedTable {
  const logged = loggedColumns(source);
  const selection = planSelection(rule, shapeColumnsOfTable(source), around.tools);
  const mapping = planMapping(rule, selection.columns, sourceKey, around);
  const keyed = mapping.outputs.filter(({ name }) => mapping.key.includes(name));
  requireDistinct(
    rule,
    keyed.flatMap(({ from }) => (from === undefined ? [] : selection.columns[from]!.name)),
  );
  const origins = mapping.outputs.map(({ from, compute }) => {
    const selected = compute ? undefined : selection.outputs[from!]!;
    return selected && !selected.compute ? logged[selected.from!] : undefined;
  });
  const table = tableOfColumns(source, mapping.columns);
  const keepsRows = rule.type === undefined || rule.type === 'adaptive';
  for (const [i, column] of table.columns.entries()) {
    const origin = origins[i];
    column.baseType = origin?.baseType ?? column.baseType;
    column.nullable = !mapping.key.includes(column.name) && (!keepsRows || (origin?.nullable ?? true));
  }
  if (mapping.key.length > 0) table.uniqueKeys.push({ columns: mapping.key, identifies: true });
  return { selection, mapping, table, origins };
}

/** What a target needs to create it. Columns that pass unchanged keep their very types within one engine. */
export function reshapedBlueprint(
  { table, origins, mapping }: ReshapedTable,
  source: Blueprint,
  engine: string,
): Blueprint {
  const names = table.columns.map(({ name }) =>
    asSourceWould(name, findByName(source.table.columns, name)?.name === name, source.nameCase),
  );
  const nameOf = (name: string) => names[table.columns.findIndex((column) => column.name === name)]!;
  const carried = (columns: string[]) =>
    columns.map((name) => names[origins.findIndex((origin) => origin?.name === name)]);
  const indexed =
    mapping.rule.type === 'audit' ? [] : [...source.table.uniqueKeys.map(({ columns }) => columns), ...source.indexes];
  const ownTypes = origins.flatMap((origin, i) => {
    // A type of the user's own, whose name has a schema, may not be there.
    const type =
      origin && source.engine === engine && [origin.type, origin.baseType].find((one) => !/^[^(]*\./.test(one));
    return type ? [[names[i]!, type]] : [];
  });
  return {
    table: {
      ...table,
      columns: table.columns.map((column, i) => ({ ...column, name: names[i]! })),
      uniqueKeys: table.uniqueKeys.map((key) => ({ ...key, columns: key.columns.map(nameOf) })),
    },
    engine: '',
    nameCase: source.nameCase,
    indexes: indexed.map(carried).filter((columns): columns is string[] => !columns.includes(undefined)),
    native: undefined,
    ownTypes: Object.fromEntries(ownTypes),
  };
}

/** A new name in lower case is one that needs no quotes, in whichever engine. */
const asSourceWould = (name: string, isSources: boolean, nameCase: NameCase) =>
  isSources || name !== name.toLowerCase() ? name : inCase(name, nameCase);
