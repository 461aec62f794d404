import { findByName } from '../model/names.ts';
import { maps, onlyAppends, type Reshaping, sharesTable } from '../model/reshaping.ts';
import type { SchemaStep } from '../model/schema-change.ts';
import { typeRuleFor } from '../reshape/mapped-columns.ts';
import { prefixed } from '../reshape/target-types.ts';
import { CannotFollow } from './table-editor.ts';

const entryFor = <T>(setting: Record<string, T> | undefined, column: string) =>
  findByName(
    Object.entries(setting ?? {}).map(([name, value]) => ({ name, value })),
    column,
  );

/** What a step of the source's means for a table that a mapping fills. */
export function stepsAtTarget(step: SchemaStep, rule: Reshaping): SchemaStep[] {
  if (!maps(rule) || step.kind === 'rename-table' || step.kind === 'drop-table') return [step];
  if (rule.type === 'summary' || rule.type === 'procedure' || step.kind === 'add-partition') return [];
  const renamed = (name: string) => {
    const entry = entryFor(rule.rename, name);
    return entry ? entry.value : name;
  };
  const prefixes = ['', ...(rule.ccd?.beforePrefix ? [rule.ccd.beforePrefix] : [])];
  if (step.kind === 'allow-null' || step.kind === 'drop-column') {
    const name = renamed(step.name);
    return name === null || entryFor(rule.derive, name)
      ? []
      : [{ ...step, name, ...(sharesTable(rule) && { destroy: false }) }];
  }
  if (step.kind === 'rename-columns' && sharesTable(rule) && !onlyAppends(rule))
    throw new CannotFollow('a column was renamed, and other subscriptions write to the table too');
  if (step.kind === 'rename-columns') {
    const renames = step.renames.filter(([from]) => !entryFor(rule.rename, from));
    return [
      {
        ...step,
        renames: prefixes.flatMap((x) =>
          renames.map(([from, to]): [string, string] => [prefixed(x, from), prefixed(x, to)]),
        ),
      },
    ];
  }
  if (!('column' in step)) return [step];
  const { column } = step;
  const name = renamed(column.name);
  if (name === null || entryFor(rule.derive, name)) return [];
  const isConverted = [rule.cast, rule.translate].some((setting) => entryFor<unknown>(setting, column.name));
  if (step.kind !== 'add-column')
    return isConverted || typeRuleFor(rule, column)
      ? []
      : prefixes.map((x) => ({ ...step, column: { ...column, name: prefixed(x, name) } }));
  if (typeRuleFor(rule, column)) throw new CannotFollow(`the new column ${column.name} falls under \`byType\``);
  if (typeof column.oldRows === 'string' && sharesTable(rule) && !onlyAppends(rule))
    throw new CannotFollow(`the new column ${column.name} has a default, which other sources' rows must not get`);
  if (column.generated) return [];
  const added = { ...column, name, ...(onlyAppends(rule) && { oldRows: null }) };
  const olds = rule.ccd?.beforePrefix ? [{ ...added, name: prefixed(rule.ccd.beforePrefix, name), oldRows: null }] : [];
  return [added, ...olds].map((one) => ({ kind: 'add-column', column: one }));
}
