import { losesSilently } from '../model/conversion.ts';
import type { Problem } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { formatTableName, keyOf, loggedColumns, type Table } from '../model/table.ts';

/** With `isPart`, the source fills only some of the target's columns, and those that are missing will be added. */
export function columnProblems(source: Table, target: Table, isPart = false): Problem[] {
  const table = formatTableName(target);
  const problems: Problem[] = [];
  const logged = loggedColumns(source);
  for (const from of source.columns) {
    const to = findByName(target.columns, from.name);
    const column = `${from.name} (${from.type})`;
    if (to?.generated || ((isPart || !logged.includes(from)) && !to)) continue;
    if (!to) problems.push({ problem: `${table} lacks the column ${column}.`, remedy: 'Add it there.' });
    else if (!logged.includes(from)) {
      problems.push({
        problem: `The source computes ${from.name} and does not log it, but ${table} does not compute it.`,
        remedy: 'Make it a generated column there too.',
      });
    } else if (losesSilently(from, to)) {
      problems.push({
        problem: `${table}.${to.name} (${to.type}) would change values of ${column}.`,
        remedy: "Give it the source's type, or convert the values with `cast:` or a derived column's `type:`.",
      });
    }
  }
  for (const { name, nullable, hasDefault } of target.columns) {
    if (isPart || nullable || hasDefault || findByName(source.columns, name)) continue;
    problems.push({
      problem: `${table}.${name} is NOT NULL, and the source has no such column.`,
      remedy: 'Give it a default, or let it be NULL.',
    });
  }
  return problems;
}

/** The source's best key that the target can find rows by. Undefined if the source has keys and none will do. */
export function sharedKey(source: Table, target: Table | undefined): string[] | undefined {
  const keys = source.uniqueKeys.filter(({ identifies }) => identifies).map(({ columns }) => columns);
  if (!target || keys.length === 0) return keyOf(source);
  return keys.find((key) =>
    target.uniqueKeys.some(
      ({ identifies, columns }) =>
        identifies && columns.every((column) => key.some((own) => findByName(target.columns, own)?.name === column)),
    ),
  );
}
