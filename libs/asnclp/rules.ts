import type { Rule } from '../config/definitions.ts';
import type { Settings } from '../config/read-file.ts';
import { ACTION_CODES, LOAD_CODES, nameOfCode } from '../model/subscription.ts';
import { type Clause, type Given, lacking } from './statements.ts';
import { ScriptError } from './syntax.ts';
import { columnsOf, compact, entriesOf, flagOf, isLiteral, letterOf, patternPart, tableOf, textOf } from './values.ts';

// Each of these lays a statement's clauses over a rule, which for CREATE has only its table.

const TARGET_TYPES: Record<string, string | undefined> = { CCD: 'ccd', STOREDPROC: 'procedure' };

const coded = (codes: Record<string, string>, clause?: Clause) => nameOfCode(codes, letterOf(clause) ?? '');
const conditionOf = (clause?: Clause) => textOf(clause)?.trim() || undefined;

/** A clause that is given decides its setting, even if it is to remove it. */
function laidOver(rule: Rule, changes: Record<string, [Clause | undefined, unknown]>): Rule {
  const given = Object.entries(changes).filter(([, [clause]]) => clause);
  return compact({ ...rule, ...Object.fromEntries(given.map(([key, [, value]]) => [key, value])) });
}

function withSelection(earlier: Rule, given: Given): Rule {
  const { where, changeWhere, suppressDeletes, allChangedRows, allColumns, columns, excludeColumns } = given;
  const [choice, second] = [allColumns, columns, excludeColumns].filter((clause) => clause !== undefined);
  if (second)
    throw new ScriptError(second.at, 'the columns are chosen twice.', 'Keep one of ALL, INCLUDE and EXCLUDE.');
  const isSubset = (columns ?? excludeColumns) !== undefined;
  const rule = laidOver(earlier, {
    where: [where, conditionOf(where)?.replace(/^where\b\s*/i, '')],
    changeWhere: [changeWhere, conditionOf(changeWhere)],
    // TRUNCATE goes too: it deletes.
    operations: [suppressDeletes, flagOf(suppressDeletes) ? ['insert', 'update'] : undefined],
    columns: [choice, columnsOf(columns)],
    excludeColumns: [choice, columnsOf(excludeColumns)],
    // N is IBM's default. It makes the source log old values, so it is assumed only where it is likely to matter.
    skipUnchanged: allChangedRows
      ? [allChangedRows, !flagOf(allChangedRows)]
      : [isSubset ? choice : undefined, earlier.skipUnchanged ?? true],
  });
  if (flagOf(given.addColumns) === false && !rule.columns)
    throw lacking(given.addColumns!, 'New columns are replicated, unless TRGCOLS INCLUDE lists the ones to keep to.');
  return rule;
}

export function withSubscriptionOptions(earlier: Rule, given: Given): Rule {
  const { load, conflictRule, conflictAction, errorAction, okSqlStates, key, derive, type } = given;
  if (letterOf(conflictRule) === 'V')
    throw new ScriptError(conflictRule!.at, 'rule V is for SUBTYPE P.', 'Use K, C or A.');
  const rule = laidOver(withSelection(earlier, given), {
    target: targetOf(given),
    load: [load, coded(LOAD_CODES, load)],
    conflictRule: [conflictRule, letterOf(conflictRule)],
    conflictAction: [conflictAction, coded(ACTION_CODES, conflictAction)],
    errorAction: [errorAction, coded(ACTION_CODES, errorAction)],
    okSqlStates: [okSqlStates, textOf(okSqlStates)?.match(/[^\s,;']+/g) ?? undefined],
    key: [key, columnsOf(key)],
    derive: [derive, derive && expressionsOf(derive)],
    type: [type, TARGET_TYPES[letterOf(type) ?? '']],
  });
  return withCcdOptions(rule, given);
}

function withCcdOptions(rule: Rule, { condensed, complete, beforeImages, load }: Given): Rule {
  const first = condensed ?? complete ?? beforeImages;
  if (!first) return rule;
  if (rule.type !== 'ccd') throw new ScriptError(first.at, `${first.words} goes only with TYPE CCD.`);
  const beforePrefix = beforeImages && (textOf(beforeImages) ?? 'X');
  const ccd = {
    ...(rule.ccd as Settings),
    ...compact({ condensed: flagOf(condensed), complete: flagOf(complete), beforePrefix }),
  };
  if (ccd.complete !== false) return { ...rule, ccd };
  if (load && rule.load !== 'none')
    throw new ScriptError(load.at, 'a CCD table that is not complete is never loaded.', 'Write HAS LOAD PHASE N.');
  return { ...rule, ccd, load: 'none' };
}

function targetOf({ target, targetOwner, targetName, prefix, suffix }: Given): [Clause | undefined, unknown] {
  const piece = targetOwner ?? targetName ?? prefix ?? suffix;
  if (target && piece) throw new ScriptError(piece.at, 'the target is named twice.', 'Keep one.');
  if (!piece) return [target, target && tableOf(target.values[0]!)];
  const part = (clause?: Clause) => clause && patternPart(clause.values[0]!.parts[0]!);
  return [
    piece,
    `${part(targetOwner) ?? '*'}.${part(targetName) ?? `${textOf(prefix) ?? ''}*${textOf(suffix) ?? ''}`}`,
  ];
}

function expressionsOf(clause: Clause): Record<string, string> {
  const entries = entriesOf(clause).map(([expression, word, column, stray]) => {
    const [name] = column?.parts ?? [];
    if (expression!.parts.length === 0 || word?.keyword !== 'TARGET' || !name || stray)
      throw new ScriptError(expression!.at, 'expected "expression" TARGET column.');
    return [isLiteral(name) ? name.text : name.text.toLowerCase(), expression!.text];
  });
  return Object.fromEntries(entries);
}

export function withPublicationOptions(earlier: Rule, given: Given, format: unknown): Rule {
  const { load, beforeValues, changedColumnsOnly, allChangedRows } = given;
  if (load && letterOf(load) !== 'N')
    throw lacking(load, 'Write HAS LOAD PHASE N, and send the rows with `qrelay publication snapshot`.');
  const rule = laidOver(withSelection(earlier, given), {
    beforeValues: [beforeValues, flagOf(beforeValues)],
    changedColumnsOnly: [changedColumnsOnly, flagOf(changedColumnsOnly)],
  });
  if (rule.changedColumnsOnly && format === 'csv')
    throw lacking(
      changedColumnsOnly!,
      'In a delimited message, a column that is left out would read as NULL. Write N.',
    );
  if (rule.changedColumnsOnly && rule.skipUnchanged === false && (rule.columns ?? rule.excludeColumns)) {
    throw new ScriptError(
      (allChangedRows ?? changedColumnsOnly)!.at,
      'with CHANGED COLS ONLY Y, an update of no published column is never sent.',
      'Write ALL CHANGED ROWS N, or CHANGED COLS ONLY N.',
    );
  }
  return rule;
}
