import { EOF, type IParserErrorMessageProvider, type TokenType } from 'chevrotain';
import { Mistake } from './mistake.ts';
import { OperandParser } from './operands.ts';
import * as T from './tokens.ts';
import { type Call, call, type Node, type TypeName } from './tree.ts';

const { Key } = T;
const MAX_NESTING = 100;

/** Each message is what was expected. */
const errorMessageProvider: IParserErrorMessageProvider = {
  buildMismatchTokenMessage: ({ expected }) => expected.name,
  buildNotAllInputParsedMessage: () => 'an operator or the end',
  buildNoViableAltMessage: ({ customUserDescription }) => customUserDescription ?? 'a value',
  buildEarlyExitMessage: ({ ruleName }) => ({ choice: 'WHEN', typeName: 'a number' })[ruleName] ?? 'a value',
};

/** The operators, from the loosest to the tightest, as in PostgreSQL. */
class Parser extends OperandParser {
  nesting = 0;

  constructor() {
    // Gates choose among the alternatives that begin with the same token.
    super(T.vocabulary, { maxLookahead: 1, skipValidations: true, errorMessageProvider });
    this.performSelfAnalysis();
  }

  condition = this.RULE('condition', (): Node => {
    this.OPTION(() => this.CONSUME(Key.WHERE));
    return this.SUBRULE(this.expression);
  });

  expression = this.RULE('expression', (): Node => {
    this.ACTION(() => {
      if (++this.nesting <= MAX_NESTING) return;
      throw new Mistake(`The expression is nested over ${MAX_NESTING} deep`, 'Simplify it.', this.LA(0).startOffset);
    });
    const node = this.list(Key.OR, this.conjunction);
    this.nesting--;
    return node;
  });

  private conjunction = this.RULE('conjunction', (): Node => this.list(Key.AND, this.negation));

  private negation = this.RULE('negation', (): Node => this.prefixes(Key.NOT, this.test));

  private test = this.RULE('test', (): Node => {
    let node = this.SUBRULE(this.comparison);
    this.MANY(() => {
      const at = this.CONSUME(Key.IS).startOffset;
      const not = this.OPTION(() => this.CONSUME(Key.NOT));
      const isSame = (text: string) => call('IS', at, [node, { is: 'truth', at, text }]);
      const DEF = [
        { ALT: () => this.CONSUME(Key.NULL) && call('IS NULL', at, [node]) },
        { ALT: () => this.CONSUME(Key.TRUE) && isSame('t') },
        { ALT: () => this.CONSUME(Key.FALSE) && isSame('f') },
        {
          ALT: () => {
            this.CONSUME(Key.DISTINCT);
            this.CONSUME(Key.FROM);
            return call('NOT', at, [call('IS', at, [node, this.SUBRULE2(this.comparison)])]);
          },
        },
      ];
      const test = this.OR({ DEF, ERR_MSG: 'NULL, TRUE, FALSE or DISTINCT FROM' });
      node = not ? call('NOT', at, [test]) : test;
    });
    return node;
  });

  private comparison = this.RULE('comparison', (): Node => {
    const left = this.SUBRULE(this.predicate);
    const compared = this.OPTION(() => {
      const { image, startOffset } = this.CONSUME(T.Comparison);
      return call(image === '!=' ? '<>' : image, startOffset, [left, this.SUBRULE2(this.predicate)]);
    });
    return compared ?? left;
  });

  private predicate = this.RULE('predicate', (): Node => {
    const subject = this.SUBRULE(this.concatenation);
    const tested = this.OPTION(() => {
      const not = this.OPTION2(() => this.CONSUME(Key.NOT));
      const { image, startOffset } = this.LA(1);
      const DEF = [this.members, this.bounds, this.pattern].map((rule) => ({ ALT: () => this.SUBRULE(rule) }));
      const others = this.OR({ DEF, ERR_MSG: 'IN, BETWEEN or LIKE' });
      return this.ACTION(() => {
        const test = call(image.toUpperCase(), startOffset, [subject, ...others]);
        return not ? call('NOT', startOffset, [test]) : test;
      });
    });
    return tested ?? subject;
  });

  private members = this.RULE('members', (): Node[] => {
    const members: Node[] = [];
    this.CONSUME(Key.IN);
    this.OR([
      {
        ALT: () => {
          this.CONSUME(T.Open);
          this.AT_LEAST_ONE_SEP({ SEP: T.Comma, DEF: () => members.push(this.SUBRULE(this.expression)) });
          this.CONSUME(T.Close);
        },
      },
      { ALT: () => members.push(this.SUBRULE(this.concatenation)) },
    ]);
    return members;
  });

  private bounds = this.RULE('bounds', (): Node[] => {
    this.CONSUME(Key.BETWEEN);
    const low = this.SUBRULE(this.concatenation);
    this.CONSUME(Key.AND);
    return [low, this.SUBRULE2(this.concatenation)];
  });

  private pattern = this.RULE('pattern', (): Node[] => {
    this.OR([{ ALT: () => this.CONSUME(Key.LIKE) }, { ALT: () => this.CONSUME(Key.ILIKE) }]);
    const pattern = this.SUBRULE(this.concatenation);
    const mark = this.OPTION(() => this.CONSUME(Key.ESCAPE) && this.SUBRULE2(this.concatenation));
    return mark ? [pattern, mark] : [pattern];
  });

  concatenation = this.RULE('concatenation', (): Node => this.chain(T.Bars, this.sum));

  private sum = this.RULE('sum', (): Node => this.chain(T.Sign, this.product));

  private product = this.RULE('product', (): Node => this.chain(T.Factor, this.duration));

  private duration = this.RULE('duration', (): Node => {
    const amount = this.SUBRULE(this.signed);
    const unit = this.OPTION({ GATE: this.seesUnit, DEF: () => this.CONSUME(T.Word).image });
    return unit ? { is: 'duration', at: amount.at, amount, unit } : amount;
  });

  private signed = this.RULE('signed', (): Node => this.prefixes(T.Sign, this.converted));

  private converted = this.RULE('converted', (): Node => {
    let operand = this.SUBRULE(this.operand);
    this.MANY(() => {
      operand = { is: 'cast', at: this.CONSUME(T.Colons).startOffset, operand, type: this.SUBRULE(this.typeName) };
    });
    return operand;
  });

  private list(separator: TokenType, rule: () => Node): Node {
    const args = [this.SUBRULE(rule)];
    this.MANY(() => this.CONSUME(separator) && args.push(this.SUBRULE2(rule)));
    return args.length > 1 ? call(separator.name, args[0]!.at, args) : args[0]!;
  }

  private chain(operator: TokenType, rule: () => Node): Node {
    let node = this.SUBRULE(rule);
    this.MANY(() => {
      const { image, startOffset } = this.CONSUME(operator);
      node = call(image, startOffset, [node, this.SUBRULE2(rule)]);
    });
    return node;
  }

  private prefixes(operator: TokenType, rule: () => Node): Node {
    const found: { image: string; startOffset: number }[] = [];
    this.MANY(() => found.push(this.CONSUME(operator)));
    return found.reduceRight((node, { image, startOffset: at }): Node => {
      // The sign belongs to the number, so that the least integer is an integer.
      if (image === '-' && node.is === 'number' && node.text[0] !== '-')
        return { is: 'number', at, text: `-${node.text}` };
      return call(operator === Key.NOT ? 'NOT' : `UNARY ${image}`, at, [node]);
    }, this.SUBRULE(rule));
  }
}

const parser = new Parser();

function run<Result>(text: string, rule: () => Result): Result {
  parser.input = T.tokenize(text);
  parser.nesting = 0;
  parser.calls = [];
  const result = rule();
  const [error] = parser.errors;
  if (!error) return result;
  const { tokenType, image, startOffset } = error.token;
  if (tokenType === EOF)
    throw new Mistake(`Expected ${error.message}, but the text ends`, 'Complete it.', text.trimEnd().length);
  const isKeyword = Object.hasOwn(Key, tokenType.name);
  const remedy = isKeyword ? `If that is a column, write :${image}.` : 'Look for something missing before it.';
  throw new Mistake(`Expected ${error.message}, but found ${image.slice(0, 40)}`, remedy, startOffset);
}

export interface Parsed {
  root: Node;
  calls: Call[];
  /** It holds something that only CDC writes. */
  isCdc: boolean;
}

export function parse(text: string, rule: 'condition' | 'expression'): Parsed {
  const root = run(text, () => parser[rule]());
  const { calls, input } = parser;
  const isCdc = calls.some(({ name }) => name[0] === '%') || input.some(({ image }) => /^(&|\[|<<)/.test(image));
  return { root, calls, isCdc };
}

export const parseTypeName = (text: string): TypeName => run(text, () => parser.typeName());
