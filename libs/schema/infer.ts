import type { Relation } from '../engines/source.ts';
import type { DefinedColumn, Followed, TableDefinition } from '../model/definition.ts';
import { sameSet } from '../model/names.ts';
import type { Evolution } from '../model/schema-change.ts';
import type { ShapeColumn } from '../model/shape.ts';
import { sameName } from '../model/table.ts';
import { evolve, halt, hasKey, loseKey, owe, rewrittenStores } from './evolve.ts';
import { columnWithId, namesOf, sameType } from './followed.ts';
import { loggedOf, matchByName, matchInOrder } from './match-columns.ts';
import type { Surprises } from './row-guard.ts';
import { holds } from './widening.ts';

const partitionOf = ({ partitions }: TableDefinition, { ids }: Relation) => partitions.find(({ id }) => id === ids[0]);

const keepsOrder = (table: TableDefinition, relation: Relation) =>
  table.slots !== undefined && !partitionOf(table, relation)?.reordered;

const identityOf = ({ columns }: Relation) => columns.filter(({ identity }) => identity).map(({ name }) => name);

/** A log that has no ids for types may spell one in its own way, so there the catalog must bear a change out. */
function keepsType(own: DefinedColumn, logged: ShapeColumn, today: TableDefinition | undefined): boolean {
  if (sameType(own, logged)) return true;
  if (logged.typeId !== undefined) return false;
  const present = today && columnWithId(today, own.id);
  return present ? sameType(own, present) : own.kind !== logged.kind || !holds(logged, own);
}

/** The log has stopped identifying rows by the key, and the key is gone. */
function losesKey(current: Followed, relation: Relation, today: TableDefinition): boolean {
  const identity = identityOf(relation);
  const isWhole = identity.length === relation.columns.length;
  // Whole rows do not show when the key went, so any may be the first without it. By names alone, it may be renamed.
  if (isWhole && today.slots === undefined) return false;
  return !hasKey(current, today) && !sameSet(identity, namesOf(current.table, current.key));
}

/** Whether the log lays the table's rows out as the definition does. */
export function fits(current: Followed, relation: Relation, today: TableDefinition | undefined): boolean {
  const { table } = current;
  const known = loggedOf(table, relation.columns);
  const inOrder = keepsOrder(table, relation);
  const isKnown = relation.columns.every((column, i) => {
    const own = inOrder ? known[i] : known.find(({ name }) => name === column.name);
    return own?.name === column.name && keepsType(own, column, today);
  });
  if (!isKnown || known.length !== relation.columns.length) return false;
  if (relation.name && !sameName(relation.name, table)) return false;
  if (!today) return true;
  return !losesKey(current, relation, today) && !(partitionOf(today, relation) && !partitionOf(table, relation));
}

/**
 * Takes the table as far as one logged row shows, and no further. `today` may be several changes ahead of the row, so
 * it only says which column is which, and what new ones hold.
 */
export function infer(current: Followed, relation: Relation, found: TableDefinition | undefined, surprises: Surprises) {
  const before = current.table;
  const today = found ?? { ...before, columns: [], slots: before.slots && Number.POSITIVE_INFINITY };
  const inOrder = keepsOrder(before, relation) && keepsOrder(today, relation);
  const ordered = inOrder ? matchInOrder(relation.columns, before, today) : undefined;
  const { columns: matched, certain } = ordered ?? matchByName(relation.columns, before, today);

  const logged = relation.columns.map(({ identity, isComputed, ...column }, i): DefinedColumn => {
    // Without ids, a column is what its name says. With them, this one has been dropped since.
    const id = before.slots === undefined ? column.name : `?${column.name}`;
    const { size, scale, padded, ...own } = matched[i] ?? { ...column, id, nullable: true, generated: false };
    const nullable = own.nullable || surprises.nulls.includes(column.name);
    const labels = withLabels(own, columnWithId(today, own.id), surprises.labels.get(column.name) ?? []);
    const isAsKnown = matched[i] && keepsType(matched[i], relation.columns[i]!, found);
    return { ...(isAsKnown ? matched[i]! : { ...own, ...column }), name: column.name, nullable, labels };
  });
  const place = ({ id }: DefinedColumn) => [...before.columns, ...logged].findIndex((column) => column.id === id);
  const computed = before.columns.filter(
    (column) => column.generated && columnWithId(today, column.id) && !logged.some(({ id }) => id === column.id),
  );
  const arrived = partitionOf(before, relation) || !partitionOf(today, relation) ? [] : today.partitions;
  const partitions = arrived.filter(({ id }) => !before.partitions.some((partition) => partition.id === id));
  // A file that no definition has makes whatever comes next count as a rewrite.
  const stores = certain ? { ...before.stores } : unknownFiles(before.stores);
  const newStores = Object.keys(stores).length > 0 ? today.stores : unknownFiles(today.stores);
  for (const { id } of partitions) if (newStores[id]) stores[id] = newStores[id];
  const table: TableDefinition = {
    ...before,
    ...relation.name,
    columns: [...logged, ...computed].sort((a, b) => place(a) - place(b)),
    partitions: [...before.partitions, ...partitions],
    stores,
  };
  const freshCount = logged.filter(({ id }) => !columnWithId(before, id) && columnWithId(today, id)).length;
  table.slots = before.slots && before.slots + freshCount;

  const evolution = evolve({ ...current, inferred: true }, table, rewrittenStores(table, today).length === 0);
  if (inOrder && !ordered) halt(evolution, 'its columns changed in a way that the catalog does not explain');
  if (!certain) owe(evolution, renamedIn(before, logged));
  if (found && losesKey(evolution.followed, relation, today)) {
    const identity = logged.filter((_, i) => relation.columns[i]!.identity).map(({ id }) => id);
    loseKey(evolution, current, today.keys.find((key) => key.every((id) => identity.includes(id))) ?? []);
  }
  requireLabels(evolution, surprises);
  return evolution;
}

const unknownFiles = (stores: TableDefinition['stores']): TableDefinition['stores'] =>
  Object.fromEntries(Object.keys(stores).map((id) => [id, { file: '', stamp: '' }]));

const renamedIn = (before: TableDefinition, columns: DefinedColumn[]) =>
  columns.filter(({ id, name }) => (columnWithId(before, id)?.name ?? name) !== name).map(({ id }) => id);

/** Only the labels that the row uses are taken from today's, since the others may not have been renamed yet. */
function withLabels({ labels }: DefinedColumn, today: DefinedColumn | undefined, used: string[]) {
  if (!labels || used.length === 0) return labels;
  const present = today?.labels?.values ?? labels.values;
  const values = present.flatMap((label) =>
    used.includes(label.text) ? [label] : (labels.values.find(({ id }) => id === label.id) ?? []),
  );
  // One that the catalog no longer has is noted too, so that it surprises only once.
  const strays = used.filter((text) => !values.some((label) => label.text === text));
  const earlierStrays = labels.values.filter(({ id }) => id === '');
  return { ...labels, values: [...values, ...earlierStrays, ...strays.map((text) => ({ id: '', text }))] };
}

function requireLabels(evolution: Evolution, surprises: Surprises): void {
  for (const { name, labels } of evolution.followed.table.columns) {
    if (surprises.labels.has(name) && labels?.values.some(({ id }) => id === ''))
      halt(evolution, `a label of ${name} was renamed or replaced before capture had seen it`);
  }
}
