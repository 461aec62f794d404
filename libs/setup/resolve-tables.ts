import type { SubscriptionRule } from '../config/schema.ts';
import { hasWildcard, matchTables, parseTablePattern } from '../config/table-pattern.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import type { Problem } from '../model/errors.ts';
import { inCase } from '../model/names.ts';
import { formatTableName, type TableName } from '../model/table.ts';

export interface Resolved<Rule> {
  matches: { name: string; table: TableName; rule: Rule }[];
  problems: Problem[];
  notices: string[];
}

export async function listUserTables(db: Database, controlSchema: string): Promise<ListedTable[]> {
  // Another installation's control tables, under another schema, are no more the user's data than ours.
  const tables = await db.listTables();
  const controlSchemas = new Set([
    inCase(controlSchema, db.dialect.nameCase),
    ...tables.filter(({ name }) => name.toLowerCase() === 'qrelay_versions').map(({ schema }) => schema),
  ]);
  return tables.filter(({ schema }) => !controlSchemas.has(schema));
}

/** Gives each table the first rule that matches it. `known` tables may have gone since they were subscribed. */
export function resolveTables<Rule extends Pick<SubscriptionRule, 'table'>>(
  rules: Rule[],
  tables: ListedTable[],
  known: TableName[],
  defaultSchema: string,
): Resolved<Rule> {
  const matches = new Map<string, Resolved<Rule>['matches'][number]>();
  const problems: Problem[] = [];
  const notices: string[] = [];
  for (const rule of rules) {
    const pattern = parseTablePattern(rule.table)!;
    const wild = hasWildcard(pattern);
    const found = matchTables(pattern, tables, defaultSchema).filter(
      ({ elsewhere }) => !elsewhere || pattern.schema?.text !== '*',
    );
    const usable = wild ? found.filter(({ unlisted }) => unlisted === undefined) : found;
    for (const table of wild ? found : []) {
      if (table.unlisted) notices.push(`${formatTableName(table)} is left out, because ${table.unlisted}.`);
    }
    if (usable.length === 0 && matchTables(pattern, known, defaultSchema).length === 0) {
      problems.push({
        problem: `No table matches "${rule.table}".`,
        remedy: 'Check the name; views cannot be replicated.',
      });
    } else if (!wild && usable.length > 1) {
      problems.push({
        problem: `"${rule.table}" could mean ${usable.map(formatTableName).join(' or ')}.`,
        remedy: 'Write it in its own letter case.',
      });
    }
    for (const { schema, name } of usable) {
      const key = formatTableName({ schema, name });
      if (!matches.has(key)) matches.set(key, { name: key, table: { schema, name }, rule });
    }
  }
  return { matches: [...matches.values()], problems, notices };
}
