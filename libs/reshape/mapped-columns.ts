import type { Database } from '../engines/engine.ts';
import type { Expression, LookUp, Row, Scope, Value } from '../expressions/expression.ts';
import { canonicalValue } from '../model/conversion.ts';
import { UsageError } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import type { Computed, Reshaping } from '../model/reshaping.ts';
import { type ShapeColumn, UNNAMED } from '../model/shape.ts';
import type { ColumnType, Table } from '../model/table.ts';
import type { ChangeRow } from './change-row.ts';
import {
  byColumn,
  computed,
  converted,
  inSetting,
  type Output,
  passed,
  readerOf,
  TEXT,
  typeOf,
  unpadded,
} from './output.ts';
import type { Toolbox } from './toolbox.ts';

/** What stands at the target. */
export interface Surroundings {
  tools: Toolbox;
  target?: Table;
  /** By their names as written. */
  lookedUp: Map<string, Table>;
}

/** Kinds whose values only their own engine can read. */
const isOpaque = ({ kind }: ColumnType) => kind === 'other' || kind === 'enum' || kind === 'xml';

const NUMBER: ColumnType = { type: 'numeric', kind: 'decimal' };
/** How the values that `translate` lists are read. No column's scale rounds them. */
const LISTED_AS: Partial<Record<ColumnType['kind'], ColumnType>> = {
  boolean: { type: 'boolean', kind: 'boolean' },
  integer: NUMBER,
  decimal: NUMBER,
  float: NUMBER,
};

/** Makes the outputs that a mapping's settings describe. */
export class ColumnMapper {
  readonly lookUps: LookUp[] = [];
  readonly scope: Scope;

  constructor(
    private readonly rule: Reshaping,
    private readonly inputs: ShapeColumn[],
    private readonly around: Surroundings,
  ) {
    this.scope = {
      columns: inputs,
      functions: around.tools.functions,
      table: (name) => around.lookedUp.get(name)?.columns,
    };
  }

  outputs(): Output[] {
    const { rule, inputs } = this;
    const renames = byColumn('rename', rule.rename, inputs);
    const casts = byColumn('cast', rule.cast, inputs);
    const translations = byColumn('translate', rule.translate, inputs);
    const outputs = inputs.flatMap((column, i) => {
      const name = renames.has(i) ? renames.get(i) : column.name;
      if (typeof name !== 'string' || name === UNNAMED) return [];
      let output: Output = { ...passed(column, i), name };
      const [translation, cast] = [translations.get(i), casts.get(i)];
      if (translation) output = inSetting(`translate.${column.name}`, () => this.translated(output, translation));
      if (cast) return inSetting(`cast.${column.name}`, () => this.cast(output, cast));
      return translation ? this.fitted(output) : this.byType(output);
    });
    const put = (output: Output) => {
      const at = outputs.indexOf(findByName(outputs, output.name)!);
      outputs[at < 0 ? outputs.length : at] = output;
    };
    for (const [name, setting] of Object.entries(rule.derive ?? {})) put(this.derived('derive', name, setting));
    for (const [name, value] of Object.entries(rule.defaults ?? {})) {
      const source = findByName(inputs, name);
      const own = findByName(outputs, name) ?? outputs.find(({ from }) => source && inputs[from!] === source);
      put(inSetting(`defaults.${name}`, () => (own ? this.withDefault(own, value) : this.constant(name, value))));
    }
    return outputs;
  }

  derived(setting: string, name: string, { expression, type }: Computed): Output {
    return inSetting(`${setting}.${name}`, () => {
      const output = computed(name, this.compile(expression, this.scope));
      return type ? this.cast(output, type) : output;
    });
  }

  constant(name: string, value: Value): Output {
    const { type } = this.fitted({ name, type: TEXT, inputs: [] });
    const typed = this.literal(value, type);
    return { name, type, inputs: [], compute: () => typed };
  }

  private compile(text: string, scope: Scope): Expression {
    const expression = this.around.tools.language.compile(text, scope);
    this.lookUps.push(...expression.lookUps);
    return expression;
  }

  private cast(output: Output, name: string): Output {
    const { parseType, converter } = this.around.tools.language;
    const type = parseType(name);
    return converted(output, type, converter(output.type, type));
  }

  /** A listed value stands for all that equal it, such as 01 for the integer 1. */
  private translated(output: Output, table: Record<string, Value>): Output {
    const { type } = output;
    const spell = (value: string) => canonicalValue(value, type, type);
    const readAs = LISTED_AS[type.kind];
    const values = new Map(
      Object.entries(table).map(([listed, to]) => [spell(readAs ? this.literal(listed, readAs)! : listed), to]),
    );
    return converted(output, TEXT, (value) => {
      const to = values.get(spell(value));
      return to === undefined ? unpadded(value, type) : to;
    });
  }

  /** Text that the user wrote takes the type of the column that it goes to. */
  private fitted(output: Output): Output {
    const column = findByName(this.around.target?.columns ?? [], output.name);
    if (!column || column.kind === 'text') return output;
    const type = typeOf(column);
    return converted(
      output,
      type,
      isOpaque(type) ? (value) => value : this.around.tools.language.converter(TEXT, type),
    );
  }

  private literal(value: Value, type: ColumnType): Value {
    try {
      return value === null || isOpaque(type) ? value : this.around.tools.language.converter(TEXT, type)(value);
    } catch {
      throw new UsageError(`"${value}" is not a value of the type ${type.type}.`, 'Give another, or cast the column.');
    }
  }

  private withDefault(output: Output, value: Value): Output {
    const [read, fallback] = [readerOf(output), this.literal(value, output.type)];
    return { ...output, compute: (row) => read(row) ?? fallback };
  }

  private byType(output: Output): Output {
    const entry = typeRuleFor(this.rule, output.type);
    if (!entry) return output;
    const [key, { expression: text, type }] = entry;
    return inSetting(`byType.${key}`, () => {
      const expression = this.compile(text, { ...this.scope, columns: [{ ...output.type, name: 'VALUE' }] });
      const from = output.from!;
      let current: ChangeRow;
      const single: Row = {
        value: () => current.value(from),
        before: () => current.before(from),
        journal: () => current.journal(),
        lookUp: (request, values) => current.lookUp(request, values),
        variables: () => current.variables(),
      };
      const compute = (row: ChangeRow) => {
        current = row;
        return expression.evaluate(single);
      };
      const made = { ...computed(output.name, expression), from, inputs: [from], compute };
      return type ? this.cast(made, type) : made;
    });
  }
}

/** A rule for the engine's own name of the type comes before one for its kind. */
export function typeRuleFor({ byType = {} }: Reshaping, { type, kind }: ColumnType) {
  const names = [type, type.replace(/\s*\(.*?\)/, ''), kind].map((name) => name.toLowerCase());
  return names.flatMap((name) => Object.entries(byType).filter(([key]) => key.toLowerCase() === name))[0];
}

export async function surroundingsOf(
  { lookUps = {} }: Reshaping,
  target: Table | undefined,
  tools: Toolbox,
  catalog: Pick<Database, 'describe'>,
): Promise<Surroundings> {
  const names = Object.keys(lookUps);
  const tables = names.length > 0 ? await catalog.describe(Object.values(lookUps)) : [];
  return { tools, target, lookedUp: new Map(names.flatMap((name, i) => (tables[i] ? [[name, tables[i]]] : []))) };
}
