import type { DefinedColumn, TableDefinition } from '../model/definition.ts';
import type { ShapeColumn } from '../model/shape.ts';
import { columnWithId, sameType } from './followed.ts';

// The log names a row's columns as they were called then. They lie between the definition before it and today's.

/** Of a definition's columns, those that the log has. Some engines log computed ones. */
export function loggedOf({ columns }: TableDefinition, logged: ShapeColumn[]): DefinedColumn[] {
  return columns.filter(({ generated, name }) => !generated || logged.some((column) => column.name === name));
}

export interface Matching {
  /** For each logged column. Undefined for one that was both added and dropped between the two definitions. */
  columns: (DefinedColumn | undefined)[];
  /** False if the names leave room for another answer. */
  certain: boolean;
}

export function matchByName(logged: ShapeColumn[], before: TableDefinition, today: TableDefinition): Matching {
  const named = (name: string) => [...before.columns, ...today.columns].find((column) => column.name === name);
  const columns = logged.map(({ name }) => named(name));
  return { columns, certain: !columns.includes(undefined) };
}

const IMPOSSIBLE = Number.NEGATIVE_INFINITY;
const SCORES = { sameName: 4, sameType: 1, otherType: -1 };

/**
 * For engines whose columns keep their order, with new ones last. Every column that is in both definitions must be in
 * the row, so as a rule there is one answer. Where dropped columns leave several, the one with most names alike wins.
 */
export function matchInOrder(
  logged: ShapeColumn[],
  before: TableDefinition,
  today: TableDefinition,
): Matching | undefined {
  const known = loggedOf(before, logged);
  const added = today.columns.filter(({ id }) => !columnWithId(before, id));
  const candidates = [...known, ...loggedOf({ ...today, columns: added }, logged)];
  const present = candidates.map(({ id }) => columnWithId(today, id));
  const hasTransients = today.slots! - before.slots! > added.length;
  const isNamed = (i: number, k: number) => [candidates[k]!.name, present[k]?.name].includes(logged[i]!.name);

  // best[i][k] scores the logged columns from i on against the candidates from k on.
  const best = Array.from({ length: logged.length + 1 }, () => new Float32Array(candidates.length + 1));
  const choices = (i: number, k: number) => {
    const [column, candidate] = [logged[i], candidates[k]];
    const likeness = () =>
      isNamed(i, k) ? SCORES.sameName : sameType(column!, candidate!) ? SCORES.sameType : SCORES.otherType;
    return {
      take: column && candidate ? likeness() + best[i + 1]![k + 1]! : IMPOSSIBLE,
      dropped: candidate && !present[k] ? best[i]![k + 1]! : IMPOSSIBLE,
      transient: column && hasTransients && k >= known.length ? best[i + 1]![k]! : IMPOSSIBLE,
      end: !column && k >= known.length ? 0 : IMPOSSIBLE,
    };
  };
  for (let i = logged.length; i >= 0; i--)
    for (let k = candidates.length; k >= 0; k--) best[i]![k] = Math.max(...Object.values(choices(i, k)));
  if (best[0]![0] === IMPOSSIBLE) return undefined;

  const columns: Matching['columns'] = [];
  let allNamed = true;
  for (let k = 0; columns.length < logged.length; ) {
    const i = columns.length;
    const { take, dropped } = choices(i, k);
    if (take === best[i]![k]) {
      allNamed &&= isNamed(i, k);
      columns.push(candidates[k++]);
    } else if (dropped === best[i]![k]) k++;
    else columns.push(undefined);
  }
  const hasOneAnswer = !hasTransients && !present.includes(undefined);
  // What looks like a new column may be a dropped one that had its name for a while.
  const isDoubtful =
    columns.some((column) => !known.includes(column!)) &&
    (hasTransients || known.some((one) => !columns.includes(one)));
  return { columns, certain: hasOneAnswer || (allNamed && !isDoubtful) };
}
