import type { Rule } from '../config/definitions.ts';
import { withSubscriptionOptions } from './rules.ts';
import type { Session } from './session.ts';
import { type Given, lacking, type Statement } from './statements.ts';
import { ScriptError } from './syntax.ts';
import { letterOf, sameWord, textOf } from './values.ts';

/** These may differ between the directions. All else holds for both. */
const DIRECTED = ['node', 'load', 'conflictAction', 'allChangedRows'];

export interface TwoWayOptions {
  given: Given;
  /** The node that the others are loaded from. */
  first: string;
  loads: boolean;
  winner?: string;
}

/** Makes one set of options of those that IBM keeps for each direction. `holder` is the node that the table is named at. */
export function readTwoWayOptions(
  session: Session,
  statement: Statement,
  nodes: string[],
  holder: string,
): TwoWayOptions {
  const from = new Map(nodes.map((node) => [node, statement.given]));
  for (const section of statement.sections) {
    const item = section.node!.values[0]!;
    const node = /^\d+$/.test(item.text) ? session.node(item) : session.database(item);
    if (!from.has(node))
      throw new ScriptError(item.at, `${node} is not one of the nodes.`, `Use one of: ${nodes.join(', ')}.`);
    from.set(node, { ...from.get(node), ...section });
  }
  const given: Given = {};
  for (const [key, clause] of [...from.values()].flatMap((one) => Object.entries(one))) {
    if (DIRECTED.includes(key)) continue;
    if (given[key] && !sameWord(textOf(given[key]), textOf(clause)))
      throw new ScriptError(
        clause!.at,
        `${clause!.words} differs between the directions, which share their options.`,
        'Make them agree.',
      );
    given[key] = clause;
  }
  const loadFrom = (node: string) => letterOf(from.get(node)!.load);
  const first =
    loadFrom(holder) === 'N' ? (nodes.find((node) => ['I', 'E'].includes(loadFrom(node) ?? '')) ?? holder) : holder;
  const options = { given: { ...given, load: from.get(first)!.load }, first, loads: loadFrom(first) !== 'N' };
  if (statement.values[0]!.keyword === 'B') return { ...options, winner: winnerOf(from) };
  for (const { conflictAction, conflictRule } of from.values()) {
    const odd = [conflictRule, conflictAction].find((clause) => clause && !['V', 'F'].includes(letterOf(clause)!));
    if (odd) throw lacking(odd, 'Among peers the latest change wins, which is CONFLICT RULE V with CONFLICT ACTION F.');
  }
  return { ...options, given: { ...options.given, conflictRule: undefined } };
}

/** The node whose changes are forced on the other. */
function winnerOf(from: Map<string, Given>): string | undefined {
  const nodes = [...from.keys()];
  let winner: string | undefined;
  for (const [node, { conflictAction }] of from) {
    if (!conflictAction) continue;
    const meant = { F: node, I: nodes.find((other) => other !== node) }[letterOf(conflictAction)!];
    if (!meant || (winner && winner !== meant)) {
      const remedy = 'Write CONFLICT ACTION F under the FROM NODE that is to win, and I under the other.';
      throw new ScriptError(conflictAction.at, 'one node must win conflicts, or the two would drift apart.', remedy);
    }
    winner = meant;
  }
  return winner;
}

export function withTwoWayOptions(rule: Rule, given: Given): Rule {
  return withSubscriptionOptions(rule, { ...given, allChangedRows: undefined });
}
