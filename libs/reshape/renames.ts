// A rule knows columns by name. Once a name has passed to another column, a rule that still fits means something else.

import type { Followed } from '../model/definition.ts';
import type { Reshaping } from '../model/reshaping.ts';
import type { Evolution } from '../model/schema-change.ts';
import { isMasked, isSelected } from './selection.ts';

const LITERALS = /'(?:[^']|'')*'/g;
const PUNCTUATION = /[^\p{L}\p{N}_]+/gu;

const asWords = (text: string) => ` ${text.toLowerCase().replace(PUNCTUATION, ' ').trim()} `;

/** Whether the rule names the column. It errs towards yes. */
export function mentions(rule: Reshaping, column: string): boolean {
  const { mask = {}, derive, summary, rename, cast, translate, defaults, origin } = rule;
  const lists = [rule.columns, rule.excludeColumns, rule.key, origin && [origin.column]];
  const names = [...lists.flat(), ...Object.keys({ ...mask, ...rename, ...cast, ...translate, ...defaults })];
  const computed = [mask, derive, summary?.groupBy, summary?.sum].flatMap((setting) =>
    Object.values(setting ?? {}).map((one) => (typeof one === 'object' && 'expression' in one ? one.expression : '')),
  );
  const bound = Object.values(rule.sql ?? {}).flatMap((text) =>
    text.match(/(?<!:):(?!:)(?:"[^"]*"|[\p{L}\p{N}_.])+/gu),
  );
  const texts = [rule.where, rule.changeWhere, ...computed, ...bound];
  return (
    names.some((name) => name?.toLowerCase() === column.toLowerCase()) ||
    texts.some((text) => text && asWords(text.replace(LITERALS, '')).includes(asWords(column)))
  );
}

/** The part of a rule that keeps values at the source, if it has one. */
export function secrecyOf({ mask, columns, excludeColumns }: Reshaping): string | undefined {
  return (mask ?? columns ?? excludeColumns) && JSON.stringify([mask, columns, excludeColumns]);
}

/** Why the table can no longer follow its rule, if a column that the rule names has been renamed or dropped. */
export function changeAgainst(rule: Reshaping, { steps }: Evolution): string | undefined {
  const renames = steps.flatMap((step) => (step.kind === 'rename-columns' ? step.renames : []));
  const named = renames.find((names) => names.some((name) => mentions(rule, name)));
  if (named) return `its rule no longer fits, since ${named[0]} was renamed to ${named[1]}`;
  const [dropped] = steps.flatMap((step) =>
    step.kind === 'drop-column' && mentions(rule, step.name) ? step.name : [],
  );
  return dropped && `its rule no longer fits, since ${dropped} was dropped`;
}

/** A table that has halted with other columns than it had may hold a hidden one under any name. */
export function mayExpose(before: Followed, { steps, followed }: Evolution): boolean {
  const names = ({ table }: Followed) => table.columns.map(({ name }) => name).join('\0');
  return steps.some(({ kind }) => kind === 'halt') && names(before) !== names(followed);
}

/**
 * For a publication, which follows no ids. A renamed column keeps its place and a new one goes last, so the names that
 * are known must be in an order that they once had, with no new one ahead of a hidden column.
 */
export function keepsOrder(rule: Reshaping, names: string[]): boolean {
  const hidden = names.findLastIndex((name) => isMasked(rule, name) || !isSelected(rule, name));
  const isWithin = (order: string[]) =>
    order.filter((name) => names.includes(name)).join('\0') ===
    names.filter((name, i) => i <= hidden || order.includes(name)).join('\0');
  return rule.columnOrders?.some(isWithin) ?? true;
}
