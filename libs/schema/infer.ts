import type { Relation } from '../engines/source.ts';
import type { AlterationHints, DefinedColumn, TableDefinition } from '../model/definition.ts';
import { type Evolution, evolve, halt, hasKey, loseKey, owe, rewrittenStores } from './evolve.ts';
import { columnWithId, type Followed, namesOf, sameName, sameSet, sameType } from './followed.ts';
import { loggedOf, matchByName, matchInOrder } from './match-columns.ts';
import type { Surprises } from './row-guard.ts';

const partitionOf = ({ partitions }: TableDefinition, { ids }: Relation) => partitions.find(({ id }) => id === ids[0]);

const keepsOrder = (table: TableDefinition, relation: Relation) =>
  table.slots !== undefined && !partitionOf(table, relation)?.reordered;

const identityOf = ({ columns }: Relation) => columns.filter(({ identity }) => identity).map(({ name }) => name);

/** The log has stopped identifying rows by the key, and the key is gone. */
function losesKey(current: Followed, relation: Relation, today: TableDefinition): boolean {
  const identity = identityOf(relation);
  const isWhole = identity.length === relation.columns.length;
  return !isWhole && !hasKey(current, today) && !sameSet(identity, namesOf(current.table, current.key));
}

/** Whether the log lays the table's rows out as the definition does. */
export function fits(current: Followed, relation: Relation, today: TableDefinition | undefined): boolean {
  const { table } = current;
  const known = loggedOf(table, relation.columns);
  const inOrder = keepsOrder(table, relation);
  const isKnown = relation.columns.every((column, i) => {
    const own = inOrder ? known[i] : known.find(({ name }) => name === column.name);
    return own?.name === column.name && sameType(own, column);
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

  const logged = relation.columns.map(({ identity, ...column }, i): DefinedColumn => {
    // Without ids, a column is what its name says. With them, this one has been dropped since.
    const id = before.slots === undefined ? column.name : `?${column.name}`;
    const { size, scale, padded, ...own } = matched[i] ?? { ...column, id, nullable: true, generated: false };
    const nullable = own.nullable || surprises.nulls.includes(column.name);
    const labels = withLabels(own, columnWithId(today, own.id), surprises.labels.get(column.name) ?? []);
    return { ...own, ...column, nullable, labels };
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
    loseKey(evolution, current, identity);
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

/** Takes the table past a DDL statement in the log. For engines whose columns have no ids but their names. */
export function takeHints(
  current: Followed,
  { renamedTo, renamedColumns = [], rewrittenColumns = [] }: AlterationHints,
) {
  const before = current.table;
  const renamed = (name: string) => renamedColumns.find(([from]) => from === name)?.[1] ?? name;
  // A column whose name another takes was dropped by the same statement.
  const columns = before.columns
    .filter(({ name }) => renamed(name) !== name || !renamedColumns.some(([, to]) => to === name))
    .map((column) => ({ ...column, name: renamed(column.name) }));
  const { schema, name } = renamedTo ?? before;
  const evolution = evolve({ ...current, inferred: true }, { ...before, schema, name, columns }, false);
  const { followed } = evolution;
  followed.table = {
    ...followed.table,
    columns: columns.map((column) => ({ ...column, id: column.name })),
    keys: before.keys.map((key) => key.map(renamed)),
    constraints: before.constraints.map((constraint) => {
      const unique = constraint.unique?.map(renamed);
      return unique ? { ...constraint, unique, rule: JSON.stringify(unique) } : constraint;
    }),
  };
  for (const list of ['key', 'hidden', 'owed'] as const) followed[list] = followed[list].map(renamed);
  owe(
    evolution,
    rewrittenColumns.filter((id) => columnWithId(followed.table, id)?.generated === false),
  );
  return evolution;
}
