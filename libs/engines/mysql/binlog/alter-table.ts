import type { AlterationHints } from '../../../model/definition.ts';
import { sameName, type TableName } from '../../../model/table.ts';
import { type Token, tableAt } from './statement.ts';

/** After ADD or DROP, these start something other than a column. */
const NOT_COLUMNS = /^(INDEX|KEY|PRIMARY|UNIQUE|FOREIGN|CONSTRAINT|CHECK|FULLTEXT|SPATIAL|PARTITION|PERIOD|SYSTEM)$/;
/** A new column with none of these is NULL in every row. */
const GIVES_VALUES = / (NOT|PRIMARY|KEY|AUTO_INCREMENT|SERIAL|AS|TIMESTAMP|DEFAULT(?! NULL )) /;

/** Splits at the commas that lie outside all brackets. */
function clausesOf(tokens: Token[]): Token[][] {
  const clauses: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += token.word === '(' ? 1 : token.word === ')' ? -1 : 0;
    if (token.word === ',' && depth === 0) clauses.push([]);
    else clauses.at(-1)!.push(token);
  }
  return clauses;
}

/** Passes over these words, and over WAIT with its number. */
export function past(tokens: Token[], words: RegExp): Token[] {
  let at = 0;
  while (words.test(tokens[at]?.word ?? '') || tokens[at - 1]?.word === 'WAIT') at++;
  return tokens.slice(at);
}

/** The table whose name the tokens start with, and the tokens after it. */
function takeTable(tokens: Token[], schema: string): [TableName, Token[]] {
  return [tableAt(tokens, 0, schema), past(tokens.slice(tokens[1]?.word === '.' ? 3 : 1), /^(NO)?WAIT$/)];
}

/** Reads only what the columns of later rows would not show. Whatever it does not know, it passes over. */
export function readAlterTable(tokens: Token[], schema: string) {
  const [table, rest] = takeTable(past(tokens, /^(ALTER|ONLINE|IGNORE|TABLE|IF|EXISTS)$/), schema);
  const hints = {
    renamedColumns: [],
    droppedColumns: [],
    emptyColumns: [],
    requiredColumns: [],
    recoded: false,
  } as Required<Omit<AlterationHints, 'renamedTo' | 'dropped'>>;
  let newName: TableName | undefined;
  for (const [verb, ...words] of clausesOf(rest)) {
    const object = words[0]?.word ?? '';
    const [first, second, third] = past(words, /^(COLUMN|IF|NOT|EXISTS)$/);
    const outline = ` ${past(words, /^(COLUMN|IF|NOT|EXISTS)$/)
      .slice(1)
      .map(({ word }) => word || '_')
      .join(' ')} `;
    const redefines = (name: string) => {
      if (/ NOT NULL | PRIMARY KEY | AUTO_INCREMENT /.test(outline)) hints.requiredColumns.push(name);
      hints.recoded ||= / (CHARSET|CHARACTER SET) /.test(outline);
    };
    if (!first) continue;
    if (verb!.word === 'RENAME' && object === 'COLUMN' && third) hints.renamedColumns.push([first.text, third.text]);
    else if (verb!.word === 'RENAME' && !NOT_COLUMNS.test(object))
      [newName] = takeTable(past(words, /^(TO|AS)$/), schema);
    else if (verb!.word === 'CHANGE' && second) {
      if (first.text !== second.text) hints.renamedColumns.push([first.text, second.text]);
      redefines(second.text);
    } else if (verb!.word === 'MODIFY') redefines(first.text);
    else if (verb!.word === 'CONVERT') hints.recoded = true;
    else if (NOT_COLUMNS.test(object) || first.word === '(') continue;
    else if (verb!.word === 'DROP') hints.droppedColumns.push(first.text);
    else if (verb!.word === 'ADD' && !GIVES_VALUES.test(outline)) hints.emptyColumns.push(first.text);
  }
  return { table, newName, hints };
}

/** What RENAME TABLE comes to for each table, since one statement may move a table several times. */
export function readRenames(tokens: Token[], schema: string): [from: TableName, to: TableName][] {
  const moves: [TableName, TableName][] = [];
  for (const clause of clausesOf(past(tokens, /^(RENAME|TABLES?|IF|EXISTS)$/))) {
    const [from, rest] = takeTable(clause, schema);
    const [to] = takeTable(rest.slice(1), schema);
    const earlier = moves.find(([, now]) => sameName(now, from));
    if (earlier) earlier[1] = to;
    else moves.push([from, to]);
  }
  return moves;
}
