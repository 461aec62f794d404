import type { Expression, Scope } from './expression.ts';
import { FIELDS, References } from './references.ts';
import { Mistake, pointingInto } from './syntax/mistake.ts';
import { QUOTED, STRING, WORD } from './syntax/tokens.ts';
import { nameAt } from './syntax/tree.ts';

const PIECES = new RegExp(
  [
    String.raw`E'(?:[^'\\]|\\.|'')*'`,
    STRING,
    QUOTED,
    '`[^`]*`',
    String.raw`--[^\r\n]*|/\*.*?\*/`,
    String.raw`\$(?<tag>\w*)\$.*?\$\k<tag>\$`,
    // A colon just after a word or a number is that of a label or an array's slice.
    String.raw`::|&&|(?:${WORD}|\d+)(?::(?!:))?`,
    `(?<column>:(?:(?:OLD|NEW)\\.)?(?:${WORD}|${QUOTED}))`,
    `(?<field>[&$]${WORD})`,
    String.raw`(?<open>['"\x60]|/\*)`,
  ].join('|'),
  'gis',
);

/** Cuts SQL at the values that it names, which are to be bound as parameters between the parts. */
export function compileStatement(text: string, scope: Scope): { parts: string[]; values: Expression[] } {
  return pointingInto(text, () => {
    const parts: string[] = [];
    const values: Expression[] = [];
    let end = 0;
    for (const { 0: piece, index, groups } of text.matchAll(PIECES)) {
      const { column, field, open } = groups!;
      if (open) throw new Mistake(`This ${open} is never closed`, "Close it. Within a string, write ' as ''.", index);
      // Any other & is the database's own operator.
      if (!column && !(field && field.toUpperCase() in FIELDS)) continue;
      const references = new References(scope);
      values.push(
        references.expression(column ? references.column(nameAt(index, piece)) : references.field(piece, index)),
      );
      parts.push(text.slice(end, index));
      end = index + piece.length;
    }
    return { parts: [...parts, text.slice(end)], values };
  });
}
