import { ruleFaults } from '../config/rule-faults.ts';
import { chooserOf, type TableChoice } from '../config/table-pattern.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import type { Problem } from '../model/errors.ts';
import { inCase } from '../model/names.ts';
import { formatTableName, type TableName } from '../model/table.ts';
import { TOMBSTONE_PREFIX } from '../model/versions.ts';
import { hiddenRuleProblems, type Reach } from './hidden-rules.ts';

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
  return tables
    .filter(({ schema }) => !controlSchemas.has(schema))
    .map((table) => (table.name.startsWith(TOMBSTONE_PREFIX) ? { ...table, unlisted: '' } : table));
}

/** Any other is called after its table, with the schema and a dot in front. */
export const hasGivenName = ({ name }: { name: string }) => !name.includes('.');

/** Gives each table the first rule that matches it, and besides each that has a `name`. `known` tables may have gone since they were subscribed. */
export function resolveTables<Rule extends TableChoice & { name?: string; definedBy?: string }>(
  rules: Rule[],
  tables: ListedTable[],
  known: TableName[],
  defaultSchema: string,
): Resolved<Rule> {
  const matches = new Map<string, Resolved<Rule>['matches'][number]>();
  const problems: Problem[] = [];
  const notices: string[] = [];
  const reaches: Reach[] = [];
  for (const rule of rules) {
    const faults = ruleFaults(rule);
    problems.push(
      ...faults.map(([key, remedy]) => ({ problem: `The rule for "${rule.table}" is wrong in \`${key}\`:`, remedy })),
    );
    if (faults.length > 0) continue;
    const { isWild: wild, spansSchemas, choose } = chooserOf(rule)!;
    const found = choose(tables, defaultSchema).filter(({ elsewhere }) => !elsewhere || !spansSchemas);
    const usable = wild ? found.filter(({ unlisted }) => unlisted === undefined) : found;
    for (const table of wild ? found : []) {
      if (table.unlisted) notices.push(`${formatTableName(table)} is left out, because ${table.unlisted}.`);
    }
    if (usable.length === 0 && choose(known, defaultSchema).length === 0) {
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
    // A script sees to it that its own rules do not overlap.
    if (!rule.name && !rule.definedBy) reaches.push({ rule, isWild: wild, tables: new Set(usable) });
    for (const { schema, name } of usable) {
      const key = rule.name?.replaceAll('*', () => name.replaceAll('.', '_')) ?? formatTableName({ schema, name });
      const taken = matches.get(key)?.table;
      if (!taken) matches.set(key, { name: key, table: { schema, name }, rule });
      else if (taken.schema !== schema || taken.name !== name)
        problems.push({ problem: `Two subscriptions would be called ${key}.`, remedy: 'Give each its own `name:`.' });
    }
  }
  return { matches: [...matches.values()], problems: [...problems, ...hiddenRuleProblems(reaches)], notices };
}
