import type { Expression } from '../expressions/expression.ts';
import { UsageError } from '../model/errors.ts';
import type { Reshaping } from '../model/reshaping.ts';
import { type ShapeColumn, UNNAMED } from '../model/shape.ts';
import { masked } from './masks.ts';
import { byColumn, indexOfColumn, inSetting, type Output, passed, shapeColumnsOf } from './output.ts';
import type { Toolbox } from './toolbox.ts';

/** A selection's rule, checked against one layout of its table. */
export interface Selection {
  rule: Reshaping;
  inputs: ShapeColumn[];
  outputs: Output[];
  /** As they travel. */
  columns: ShapeColumn[];
  where?: Expression;
  changeWhere?: Expression;
}

/** Throws if a name is not a column's: one that was renamed must not slip past its mask. */
export function planSelection(rule: Reshaping, inputs: ShapeColumn[], tools: Toolbox): Selection {
  const scope = { columns: inputs, functions: tools.functions };
  const indexes = (setting: 'columns' | 'excludeColumns') =>
    rule[setting]?.map((name) => inSetting(setting, () => indexOfColumn(inputs, name)));
  const [included, excluded] = [indexes('columns'), indexes('excludeColumns')];
  const masks = byColumn('mask', rule.mask, inputs);
  const outputs = inputs.flatMap((column, i) => {
    if (column.name === UNNAMED || included?.includes(i) === false || excluded?.includes(i)) return [];
    const [output, mask] = [passed(column, i), masks.get(i)];
    return mask ? inSetting(`mask.${column.name}`, () => masked(output, mask, scope, tools)) : output;
  });
  if (outputs.length === 0) throw new UsageError('No column is left.', 'Exclude fewer, or leave the table out.');
  const condition = (setting: 'where' | 'changeWhere') =>
    rule[setting] === undefined
      ? undefined
      : inSetting(setting, () => tools.language.compileCondition(rule[setting]!, scope));
  const where = condition('where');
  if (where?.isVolatile)
    throw new UsageError(
      'where: it may depend on nothing but the row, or a load and the stream would disagree.',
      'Use `changeWhere` for conditions on the change or the time.',
    );
  return {
    rule,
    inputs,
    outputs,
    columns: shapeColumnsOf(outputs, inputs),
    where,
    changeWhere: condition('changeWhere'),
  };
}

/** Whether the rule lets a column of that name through, be it there today or not. */
export function isSelected({ columns, excludeColumns }: Reshaping, name: string): boolean {
  const isAmong = (names: string[]) => names.some((one) => one.toLowerCase() === name.toLowerCase());
  return (!columns || isAmong(columns)) && !isAmong(excludeColumns ?? []);
}

export const isMasked = ({ mask = {} }: Reshaping, name: string) =>
  Object.keys(mask).some((one) => one.toLowerCase() === name.toLowerCase());

/** Throws if a mask would make the keys of two rows the same. */
export function requireDistinct({ mask = {} }: Reshaping, key: string[]): void {
  for (const [name, own] of Object.entries(mask)) {
    if (own === 'hash' || (typeof own === 'object' && 'expression' in own)) continue;
    if (key.some((one) => one.toLowerCase() === name.toLowerCase()))
      throw new UsageError(`mask.${name}: it is in the key, and rows could no longer be told apart.`, 'Use `hash`.');
  }
}

/** Whether the column's values may bear on the target. It errs towards yes. */
export function mayUse(rule: Reshaping, name: string): boolean {
  return isSelected(rule, name) || JSON.stringify([rule.where, rule.mask]).toLowerCase().includes(name.toLowerCase());
}
