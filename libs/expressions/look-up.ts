import { isRefusal } from '../engines/engine.ts';
import type { ColumnType } from '../model/table.ts';
import type { Value } from './expression.ts';
import { operandType } from './functions/logic.ts';
import { findColumn, noSuchColumn, type References, stored } from './references.ts';
import { Mistake } from './syntax/mistake.ts';
import type { Call, Node } from './syntax/tree.ts';
import { checkCount, commonType, converted, strict, type Term } from './term.ts';
import { cast, respeller } from './values/casts.ts';
import { compareValues } from './values/order.ts';
import { standard } from './values/types.ts';

/** An argument that names something, with or without quotes. */
export function nameIn(node: Node, what: string): string {
  if (node.is === 'string') return node.text;
  if (node.is === 'name') return node.parts.length === 1 ? node.parts[0]!.text : node.written;
  throw new Mistake(`Expected the name of ${what}`, 'Write the name itself.', node.at);
}

export function tableOf({ args }: Call): string {
  checkCount(args, '%GETCOL', 2, Infinity);
  return nameIn(args[1]!, 'a table');
}

/** The value as the key column would hold it, or NULL if no value of that column equals it. */
function keyValue(term: Term, column: ColumnType): Term {
  const type = operandType({ type: column, run: () => null }, term, '%GETCOL');
  const [narrow, widen, compare] = [cast(type, column), cast(column, type), compareValues(type)];
  return strict(column, [converted(term, type)], (value) => {
    try {
      const key = narrow(value);
      return compare(widen(key), value) === 0 ? key : null;
    } catch (error) {
      if (isRefusal(error)) return null;
      throw error;
    }
  });
}

/** The keys of the latest `%GETCOL` on each table, which one without keys uses again. */
export type LastKeys = Map<string, { name: string; value: Term }[]>;

export function lookUp(node: Call, references: References, lastKeys: LastKeys, bind: (node: Node) => Term): Term {
  const table = tableOf(node);
  const [wanted, { at }, ...rest] = node.args as [Node, Node, ...Node[]];
  if (!references.scope.table) throw new Mistake('%GETCOL cannot be used here', 'Use it in a column of the target.');
  const columns = references.scope.table(table);
  if (!columns) throw new Mistake(`There is no table ${table}`, 'Check its name and its schema.', at);
  const columnAt = (arg: Node) => {
    const text = nameIn(arg, 'a column');
    const column = findColumn(columns, { text, isQuoted: false });
    if (!column) throw noSuchColumn(columns, text, arg.at);
    return column;
  };
  const column = columnAt(wanted);
  const fallback = rest.length % 2 === 1 ? bind(rest.shift()!) : undefined;
  const given = rest.flatMap((arg, index) => {
    if (index % 2 === 1) return [];
    const key = columnAt(arg);
    return { name: key.name, value: keyValue(bind(rest[index + 1]!), standard(key)) };
  });
  const keys = given.length > 0 ? given : lastKeys.get(table);
  if (!keys) throw new Mistake('%GETCOL has no key', 'Add a key column and its value.');
  lastKeys.set(table, keys);
  const request = { table, column: column.name, keyColumns: keys.map(({ name }) => name) };
  references.lookUps.push(request);

  const found = stored(column, () => null);
  const type = fallback ? commonType([found, fallback], '%GETCOL') : found.type;
  const [respell, convert] = [respeller(column), cast(found.type, type)];
  const otherwise = fallback ? converted(fallback, type).run : () => null;
  return {
    type,
    run(row): Value {
      const key = keys.map(({ value }) => value.run(row));
      const value = key.includes(null) ? undefined : row.lookUp(request, key);
      return value === undefined ? otherwise(row) : value === null ? null : convert(respell(value));
    },
  };
}
