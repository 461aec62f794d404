import { inCase, type NameCase } from '../model/names.ts';
import { sameName, type TableName } from '../model/table.ts';

interface Part {
  text: string;
  /** Quoted parts are literal and keep their letter case. */
  quoted: boolean;
}

export interface TablePattern {
  /** Absent for the database's default schema. */
  schema?: Part;
  name: Part;
}

const PART = String.raw`"(?:[^"\0]|"")+"|[^."\0]+`;
const PATTERN = new RegExp(`^(?:(${PART})\\.)?(${PART})$`, 'u');

export function parseTablePattern(text: string): TablePattern | undefined {
  const [, schema, name] = PATTERN.exec(text.trim()) ?? [];
  const part = (raw: string): Part =>
    raw.startsWith('"') ? { text: raw.slice(1, -1).replaceAll('""', '"'), quoted: true } : { text: raw, quoted: false };
  return name === undefined ? undefined : { schema: schema === undefined ? undefined : part(schema), name: part(name) };
}

const isWild = (part?: Part) => part !== undefined && !part.quoted && /[*?]/.test(part.text);

function hasWildcard(pattern: TablePattern): boolean {
  return isWild(pattern.schema) || isWild(pattern.name);
}

function matcher(part: Part, anyCase: boolean): (text: string) => boolean {
  if (part.quoted) return (text) => text === part.text;
  const source = part.text
    .replace(/[\\^$.+()[\]{}|/]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.');
  const expression = new RegExp(`^${source}$`, anyCase ? 'sui' : 'su');
  return (text) => expression.test(text);
}

/** Letter case counts only when it has to: a name that matches as written wins over those in another case. */
export function matchTables<T extends TableName>(pattern: TablePattern, tables: T[], defaultSchema: string): T[] {
  const select = (anyCase: boolean) => {
    const schema = matcher(pattern.schema ?? { text: defaultSchema, quoted: true }, anyCase);
    const name = matcher(pattern.name, anyCase);
    return tables.filter((table) => schema(table.schema) && name(table.name));
  };
  const exact = hasWildcard(pattern) ? [] : select(false);
  return exact.length > 0 ? exact : select(true);
}

/**
 * Where `source` goes under a `target:` setting, in which `*` stands for the source's own schema or name. As in SQL,
 * an unquoted name takes the engine's letter case, unless a table has it as written.
 */
export function renameTable(
  pattern: TablePattern,
  source: TableName,
  existing: TableName[],
  nameCase: NameCase = 'lower',
): TableName {
  const rename = (fold: (text: string) => string): TableName => {
    const fill = (part: Part | undefined, own: string) =>
      part === undefined ? own : part.quoted ? part.text : fold(part.text).replaceAll('*', () => own);
    return { schema: fill(pattern.schema, source.schema), name: fill(pattern.name, source.name) };
  };
  const written = rename((text) => text);
  const exists = existing.some((table) => sameName(table, written));
  return exists ? written : rename((text) => inCase(text, nameCase));
}

/** Which tables a rule is for. */
export interface TableChoice {
  table: string;
  match?: 'glob' | 'like' | 'regex';
  except?: string[];
}

export interface TableChooser {
  /** It may stand for any number of tables. */
  isWild: boolean;
  /** Its schema is a bare wildcard. */
  spansSchemas: boolean;
  choose<T extends TableName>(tables: T[], defaultSchema: string): T[];
}

/** Undefined if one of its patterns is malformed. */
export function chooserOf({ table, match = 'glob', except = [] }: TableChoice): TableChooser | undefined {
  const [own, ...excluded] = [table, ...except].map((text) =>
    match === 'regex' ? byExpression(text) : byPattern(text, match),
  );
  if (!own || excluded.includes(undefined)) return undefined;
  return {
    ...own,
    choose(tables, defaultSchema) {
      const chosen = own.choose(tables, defaultSchema);
      if (excluded.length === 0) return chosen;
      // An exception that names no schema holds in each that the rule reaches.
      const left = new Set(
        [...bySchema(chosen)].flatMap(([schema, some]) => excluded.flatMap((one) => one!.choose(some, schema))),
      );
      return chosen.filter((one) => !left.has(one));
    },
  };
}

function bySchema<T extends TableName>(tables: T[]): Map<string, T[]> {
  const groups = new Map(tables.map(({ schema }): [string, T[]] => [schema, []]));
  for (const table of tables) groups.get(table.schema)!.push(table);
  return groups;
}

function byPattern(text: string, match: 'glob' | 'like'): TableChooser | undefined {
  const pattern = parseTablePattern(text);
  if (!pattern) return undefined;
  for (const part of match === 'like' ? [pattern.schema, pattern.name] : [])
    if (part && !part.quoted)
      part.text = part.text.replace(/\\(.)|[%_]/g, (found, escaped) => escaped ?? (found === '%' ? '*' : '?'));
  return {
    isWild: hasWildcard(pattern),
    spansSchemas: pattern.schema?.text === '*',
    choose: (tables, defaultSchema) => matchTables(pattern, tables, defaultSchema),
  };
}

function byExpression(text: string): TableChooser | undefined {
  try {
    const expression = new RegExp(`^(?:${new RegExp(text, 'u').source})$`, 'sui');
    const fits = ({ schema, name }: TableName, defaultSchema: string) =>
      expression.test(`${schema}.${name}`) || (schema === defaultSchema && expression.test(name));
    return {
      isWild: true,
      spansSchemas: true,
      choose: (tables, defaultSchema) => tables.filter((one) => fits(one, defaultSchema)),
    };
  } catch {
    return undefined;
  }
}

/** The pattern for this table and no other. */
export const exactPattern = ({ schema, name }: TableName) =>
  [schema, name].map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
