import type { Reshaping } from '../model/reshaping.ts';
import type { Fault } from './build.ts';
import type { ConfigFile } from './schema.ts';
import { chooserOf, parseTablePattern, type TableChoice } from './table-pattern.ts';

type Rule = TableChoice & Reshaping & { name?: string; load?: string; definedBy?: string };

const TYPE_KEYS = ['audit', 'ccd', 'summary', 'consolidate'] as const;
const COLUMN_KEYS = ['rename', 'cast', 'defaults', 'derive', 'translate', 'byType', 'key'] as const;
const WITHHOLDING_KEYS = ['mask', 'columns', 'excludeColumns', 'where'] as const;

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

/** The first match wins, so an earlier rule for the table would send all that this one is there to keep back. */
function shadowFaults(rule: Rule, above: Rule[]): [key: string, message: string][] {
  const key = WITHHOLDING_KEYS.find((one) => rule[one] !== undefined);
  const own = parseTablePattern(rule.table);
  if (!key || !own || rule.name || (rule.match ?? 'glob') !== 'glob') return [];
  // No catalog is at hand, so the usual default schema stands in. Moving a rule up does no harm if it is another.
  const table = { schema: own.schema?.text ?? 'public', name: own.name.text };
  const isWild = chooserOf(rule)?.isWild;
  const winner = above.find(
    (other) => !(isWild && other.except) && chooserOf(other)!.choose([table], 'public').length > 0,
  );
  if (!winner) return [];
  const remedy = chooserOf(winner)!.isWild ? 'Move this rule above that one' : 'Join the two, or give one a `name`';
  return [[key, `this would have no effect, since "${winner.table}" matches first. ${remedy}.`]];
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
  return lists.flatMap(({ path, rules }) => {
    const above: Rule[] = [];
    return rules.flatMap((rule, i) => {
      const faults = [...ruleFaults(rule), ...shadowFaults(rule, above)];
      if (!rule.name && !rule.definedBy && chooserOf(rule)) above.push(rule);
      return faults.map(([key, message]) => ({ path: [...path, i, key], message }));
    });
  });
}
