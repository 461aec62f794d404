import { createToken, type IToken, Lexer, type TokenType } from 'chevrotain';
import { Mistake } from './mistake.ts';

const LETTER = 'A-Za-z_\\u00a1-\\u1fff\\u2070-\\ufefe\\uff00-\\uffff';
export const WORD = `[${LETTER}][${LETTER}0-9$#@]*`;
export const QUOTED = '"[^"]*(?:""[^"]*)*"';
export const STRING = "'[^']*(?:''[^']*)*'";
const PART = `(?:${WORD}|${QUOTED}|\\[[^\\]]+\\])`;

export const vocabulary: TokenType[] = [];

function token(name: string, pattern: RegExp | string, more: { group?: string; longer_alt?: TokenType[] } = {}) {
  const type = createToken({ name, pattern, line_breaks: false, ...more });
  vocabulary.push(type);
  return type;
}

token('Blank', /\s+|--[^\r\n]*|\/\*[\s\S]*?\*\//, { group: Lexer.SKIPPED });
export const Numeral = token('a number', /(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/);
export const Hex = token('a binary string', /[xX]'[^']*'/);
export const Text = token('a string', new RegExp(STRING));
export const Character = token('a character', /<<\d+>>/);
export const Field = token('a journal field', new RegExp(`[&$]${WORD}`));
export const Colons = token('::', '::');
/** Any name but a single bare word. */
export const Path = token(
  'a column',
  new RegExp(`:${PART}(?:\\.${PART})*|${PART}(?:\\.${PART})+|${QUOTED}|\\[[^\\]]+\\]`),
);
export const Word = createToken({ name: 'a name', pattern: new RegExp(WORD), line_breaks: false });

// Of two that begin alike, the longer is first.
const KEYWORDS = [
  ...['AND', 'AS', 'BETWEEN', 'CASE', 'CAST', 'DISTINCT', 'ELSE', 'END', 'ESCAPE', 'FALSE', 'FOR', 'FROM', 'ILIKE'],
  ...['IN', 'IS', 'LIKE', 'NOT', 'NULL', 'OR', 'SELECT', 'THEN', 'TRUE', 'WHEN', 'WHERE'],
] as const;
export const Key = Object.fromEntries(
  KEYWORDS.map((word) => [word, token(word, new RegExp(word, 'i'), { longer_alt: [Word] })]),
) as Record<(typeof KEYWORDS)[number], TokenType>;
vocabulary.push(Word);

export const Comparison = token('a comparison', /<>|!=|<=|>=|[<>=]/);
export const Bars = token('||', '||');
export const Sign = token('a sign', /[+-]/);
export const Factor = token('an operator', /[*%]|\/(?!\*)/);
export const Open = token('(', '(');
export const Close = token(')', ')');
export const Comma = token('a comma', ',');

const lexer = new Lexer(vocabulary, { positionTracking: 'onlyOffset', recoveryEnabled: false, safeMode: true });

const MAX_LENGTH = 100_000;

export function tokenize(text: string): IToken[] {
  if (text.length > MAX_LENGTH)
    throw new Mistake(`The expression is over ${MAX_LENGTH} characters long`, 'Shorten it.', MAX_LENGTH);
  const { tokens, errors } = lexer.tokenize(text);
  const select = tokens.find(({ tokenType }) => tokenType === Key.SELECT);
  if (select) throw new Mistake('Subselects are not supported', 'Read another table with %GETCOL.', select.startOffset);
  const at = errors[0]?.offset;
  if (at === undefined) return tokens;
  const sign = text.startsWith('/*', at) ? '/*' : String.fromCodePoint(text.codePointAt(at)!);
  if (["'", '"', '[', '/*'].includes(sign)) throw new Mistake(`This ${sign} is never closed`, 'Close it.', at);
  throw new Mistake(`The character ${sign} has no meaning here`, "Remove it, or put text in 'single quotes'.", at);
}
