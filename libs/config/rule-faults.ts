import type { Reshaping } from '../model/reshaping.ts';
import type { Fault } from './build.ts';
import type { ConfigFile } from './schema.ts';
import { chooserOf, type TableChoice } from './table-pattern.ts';

type Rule = TableChoice & Reshaping & { name?: string; load?: string };

const TYPE_KEYS = ['audit', 'ccd', 'summary', 'consolidate'] as const;
const COLUMN_KEYS = ['rename', 'cast', 'defaults', 'derive', 'translate', 'byType', 'key'] as const;

/** Settings of one rule that do not go together. Each is the key at fault, and what to do. */
export function ruleFaults(rule: Rule): [key: string, message: string][] {
  const { type = 'table', summary, origin } = rule;
  const chooser = chooserOf(rule);
  const stray = TYPE_KEYS.find((key) => rule[key] !== undefined && type !== key);
  const unused = type === 'summary' && COLUMN_KEYS.find((key) => rule[key] !== undefined);
  const malformed =
    rule.match === 'regex'
      ? 'this, or a pattern under except, is no regular expression.'
      : 'write schema.table, with double quotes around a part that holds a dot.';
  const checks: [failed: unknown, key: string, message: string][] = [
    [!chooser, 'table', malformed],
    [
      chooser?.isWild && rule.name && !rule.name.includes('*') && rule.match !== 'like',
      'name',
      "a pattern makes many subscriptions. Put a * in it, for the table's name.",
    ],
    [stray, stray ?? '', `this is for \`type: ${stray}\`. Add that, or remove this.`],
    [
      type === 'summary' && Object.keys(summary?.groupBy ?? {}).length === 0,
      'type',
      'a summary needs `summary:` with a column under `groupBy:`.',
    ],
    [unused, unused || '', 'a summary has only the columns under `summary:`. Put the expression there.'],
    [
      type === 'consolidate' && !rule.consolidate,
      'type',
      'add `consolidate: one-to-one` or `consolidate: one-to-many`.',
    ],
    [
      type !== 'table' && (rule.resolve ?? rule.delta),
      rule.resolve ? 'resolve' : 'delta',
      `\`type: ${type}\` has no conflicts to settle. Remove this.`,
    ],
    [
      origin && (type === 'procedure' || type === 'consolidate'),
      'origin',
      `\`type: ${type}\` has no rows of its own. Remove this.`,
    ],
    [origin && 'from' in origin && BigInt(origin.from) > BigInt(origin.to), 'origin', 'from is above to. Swap them.'],
    [
      rule.load === 'external' && /^(audit|procedure|summary)$/.test(type),
      'load',
      'changes made during an external load would count twice. Use auto or none.',
    ],
  ];
  return checks.filter(([failed]) => failed).map(([, key, message]) => [key, message]);
}

export function allRuleFaults(file: ConfigFile): Fault[] {
  const lists = [
    ...(['queueMaps', 'bidirectional', 'peers'] as const).flatMap((kind) =>
      Object.entries(file[kind]).map(([name, { subscriptions }]) => ({
        path: [kind, name, 'subscriptions'],
        rules: subscriptions as Rule[],
      })),
    ),
    ...Object.entries(file.publications).map(([name, { tables }]) => ({
      path: ['publications', name, 'tables'],
      rules: tables as Rule[],
    })),
  ];
  return lists.flatMap(({ path, rules }) =>
    rules.flatMap((rule, i) => ruleFaults(rule).map(([key, message]) => ({ path: [...path, i, key], message }))),
  );
}
