import type { AlterationHints, Followed } from '../model/definition.ts';
import type { Evolution } from '../model/schema-change.ts';
import { evolve, owe } from './evolve.ts';

/** Takes the table past a DDL statement in the log. For engines whose columns have no ids but their names. */
export function takeHints(current: Followed, hints: AlterationHints): Evolution {
  const { renamedTo, renamedColumns = [], droppedColumns = [], emptyColumns = [], requiredColumns = [] } = hints;
  const before = current.table;
  // A statement may spell a column's name in any letter case.
  const isAmong = (names: string[], name: string) => names.some((one) => one.toLowerCase() === name.toLowerCase());
  const renamed = (name: string) => renamedColumns.find(([from]) => isAmong([from], name))?.[1] ?? name;
  const columns = before.columns
    .filter(({ name }) => !isAmong(droppedColumns, name))
    .map((column) => ({ ...column, name: renamed(column.name) }));
  const { schema, name } = renamedTo ?? before;
  const evolution = evolve({ ...current, inferred: true }, { ...before, schema, name, columns }, false);
  const { followed } = evolution;
  followed.tableId = renamedTo?.id ?? current.tableId;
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
  const stillEmpty = current.empty.filter((one) => !isAmong(droppedColumns, one)).map(renamed);
  followed.empty = [...stillEmpty, ...emptyColumns].filter((one) => !isAmong(requiredColumns, one));
  const changed = columns.filter(
    (column) =>
      !column.generated &&
      ((hints.recoded && column.kind === 'text') || (column.nullable && isAmong(requiredColumns, column.name))),
  );
  owe(
    evolution,
    changed.map((column) => column.name),
  );
  return evolution;
}
