import type { ColumnType } from '../model/table.ts';
import { Binder } from './binder.ts';
import type { Expression, Scope } from './expression.ts';
import { tableOf } from './look-up.ts';
import { References } from './references.ts';
import { placed, pointingInto } from './syntax/mistake.ts';
import { parse, parseTypeName } from './syntax/parser.ts';
import { asTruth } from './term.ts';
import { typeNamed } from './values/types.ts';

export { compileStatement } from './statement.ts';
export { converter } from './values/casts.ts';
export { likeToRegExp } from './values/like.ts';
export { compareValues, isOrdered } from './values/order.ts';

function compileAs(rule: 'condition' | 'expression', text: string, scope: Scope): Expression {
  return pointingInto(text, () => {
    const { root, isCdc } = parse(text, rule);
    const references = new References(scope);
    const term = new Binder(references, isCdc).bind(root);
    return references.expression(rule === 'condition' ? asTruth(term, 'A condition') : term);
  });
}

/** Throws a UsageError that points at the first mistake. */
export const compile = (text: string, scope: Scope): Expression => compileAs('expression', text, scope);

/** An expression that gives a truth value, with or without a leading WHERE. */
export const compileCondition = (text: string, scope: Scope): Expression => compileAs('condition', text, scope);

/** The tables that `%GETCOL` names in an expression or a condition, each once. */
export function lookedUpTables(text: string): string[] {
  return pointingInto(text, () => {
    const lookUps = parse(text, 'condition').calls.filter(({ name }) => name === '%getcol');
    return [...new Set(lookUps.map((call) => placed(call.at, () => tableOf(call))))];
  });
}

export const parseType = (text: string): ColumnType => pointingInto(text, () => typeNamed(parseTypeName(text)));
