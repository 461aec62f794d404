import { fault } from '../engines/engine.ts';
import type { Expression, LookUp } from '../expressions/expression.ts';
import { UsageError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { type Origin, onlyAppends, type Reshaping } from '../model/reshaping.ts';
import type { ShapeColumn } from '../model/shape.ts';
import type { Table } from '../model/table.ts';
import { ColumnMapper, type Surroundings } from './mapped-columns.ts';
import { converted, indexOfColumn, inSetting, type Output, shapeColumnsOf } from './output.ts';
import { auditOutputs, ccdOutputs, type Entry, summaryOutputs } from './target-types.ts';
import type { Toolbox } from './toolbox.ts';

export interface Statement {
  parts: string[];
  values: Expression[];
}

/** A mapping's rule, checked against the columns that arrive and against the target. */
export interface Mapping {
  rule: Reshaping;
  tools: Toolbox;
  inputs: ShapeColumn[];
  outputs: Output[];
  columns: ShapeColumn[];
  /** The outputs by which a row is found. */
  key: string[];
  entry: Entry;
  lookUps: Map<LookUp, Table>;
  statements: Partial<Record<keyof NonNullable<Reshaping['sql']>, Statement>>;
}

export function planMapping(
  rule: Reshaping,
  inputs: ShapeColumn[],
  sourceKey: string[],
  around: Surroundings,
): Mapping {
  const { tools, target, lookedUp } = around;
  const mapper = new ColumnMapper(rule, inputs, around);
  const entry = { operation: 0, sequence: 0 };
  const outputs = rule.type === 'summary' ? summaryOutputs(rule, mapper) : mapper.outputs();
  const key = keyOutputs(rule, outputs, inputs, sourceKey).map(({ name }) => name);
  if (rule.origin) inSetting('origin', () => addOrigin(rule.origin!, outputs, key, mapper, tools));
  const added =
    rule.type === 'audit' ? auditOutputs(entry) : rule.type === 'ccd' ? ccdOutputs(rule, outputs, entry) : [];
  outputs.push(...added.filter(({ name, isOptional }) => !isOptional || !target || findByName(target.columns, name)));
  const twice = outputs.find(({ name }, i) => outputs.findIndex((other) => other.name === name) !== i);
  if (twice) throw new UsageError(`Two columns would be called ${twice.name}.`, 'Rename one.');
  for (const name of rule.exits ?? []) tools.exit(name);
  const statements = Object.entries(rule.sql ?? {}).map(([when, text]) => {
    const scope = { ...mapper.scope, table: undefined, ...(when === 'transaction' && { columns: [] }) };
    return [when, inSetting(`sql.${when}`, () => tools.language.compileStatement(text, scope))];
  });
  return {
    rule,
    tools,
    inputs,
    outputs,
    columns: shapeColumnsOf(outputs, inputs),
    key,
    entry,
    lookUps: new Map(mapper.lookUps.map((request) => [request, lookedUp.get(request.table)!])),
    statements: Object.fromEntries(statements),
  };
}

function keyOutputs(rule: Reshaping, outputs: Output[], inputs: ShapeColumn[], sourceKey: string[]): Output[] {
  if (rule.type === 'summary') return outputs.slice(0, Object.keys(rule.summary!.groupBy).length);
  if (onlyAppends(rule) && rule.type !== 'procedure') return [];
  const madeFrom = (name: string) =>
    outputs.find(({ from }) => from !== undefined && inputs[from] === findByName(inputs, name));
  const key =
    rule.key?.map(
      (name) =>
        findByName(outputs, name) ?? madeFrom(name) ?? outputs[inSetting('key', () => indexOfColumn(outputs, name))]!,
    ) ??
    sourceKey.map((name) => {
      const output = madeFrom(name) ?? findByName(outputs, name);
      if (output) return output;
      throw new UsageError(
        `The key column ${name} does not reach the target.`,
        'Keep it, or choose another with `key:`.',
      );
    });
  const unsteady = key.find(({ isVolatile }) => isVolatile);
  if (unsteady)
    throw new UsageError(`The key column ${unsteady.name} may depend on nothing but the row.`, 'Choose another key.');
  if (key.length === 0 && rule.type !== undefined && rule.type !== 'procedure')
    throw new UsageError(`\`type: ${rule.type}\` needs a key, and the table has none.`, 'Choose one with `key:`.');
  return key;
}

function addOrigin(
  origin: Origin,
  outputs: Output[],
  key: string[],
  mapper: ColumnMapper,
  { language }: Toolbox,
): void {
  if ('value' in origin) {
    outputs.push(mapper.constant(origin.column, origin.value));
    if (key.length > 0) key.push(origin.column);
    return;
  }
  const at = indexOfColumn(outputs, origin.column);
  const output = outputs[at]!;
  const { kind, scale } = output.type;
  if (!key.includes(output.name) || !(kind === 'integer' || (kind === 'decimal' && scale === 0)))
    throw new UsageError(
      `${output.name} is not a whole number in the key.`,
      'Choose one that is, or give `value:` for a new column.',
    );
  const { from, to } = origin;
  const compare = language.compareValues({ type: 'numeric', kind: 'decimal' });
  outputs[at] = converted(output, output.type, (value) => {
    if (compare(value, from) >= 0 && compare(value, to) <= 0) return value;
    throw fault('23514', `${output.name} lies outside this source's range, ${from} to ${to}`);
  });
}
