import type { Problem } from '../model/errors.ts';
import { type Column, formatTableName, keyOf, type Table, type ValueKind } from '../model/table.ts';

/** Kinds that either hold a value of the other kind exactly or refuse it with an error. */
const WIDER_KINDS: Partial<Record<ValueKind, ValueKind[]>> = {
  integer: ['decimal'],
  decimal: ['integer'],
  text: ['enum'],
  date: ['timestamp'],
};

/** Whether a value could be changed on its way into the column with no error to show it. */
export function losesSilently(from: Column, to: Column): boolean {
  if (from.type === to.type) return false;
  // A blank-padded column cannot tell "a" from "a ".
  if (to.kind === 'text') return to.padded === true && !from.padded;
  if (from.kind !== to.kind) return !WIDER_KINDS[from.kind]?.includes(to.kind);
  if (to.kind === 'float') return (to.size ?? 0) < (from.size ?? 0);
  if (to.kind === 'json' || to.kind === 'other') return from.baseType !== to.baseType;
  return (to.scale ?? Number.POSITIVE_INFINITY) < (from.scale ?? Number.POSITIVE_INFINITY);
}

export function columnProblems(source: Table, target: Table): Problem[] {
  const table = formatTableName(target);
  const problems: Problem[] = [];
  for (const from of source.columns) {
    const to = target.columns.find(({ name }) => name === from.name);
    const column = `${from.name} (${from.type})`;
    if (to?.generated || (from.generated && !to)) continue;
    if (!to) problems.push({ problem: `${table} lacks the column ${column}.`, remedy: 'Add it there.' });
    else if (from.generated) {
      problems.push({
        problem: `The source computes ${from.name} and does not log it, but ${table} does not compute it.`,
        remedy: 'Make it a generated column there too.',
      });
    } else if (losesSilently(from, to)) {
      problems.push({
        problem: `${table}.${to.name} (${to.type}) would change values of ${column}.`,
        remedy: "Give it the source's type.",
      });
    }
  }
  for (const { name, nullable, hasDefault } of target.columns) {
    if (nullable || hasDefault || source.columns.some((column) => column.name === name)) continue;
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
    target.uniqueKeys.some(({ identifies, columns }) => identifies && columns.every((column) => key.includes(column))),
  );
}
