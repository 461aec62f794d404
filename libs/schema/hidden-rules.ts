import { isDeepStrictEqual } from 'node:util';
import type { TableChoice } from '../config/table-pattern.ts';
import type { Problem } from '../model/errors.ts';
import type { Reshaping } from '../model/reshaping.ts';
import { formatTableName, type TableName } from '../model/table.ts';

const WITHHOLDING_KEYS = ['mask', 'columns', 'excludeColumns', 'where'] as const;

/** A rule with no name, and all that it matches. */
export interface Reach {
  rule: TableChoice & Pick<Reshaping, (typeof WITHHOLDING_KEYS)[number]>;
  isWild: boolean;
  tables: Set<TableName>;
}

/**
 * The first match wins, so an earlier rule may send what a later one is there to keep back. Only a narrower rule above a
 * pattern is plainly meant to.
 */
export function hiddenRuleProblems(reaches: Reach[]): Problem[] {
  const winners = new Map<TableName, Reach>();
  const problems: Problem[] = [];
  for (const own of reaches) {
    const lost = new Map<Reach, TableName>();
    for (const table of own.tables) {
      const winner = winners.get(table);
      if (winner) lost.set(winner, table);
      else winners.set(table, own);
    }
    for (const [winner, table] of lost) {
      const key = WITHHOLDING_KEYS.find((one) => own.rule[one] && !isDeepStrictEqual(own.rule[one], winner.rule[one]));
      if (!key || isNarrower(winner, own)) continue;
      problems.push({
        problem: `The \`${key}\` of "${own.rule.table}" would not hold for ${formatTableName(table)}, since "${winner.rule.table}" matches first.`,
        remedy: winner.isWild
          ? 'Move that rule up, or list the table under `except` in one of the two.'
          : 'Join the two rules, or give one a `name`.',
      });
    }
  }
  return problems;
}

function isNarrower(first: Reach, second: Reach): boolean {
  if (!second.isWild) return false;
  if (!first.isWild) return true;
  return first.tables.size < second.tables.size && [...first.tables].every((table) => second.tables.has(table));
}
