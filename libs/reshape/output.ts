import { closest } from 'fastest-levenshtein';
import type { Expression, Value } from '../expressions/expression.ts';
import { withoutPadding } from '../expressions/values/text.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { type ShapeColumn, UNNAMED } from '../model/shape.ts';
import type { ColumnType } from '../model/table.ts';
import { UNSENT } from '../wire/row-images.ts';
import type { ChangeRow } from './change-row.ts';

export const TEXT: ColumnType = { type: 'text', kind: 'text' };
export const textOf = (size: number): ColumnType => ({ type: `varchar(${size})`, kind: 'text', size });

/** A column that a selection or a mapping makes. */
export interface Output {
  name: string;
  type: ColumnType;
  /** The input that it is made from, if there is just one that it stands for. */
  from?: number;
  /** Absent if it is that input unchanged. */
  compute?(row: ChangeRow): Value;
  inputs: number[];
  /** Its value cannot be had again from the row alone. */
  isVolatile?: boolean;
}

export const typeOf = ({ type, kind, size, scale, padded }: ColumnType): ColumnType => ({
  type,
  kind,
  size,
  scale,
  padded,
});

export const passed = (column: ShapeColumn, from: number): Output => ({
  name: column.name,
  type: column,
  from,
  inputs: [from],
});

export const computed = (name: string, expression: Expression): Output => ({
  name,
  type: expression.type,
  compute: expression.evaluate.bind(expression),
  inputs: expression.columns,
  isVolatile: expression.isVolatile || expression.lookUps.length > 0,
});

/** The output with its values taken one step further. NULL stays NULL. */
export function converted(output: Output, type: ColumnType, convert: (value: string) => Value): Output {
  const read = readerOf(output);
  const compute = (row: ChangeRow) => {
    const value = read(row);
    return value === null ? null : convert(value);
  };
  return { ...output, type, compute };
}

export const readerOf = ({ compute, from }: Output) => compute ?? ((row: ChangeRow) => row.value(from!));

/** Whether the log left out what it is made from. An update that leaves out all of that has not changed it. */
export function isUnsent({ inputs }: Output, row: ChangeRow): boolean {
  let unsent = 0;
  for (const input of inputs) if (row.cell(input) === UNSENT) unsent++;
  return unsent > 0 && (row.isOld || unsent === inputs.length);
}

export function shapeColumnsOf(outputs: Output[], inputs: ShapeColumn[]): ShapeColumn[] {
  return outputs.map((output) => ({
    ...typeOf(output.type),
    name: output.name,
    identity: !output.isVolatile && output.inputs.every((input) => inputs[input]!.identity),
  }));
}

export function indexOfColumn(columns: { name: string }[], name: string): number {
  const found = findByName(columns, name);
  if (found) return columns.indexOf(found);
  const names = columns.map((column) => column.name).filter((one) => one !== UNNAMED);
  throw new UsageError(`There is no column ${name}.`, names.length > 0 ? `Did you mean ${closest(name, names)}?` : '');
}

/** Says in an error which setting it is about. */
export function inSetting<T>(setting: string, build: () => T): T {
  try {
    return build();
  } catch (error) {
    if (!(error instanceof QrelayError)) throw error;
    throw new UsageError(`${setting}: ${error.problem}`, error.remedy);
  }
}

/** A setting's entries, by the index of the column that each names. */
export function byColumn<T>(setting: string, entries: Record<string, T> | undefined, columns: { name: string }[]) {
  return new Map(
    Object.entries(entries ?? {}).map(([name, entry]) => [
      inSetting(setting, () => indexOfColumn(columns, name)),
      entry,
    ]),
  );
}

export const unpadded = (value: string, { padded }: ColumnType) => (padded ? withoutPadding(value) : value);
