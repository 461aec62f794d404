import { isDeepStrictEqual } from 'node:util';
import type { DefinedColumn, Followed, TableDefinition } from '../model/definition.ts';
import { sameSet } from '../model/names.ts';
import type { Evolution, Renames, SchemaStep } from '../model/schema-change.ts';
import { formatTableName, sameName } from '../model/table.ts';
import { columnWithId, namesOf, sameType } from './followed.ts';
import { holds } from './widening.ts';

export function halt(evolution: Evolution, reason: string): void {
  evolution.lost ??= reason;
  if (!evolution.steps.some(({ kind }) => kind === 'halt')) evolution.steps.push({ kind: 'halt', reason });
}

export function owe({ followed }: Evolution, ids: string[]): void {
  followed.owed = [...new Set([...followed.owed, ...ids])];
}

/** The ids of the table or partitions whose rows have been written anew. */
export function rewrittenStores(before: TableDefinition, after: TableDefinition): string[] {
  return Object.keys(before.stores).filter(
    (id) => after.stores[id] && after.stores[id].file !== before.stores[id]!.file,
  );
}

/** `trusted` says that the `oldRows` of new columns are what the older rows hold. */
export function evolve(current: Followed, table: TableDefinition, trusted: boolean): Evolution {
  const before = current.table;
  const remains = (id: string) => columnWithId(table, id) !== undefined;
  const shown = before.columns.filter(({ id }) => !current.hidden.includes(id));
  // A computed column goes before those that it is computed from.
  const dropped = shown.filter(({ id }) => !remains(id)).sort((a, b) => Number(b.generated) - Number(a.generated));
  const kept = shown.flatMap((old) => (remains(old.id) ? [{ old, column: columnWithId(table, old.id)! }] : []));
  const renames: Renames = kept.flatMap(({ old, column }) =>
    old.name === column.name ? [] : [[old.name, column.name]],
  );
  const gone = [...current.dropped, ...dropped.map(({ name }) => name)];
  // A column that the target has kept must not be taken for a hidden one that now has its name.
  for (const { id, name } of table.columns)
    if (current.hidden.includes(id) && gone.includes(name)) renames.unshift([name, `${name}_dropped`]);
  const followed: Followed = {
    ...current,
    table,
    hidden: current.hidden.filter(remains),
    owed: current.owed.filter(remains),
    empty: current.empty.filter((name) => !table.columns.some((column) => column.name === name)),
    dropped: gone.filter((name) => !table.columns.some((column) => column.name === name)),
  };
  const steps = droppedConstraints(before, table);
  const evolution = { followed, steps };

  const to = { schema: table.schema, name: table.name };
  if (!sameName(before, to))
    steps.push({ kind: 'rename-table', from: { schema: before.schema, name: before.name }, to });
  for (const { name } of dropped) steps.push({ kind: 'drop-column', name, destroy: false });
  if (renames.length > 0) steps.push({ kind: 'rename-columns', renames });
  for (const { old, column } of kept) changeColumn(evolution, old, column);
  for (const column of table.columns.filter(({ id }) => !columnWithId(before, id))) {
    const isEmpty = current.empty.includes(column.name);
    const isKnown = isEmpty || column.generated || (trusted && column.oldRows !== undefined);
    if (gone.includes(column.name)) halt(evolution, `the column ${column.name} was dropped and added again`);
    // One that follows a hidden column waits with it, since it may be computed from it, and to keep their order.
    else if (isKnown && followed.hidden.length === 0)
      steps.push(...addColumn(isEmpty ? { ...column, oldRows: null } : column));
    else {
      followed.hidden.push(column.id);
      owe(evolution, [column.id]);
    }
  }
  for (const partition of table.partitions) {
    if (!before.partitions.some(({ id }) => id === partition.id)) steps.push({ kind: 'add-partition', partition });
  }
  return evolution;
}

export const vanish = (current: Followed): Evolution => ({ followed: { ...current, owed: [], gone: true }, steps: [] });

export function addColumn(column: DefinedColumn): SchemaStep[] {
  const add: SchemaStep = { kind: 'add-column', column };
  return column.labels ? [{ kind: 'labels', column, renames: [] }, add] : [add];
}

export function droppedConstraints(before: TableDefinition, after: TableDefinition): SchemaStep[] {
  return before.constraints
    .filter(({ rule }) => !after.constraints.some((constraint) => constraint.rule === rule))
    .map(({ name, unique }) => ({ kind: 'drop-constraint', name, unique: unique && namesOf(before, unique) }));
}

function changeColumn(evolution: Evolution, old: DefinedColumn, column: DefinedColumn): void {
  const { steps } = evolution;
  const { name } = column;
  if (column.nullable && !old.nullable) steps.push({ kind: 'allow-null', name });
  if (old.generated !== column.generated) halt(evolution, `the source no longer computes ${name} as it did`);
  else if (!sameType(old, column) && !holds(column, old))
    halt(evolution, `${name} was converted from ${old.type} to ${column.type}`);
  else if (!sameType(old, column)) {
    steps.push({ kind: 'widen-column', from: old.type, column });
    // Each engine has its own way to spell a value as one of another kind.
    if (old.kind !== column.kind && !column.generated) owe(evolution, [column.id]);
  } else if (old.fields !== column.fields) halt(evolution, `the fields of ${name}'s type ${column.type} changed`);
  else if (column.labels && !isDeepStrictEqual(old.labels?.values, column.labels.values)) {
    const renames = column.labels.values.flatMap(({ id, text }): Renames => {
      const earlier = old.labels?.values.find((label) => label.id === id)?.text ?? text;
      return earlier === text ? [] : [[earlier, text]];
    });
    steps.push({ kind: 'labels', column, renames });
  }
}

export function hasKey({ key }: Followed, table: TableDefinition): boolean {
  return key.length === 0 || table.keys.some((other) => sameSet(other, key));
}

export function loseKey(evolution: Evolution, current: Followed, key: string[]): void {
  halt(evolution, `its key (${namesOf(current.table, current.key).join(', ')}) was dropped or changed`);
  evolution.followed.key = key;
}

/** Takes the table to what the catalog said at a moment that the log has now passed. */
export function observe(current: Followed, table: TableDefinition): Evolution {
  const before = current.table;
  const evolution = evolve({ ...current, inferred: false }, table, rewrittenStores(before, table).length === 0);
  if (!hasKey(current, table)) loseKey(evolution, current, table.keys[0] ?? []);
  const left = before.partitions.find(
    ({ id, stamp }) => !table.partitions.some((p) => p.id === id && p.stamp === stamp),
  );
  if (left) evolution.lost ??= `the partition ${formatTableName(left)} was dropped or detached, which logs no deletes`;
  judgeRewrite(evolution, current);

  // Rows that went by under the same names may have meant other columns.
  const names = ({ columns }: TableDefinition) => columns.filter(({ generated }) => !generated).map(({ name }) => name);
  if (isDeepStrictEqual(names(before), names(table)) || table.partitions.some(({ reordered }) => reordered)) {
    const usurpers = table.columns.filter(({ id, name }) => before.columns.some((c) => c.name === name && c.id !== id));
    owe(evolution, idsOfStored(usurpers));
  }
  return evolution;
}

const idsOfStored = (columns: DefinedColumn[]) => columns.filter(({ generated }) => !generated).map(({ id }) => id);

/**
 * A rewrite can change the values only of columns that DDL has touched. The catalog does not tell a widening from a
 * conversion with an expression, so those are sent again, unless the rewrite can have had no other purpose.
 */
function judgeRewrite(evolution: Evolution, current: Followed): void {
  const before = current.table;
  const { table } = evolution.followed;
  const rewriters = rewrittenStores(before, table).map((id) => table.stores[id]!.stamp);
  if (rewriters.length === 0) return;
  const touched = table.columns.filter(({ id, stamp }) => (columnWithId(before, id)?.stamp ?? stamp) !== stamp);
  const unstamped = ({ columns }: TableDefinition) => columns.map((column) => ({ ...column, stamp: '' }));
  const isUnexplained = !current.inferred && isDeepStrictEqual(unstamped(before), unstamped(table));
  const converted = isUnexplained ? touched.find(({ stamp }) => rewriters.includes(stamp!)) : undefined;
  if (converted) evolution.lost ??= `the values of ${converted.name} were rewritten, which logs no updates`;
  else owe(evolution, idsOfStored(touched));

  const isRespelt = before.columns.some((old) => {
    const column = columnWithId(table, old.id);
    return column && (column.name !== old.name || !sameType(old, column));
  });
  for (const { id, name, generated, expression } of current.inferred || isRespelt ? [] : touched) {
    if (generated && expression !== columnWithId(before, id)!.expression)
      halt(evolution, `the source no longer computes ${name} as it did`);
  }
}
