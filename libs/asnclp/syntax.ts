import { createToken, EmbeddedActionsParser, type IToken, Lexer } from 'chevrotain';
import { UNDECODED, withPlainLineEnds } from '../config/text-file.ts';
import { UsageError } from '../model/errors.ts';

/** FILE:LINE:COLUMN */
export type Place = string;

/** It never quotes text that was not understood, since that may be part of a password. */
export class ScriptError extends UsageError {
  constructor(at: Place, problem: string, remedy = '') {
    super(`${at}: ${problem}`, remedy);
  }
}

export interface NamePart {
  text: string;
  quoted: boolean;
}

/** A keyword, a name, a number or a string; a list in parentheses; or a separator. */
export interface Item {
  at: Place;
  /** Without its quotes. Empty for a list. */
  text: string;
  /** What lies between its dots. Empty for a list or a separator. */
  parts: NamePart[];
  /** In upper case, unless it is quoted. */
  keyword?: string;
  items?: Item[];
}

const MAX_DEPTH = 8;
const PART = String.raw`(?:"[^"]*")+|(?:'[^']*')+|“[^”]*”|[^\s\u200b(),;."'“”]+`;

const token = (name: string, pattern: RegExp, group?: string) =>
  createToken({ name, pattern, line_breaks: true, ...(group && { group }) });
const [Open, Close, Separator] = [token('Open', /\(/), token('Close', /\)/), token('Separator', /[,;]/)];
const Word = token('Word', new RegExp(String.raw`\.*(?:${PART})(?:\.+(?:${PART}))*`));
const UnclosedComment = token('UnclosedComment', /\/\*[\s\S]*/);
const UnclosedQuote = token('UnclosedQuote', /["'“][\s\S]*/);
const TOKENS = [
  token('Blank', /[\s\u200b]+/, Lexer.SKIPPED),
  token('Comment', /(?:#|--)[^\n]*|\/\*[\s\S]*?\*\//, Lexer.SKIPPED),
  Open,
  Close,
  Separator,
  UnclosedComment,
  Word,
  UnclosedQuote,
];
const lexer = new Lexer(TOKENS, { safeMode: true, recoveryEnabled: false, positionTracking: 'onlyStart' });

const placeOf = (file: string, { startLine, startColumn }: IToken): Place => `${file}:${startLine}:${startColumn}`;

function unquote(part: string): NamePart {
  const quote = part[0]!;
  if (!`"'“`.includes(quote)) return { text: part, quoted: false };
  return { text: part.slice(1, -1).replaceAll(quote + quote, quote), quoted: true };
}

function toItem(at: Place, { image, tokenType }: IToken): Item {
  if (tokenType === Separator) return { at, text: image, parts: [], keyword: image };
  const pattern = new RegExp(PART, 'g');
  const parts = (image.match(pattern) ?? []).map(unquote);
  const text = image.replace(pattern, (part) => unquote(part).text);
  return { at, text, parts, keyword: parts.some(({ quoted }) => quoted) ? undefined : text.toUpperCase() };
}

/** Only the nesting is grammar here. Clauses come in any order, so they are looked up in tables. */
class ItemParser extends EmbeddedActionsParser {
  constructor(private readonly file: string) {
    super(TOKENS);
    this.performSelfAnalysis();
  }

  readonly items: () => Item[] = this.RULE('items', () => {
    const items: Item[] = [];
    const add = (found: IToken) => this.ACTION(() => items.push(toItem(placeOf(this.file, found), found)));
    this.MANY(() =>
      this.OR([
        { ALT: () => add(this.CONSUME(Word)) },
        { ALT: () => add(this.CONSUME(Separator)) },
        {
          ALT: () => {
            const at = placeOf(this.file, this.CONSUME(Open));
            items.push({ at, text: '', parts: [], items: this.SUBRULE(this.items) });
            this.CONSUME(Close);
          },
        },
      ]),
    );
    return items;
  });
}

export function readItems(text: string, file: string): Item[] {
  const { tokens, errors } = lexer.tokenize(withPlainLineEnds(text));
  const [stray] = errors;
  if (stray) throw new ScriptError(`${file}:${stray.line}:${stray.column}`, 'this sign does not belong here.');
  checkPairs(tokens, file);
  const parser = new ItemParser(file);
  parser.input = tokens;
  return parser.items();
}

/** Points at what was left open, where a parser would point at the end of the file. */
function checkPairs(tokens: IToken[], file: string): void {
  const open: IToken[] = [];
  const fault = (found: IToken, problem: string, remedy?: string) =>
    new ScriptError(placeOf(file, found), problem, remedy);
  for (const found of tokens) {
    const { tokenType, image } = found;
    if (tokenType === UnclosedComment) throw fault(found, 'this comment is never closed.');
    if (tokenType === UnclosedQuote) {
      // An earlier string that runs over its line is the likelier one to lack its quote.
      const earlier = tokens.find((one) => one.tokenType === Word && one.image.includes('\n'));
      throw fault(earlier ?? found, 'this quote is never closed.');
    }
    if (image.includes(UNDECODED)) throw fault(found, 'this is not UTF-8 text.', 'Save the script as UTF-8.');
    if (tokenType === Open && open.push(found) > MAX_DEPTH) throw fault(found, 'parentheses are nested too deeply.');
    if (tokenType === Close && !open.pop()) throw fault(found, 'this parenthesis was never opened.');
  }
  if (open[0]) throw fault(open[0], 'this parenthesis is never closed.');
}
