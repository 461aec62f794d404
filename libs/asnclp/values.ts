import type { Clause, Given } from './statements.ts';
import { type Item, type NamePart, ScriptError } from './syntax.ts';

export const textOf = (clause?: Clause) => clause?.values[0]?.text;
export const letterOf = (clause?: Clause) => textOf(clause)?.toUpperCase();
export const numberOf = (clause?: Clause) => clause && Number(textOf(clause));
/** A clause with no value, such as CONDENSED, says yes. */
export const flagOf = (clause?: Clause) => clause && !['N', 'NO', 'OFF'].includes(letterOf(clause) ?? '');

export const sameWord = (a: string | undefined, b: string | undefined) => a?.toLowerCase() === b?.toLowerCase();

/** Drops the keys that have no value, as storing it would. */
export const compact = <T extends object>(value: T): T => JSON.parse(JSON.stringify(value));

/** The stretches between a list's commas. */
export function entriesOf({ at, values }: Clause): Item[][] {
  const entries: Item[][] = [[]];
  for (const item of values[0]!.items!) {
    if (item.keyword === ',') entries.push([]);
    else entries.at(-1)!.push(item);
  }
  const filled = entries.filter((entry) => entry.length > 0);
  if (filled.length === 0) throw new ScriptError(at, 'this list is empty.');
  return filled;
}

/** The sort order of a key's column means nothing here. */
export function columnsOf(clause?: Clause): string[] | undefined {
  if (!clause) return undefined;
  return entriesOf(clause).map(([column, ...rest]) => {
    const stray =
      column!.parts.length === 1 ? rest.find(({ keyword }) => !/^([+-]|ASC|DESC)$/.test(keyword ?? '')) : column;
    if (stray) throw new ScriptError(stray.at, 'expected the names of columns, with commas between them.');
    return column!.keyword ? column!.text.replace(/[+-]$/, '') : column!.text;
  });
}

/** Db2's own names are in upper case, and tools quote them all. So only another spelling is meant literally. */
export const isLiteral = ({ text, quoted }: NamePart) =>
  !/^[\p{L}\p{N}_$#@-]+$/u.test(text) || (quoted && text !== text.toUpperCase());

export const patternPart = (part: NamePart) => (isLiteral(part) ? `"${part.text.replaceAll('"', '""')}"` : part.text);

export function tableOf({ at, parts }: Pick<Item, 'at' | 'parts'>): string {
  if (parts.length < 1 || parts.length > 2 || parts.some(({ text }) => text === ''))
    throw new ScriptError(at, 'expected a table, as OWNER.NAME or NAME.');
  return parts.map(patternPart).join('.');
}

/** A LIKE predicate as one part of a table pattern. */
function globOf(clause?: Clause): string {
  const text = textOf(clause) ?? '%';
  if (!/^[^*?."]+$/.test(text))
    throw new ScriptError(
      clause!.at,
      'a predicate cannot be empty, or hold any of * ? . ".',
      'Write % or _ in its place.',
    );
  return text.replaceAll('%', '*').replaceAll('_', '?');
}

/** The one table or the pattern that a CREATE statement is for. */
export function tablesOf({ table, all, ownerLike, nameLike }: Given, at: string): string {
  const ways = [table, all, ownerLike ?? nameLike].filter((way) => way !== undefined);
  if (ways.length === 0)
    throw new ScriptError(at, 'no source table is named.', 'Write OWNER.NAME, SRC NAME LIKE or SRC ALL.');
  if (ways.length > 1) throw new ScriptError(ways[0]!.at, 'the source tables are named in two ways.', 'Keep one.');
  return table ? tableOf(table.values[0]!) : `${globOf(ownerLike)}.${globOf(nameLike)}`;
}
