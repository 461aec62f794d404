import { EmbeddedActionsParser, type IToken } from 'chevrotain';
import { Mistake } from './mistake.ts';
import * as T from './tokens.ts';
import { type Call, call, type Node, nameAt, type TypeName } from './tree.ts';

const { Key } = T;
const TYPE_WORD = /^(precision|varying|with|without|time|zone|large|object)$/i;
const UNIT = /^(year|month|week|day|hour|minute|second|millisecond|microsecond)s?$/i;
const TRIMS: Record<string, string> = { both: 'btrim', leading: 'ltrim', trailing: 'rtrim' };

const string = (at: number, text: string): Node => ({ is: 'string', at, text });
const unquoted = ({ startOffset, image }: IToken) => string(startOffset, image.slice(1, -1).replaceAll("''", "'"));

function character({ image, startOffset }: IToken): Node {
  const code = Number(image.slice(2, -2));
  return call('chr', startOffset, [{ is: 'number', at: startOffset, text: BigInt(Math.min(code, 2e6)).toString() }]);
}

/** The grammar of what stands between operators. */
export abstract class OperandParser extends EmbeddedActionsParser {
  abstract expression: () => Node;
  abstract concatenation: () => Node;
  /** Every function call of the text that was parsed last. */
  calls: Call[] = [];

  protected sees = (pattern: RegExp, ahead = 1) => pattern.test(this.LA(ahead).image);
  protected seesUnit = () => this.sees(UNIT);
  private seesCall = (name: RegExp) => () => this.sees(name) && this.LA(2).tokenType === T.Open;

  operand = this.RULE('operand', (): Node => {
    const at = this.LA(1).startOffset;
    return this.OR<Node>([
      { ALT: () => ({ is: 'number', at, text: this.CONSUME(T.Numeral).image }) },
      { ALT: () => unquoted(this.CONSUME(T.Text)) },
      { ALT: () => ({ is: 'field', at, text: this.CONSUME(T.Field).image }) },
      { ALT: () => nameAt(at, this.CONSUME(T.Path).image) },
      { ALT: () => this.CONSUME(Key.NULL) && { is: 'null', at } },
      { ALT: () => this.CONSUME(Key.TRUE) && { is: 'truth', at, text: 't' } },
      { ALT: () => this.CONSUME(Key.FALSE) && { is: 'truth', at, text: 'f' } },
      { ALT: () => this.SUBRULE(this.coded) },
      { ALT: () => this.SUBRULE(this.parenthesized) },
      { ALT: () => this.SUBRULE(this.choice) },
      { ALT: () => this.SUBRULE(this.cast) },
      { GATE: () => this.sees(/^[%*]$/) && this.sees(/^[a-z]/i, 2), ALT: () => this.SUBRULE(this.prefixed) },
      { GATE: this.seesCall(/^(extract|position)$/i), ALT: () => this.SUBRULE(this.search) },
      { GATE: this.seesCall(/^trim$/i), ALT: () => this.SUBRULE(this.trim) },
      { GATE: this.seesCall(/./), ALT: () => this.SUBRULE(this.invocation, { ARGS: [''] }) },
      { GATE: () => this.sees(/^'|^with(out)?$|^precision$/i, 2), ALT: () => this.SUBRULE(this.typedLiteral) },
      { ALT: () => this.SUBRULE(this.word) },
    ]);
  });

  private word = this.RULE('word', (): Node => {
    const { image, startOffset } = this.CONSUME(T.Word);
    const clock = this.OPTION({
      GATE: () => /^current$/i.test(image) && this.sees(/^(date|time|timestamp)$/i),
      DEF: () => this.CONSUME2(T.Word),
    });
    return nameAt(startOffset, clock ? `${image}_${clock.image}` : image);
  });

  private coded = this.RULE('coded', (): Node => {
    const token = this.OR([{ ALT: () => this.CONSUME(T.Character) }, { ALT: () => this.CONSUME(T.Hex) }]);
    return this.ACTION((): Node => {
      if (token.tokenType === T.Character) return character(token);
      const at = token.startOffset;
      const type = { at, words: 'bytea', modifiers: [] };
      return { is: 'cast', at, type, operand: string(at, `\\x${token.image.slice(2, -1)}`) };
    });
  });

  private parenthesized = this.RULE('parenthesized', (): Node => {
    this.CONSUME(T.Open);
    const inner = this.SUBRULE(this.expression);
    this.CONSUME(T.Close);
    return inner;
  });

  private choice = this.RULE('choice', (): Node => {
    const at = this.CONSUME(Key.CASE).startOffset;
    const subject = this.OPTION(() => this.SUBRULE(this.expression));
    const args = subject ? [subject] : [];
    this.AT_LEAST_ONE(() => {
      this.CONSUME(Key.WHEN);
      args.push(this.SUBRULE2(this.expression));
      this.CONSUME(Key.THEN);
      args.push(this.SUBRULE3(this.expression));
    });
    args.push(this.OPTION2(() => this.CONSUME(Key.ELSE) && this.SUBRULE4(this.expression)) ?? { is: 'null', at });
    this.CONSUME(Key.END);
    return call(subject ? 'CASE OF' : 'CASE', at, args);
  });

  private cast = this.RULE('cast', (): Node => {
    const at = this.CONSUME(Key.CAST).startOffset;
    this.CONSUME(T.Open);
    const operand = this.SUBRULE(this.expression);
    this.CONSUME(Key.AS);
    const type = this.SUBRULE(this.typeName);
    this.CONSUME(T.Close);
    return { is: 'cast', at, operand, type };
  });

  typeName = this.RULE('typeName', (): TypeName => {
    const first = this.CONSUME(T.Word);
    const words = [first.image];
    const modifiers: number[] = [];
    const moreWords = (index: number) =>
      this.many(index, { GATE: () => this.sees(TYPE_WORD), DEF: () => words.push(this.consume(index, T.Word).image) });
    moreWords(1);
    this.OPTION(() => {
      this.CONSUME(T.Open);
      this.AT_LEAST_ONE_SEP({
        SEP: T.Comma,
        DEF: () =>
          modifiers.push(
            Number((this.OPTION2(() => this.CONSUME(T.Sign))?.image ?? '') + this.CONSUME(T.Numeral).image),
          ),
      });
      this.CONSUME(T.Close);
      moreWords(2);
    });
    return { at: first.startOffset, words: words.join(' ').toLowerCase(), modifiers };
  });

  private typedLiteral = this.RULE('typedLiteral', (): Node => {
    const type = this.SUBRULE(this.typeName);
    const operand = unquoted(this.CONSUME(T.Text));
    if (!this.RECORDING_PHASE && type.words !== 'interval') return { is: 'cast', at: type.at, operand, type };
    const unit = this.OPTION({ GATE: this.seesUnit, DEF: () => this.CONSUME(T.Word).image });
    return { is: 'interval', at: type.at, amount: operand, unit };
  });

  /** CDC's `%NAME(...)` and `*OPTION`. No operator can stand here, so these signs mean nothing else. */
  private prefixed = this.RULE('prefixed', (): Node => {
    const { image, startOffset } = this.CONSUME(T.Factor);
    return this.OR([
      {
        GATE: () => image === '%',
        ALT: () => ({ ...this.SUBRULE(this.invocation, { ARGS: ['%'] }), at: startOffset }),
      },
      { ALT: () => string(startOffset, `*${this.CONSUME(T.Word).image}`) },
    ]);
  });

  private invocation = this.RULE('invocation', (prefix: string): Node => {
    const { image, startOffset } = this.CONSUME(T.Word);
    const node = call(`${prefix}${image.toLowerCase()}`, startOffset, []);
    this.CONSUME(T.Open);
    this.OPTION(() => {
      node.args.push(this.SUBRULE(this.expression));
      this.MANY(() => {
        const isSubstring = () => node.name === 'substring';
        const separator = this.OR([
          { ALT: () => this.CONSUME(T.Comma) },
          { GATE: () => isSubstring() && node.args.length === 1, ALT: () => this.CONSUME(Key.FROM) },
          { GATE: () => isSubstring() && node.args.length === 2, ALT: () => this.CONSUME(Key.FOR) },
        ]);
        const isLeftOut = !this.RECORDING_PHASE && node.name === '%getcol' && this.sees(/^,$/);
        node.args.push(isLeftOut ? { is: 'null', at: separator.startOffset } : this.SUBRULE2(this.expression));
      });
    });
    this.CONSUME(T.Close);
    this.calls.push(node);
    return node;
  });

  /** `EXTRACT(field FROM value)` and `POSITION(part IN text)`. */
  private search = this.RULE('search', (): Node => {
    const { image, startOffset } = this.CONSUME(T.Word);
    const isExtract = /^extract$/i.test(image);
    this.CONSUME(T.Open);
    const first = this.SUBRULE(this.concatenation);
    if (this.RECORDING_PHASE || isExtract) this.CONSUME(Key.FROM);
    if (this.RECORDING_PHASE || !isExtract) this.CONSUME(Key.IN);
    const second = this.SUBRULE(this.expression);
    this.CONSUME(T.Close);
    if (!isExtract) return call('strpos', startOffset, [second, first]);
    return call('extract', startOffset, [first.is === 'name' ? string(first.at, first.written) : first, second]);
  });

  private trim = this.RULE('trim', (): Node => {
    const at = this.CONSUME(T.Word).startOffset;
    this.CONSUME(T.Open);
    const side = this.OPTION({ GATE: () => this.sees(/^(both|leading|trailing)$/i), DEF: () => this.CONSUME2(T.Word) });
    const first = this.OPTION2(() => this.SUBRULE(this.expression));
    const text = this.OPTION3(() => this.CONSUME(Key.FROM) && this.SUBRULE2(this.expression));
    const characters = this.OPTION4(() => this.CONSUME(T.Comma) && this.SUBRULE3(this.expression));
    this.CONSUME(T.Close);
    const args = [text, first, characters].filter((node) => node !== undefined);
    return this.ACTION(() => {
      if (args.length === 0) throw new Mistake('TRIM has nothing to trim', 'Write TRIM(text).', at);
      return call(TRIMS[side?.image.toLowerCase() ?? 'both']!, at, args);
    });
  });
}
