import type { ColumnType } from '../model/table.ts';
import { BUILDERS } from './functions/built-in.ts';
import { shifted } from './functions/durations.ts';
import { numeral } from './functions/numbers.ts';
import { option } from './functions/signature.ts';
import { clock } from './functions/times.ts';
import { type LastKeys, lookUp, nameIn } from './look-up.ts';
import { findColumn, type References } from './references.ts';
import { didYouMean, Mistake, placed } from './syntax/mistake.ts';
import type { Call, Duration, Name, Node } from './syntax/tree.ts';
import { checkCount, commonType, constant, converted, mismatch, type Term, untyped } from './term.ts';
import { BOOLEAN, DATE, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ, typeNamed, unlimited } from './values/types.ts';

const CLOCKS = new Map(
  Object.entries({
    current_date: DATE,
    current_time: TIME,
    current_timestamp: TIMESTAMPTZ,
    localtime: TIME,
    localtimestamp: TIMESTAMP,
  }),
);

const COMPARISONS = new Set(['=', '<>', '<', '<=', '>', '>=', 'IN', 'LIKE', 'BETWEEN']);
const MAX_DEPTH = 500;

const isDuration = (node?: Node): node is Duration => node?.is === 'interval' || node?.is === 'duration';

/** Resolves the names of one expression, checks its types, and makes it a closure. */
export class Binder {
  private depth = 0;
  /** How many `%` functions the node is an argument of. */
  private cdcCalls = 0;
  private readonly variables = new Map<string, ColumnType>();
  private readonly lastKeys: LastKeys = new Map();

  /** Functions that need more than the values of their arguments. */
  private readonly forms = new Map(
    Object.entries<(node: Call, name: string) => Term>({
      '%before': (node, name) => this.image(node, name, true),
      '%curr': (node, name) => this.image(node, name, false),
      '%var': (node, name) => this.variable(node, name),
      '%getcol': (node) => lookUp(node, this.references, this.lastKeys, (arg) => this.bind(arg)),
      '%user': (node, name) => this.exit(node.args, name),
      '%userfunc': (node, name) => this.exit(node.args, name),
      '%curdate': (node, name) => this.now(DATE, node.args, name),
      '%curtime': (node, name) => this.now(TIME, node.args, name),
      '%curtmstp': (node, name) => this.now(TIMESTAMP, node.args, name),
      now: (node, name) => this.now(TIMESTAMPTZ, node.args, name),
    }),
  );

  constructor(
    private readonly references: References,
    private readonly isCdc: boolean,
  ) {}

  bind(node: Node, quotesAreText = this.cdcCalls > 0): Term {
    if (++this.depth > MAX_DEPTH)
      throw new Mistake(`The expression is over ${MAX_DEPTH} operations deep`, 'Simplify it.', node.at);
    const term = placed(node.at, () => this.termOf(node, quotesAreText));
    this.depth--;
    return { ...term, at: node.at };
  }

  private termOf(node: Node, quotesAreText: boolean): Term {
    switch (node.is) {
      case 'number':
        return numeral(node.text);
      case 'string':
        return untyped(node.text);
      case 'null':
        return untyped(null);
      case 'truth':
        return constant(BOOLEAN, node.text);
      case 'field':
        return this.references.field(node.text, node.at);
      case 'name':
        return this.name(node, quotesAreText);
      case 'cast':
        return converted(this.bind(node.operand), typeNamed(node.type));
      case 'call': {
        const inCdc = Number(/^%\w/.test(node.name));
        this.cdcCalls += inCdc;
        const term = this.call(node);
        this.cdcCalls -= inCdc;
        return term;
      }
      default:
        throw new Mistake('A duration cannot stand alone', 'Add it to a date or a time, or subtract it from one.');
    }
  }

  private name(node: Name, quotesAreText: boolean): Term {
    const part = node.parts[0]!;
    const isColumn = findColumn(this.references.scope.columns, part) !== undefined;
    if (node.mayBeText && quotesAreText) {
      if (!isColumn) return untyped(part.text);
      const remedy = `Write :${node.written} for the column, or '${part.text}' for the text.`;
      throw new Mistake(`${node.written} could be a column or text`, remedy);
    }
    const type = CLOCKS.get(node.written.toLowerCase());
    return type && !isColumn ? this.now(type, [], node.written) : this.references.column(node);
  }

  private call(node: Call): Term {
    const { name, args } = node;
    const shown = name.toUpperCase().replace('UNARY ', '');
    const form = this.forms.get(name);
    if (form) return form(node, shown);
    if ((name === '+' && isDuration(args[0])) || ((name === '+' || name === '-') && isDuration(args[1]))) {
      const [start, duration] = (isDuration(args[1]) ? args : args.toReversed()) as [Node, Duration];
      return shifted(this.bind(start), name === '+' ? 1 : -1, duration, this.bind(duration.amount));
    }
    const { functions = new Map() } = this.references.scope;
    const builder = BUILDERS.get(name);
    if (builder) {
      const comparesText = this.isCdc && COMPARISONS.has(name);
      return builder(
        args.map((arg, index) => this.bind(arg, this.cdcCalls > 0 || (comparesText && index > 0))),
        shown,
      );
    }
    if (functions.has(name)) return this.userFunction(name, args);
    const known = [...BUILDERS.keys(), ...this.forms.keys(), 'trim', ...functions.keys()].filter((one) =>
      /^%?[a-z]/.test(one),
    );
    const remedy = /^%(stproc|select)$/.test(name)
      ? "Use %GETCOL, or a user exit's function."
      : didYouMean(
          name,
          known.map((one) => one.toUpperCase()),
        );
    throw new Mistake(`There is no function ${shown}`, remedy);
  }

  private image({ args }: Call, name: string, isBefore: boolean): Term {
    checkCount(args, name, 1);
    const column = args[0]!;
    if (column.is === 'name' && column.parts.length === 1) return this.references.column(column, isBefore);
    throw new Mistake(`${name} takes a plain column`, `Put ${name} around each column.`, column.at);
  }

  private variable({ args }: Call, name: string): Term {
    checkCount(args, name, 1, 2);
    const key = nameIn(args[0]!, 'a variable').toLowerCase();
    const known = this.variables.get(key);
    if (!args[1]) {
      // Nothing is known of what another expression has set.
      if (!known) this.references.isVolatile = true;
      return { type: known ?? TEXT, isUntyped: !known, run: (row) => row.variables().get(key) ?? null };
    }
    const given = this.bind(args[1]);
    const type = known ?? unlimited(given.type);
    if (!given.isUntyped && commonType([{ type, run: given.run }, given], name).kind !== type.kind)
      throw mismatch(given, `The variable ${key}`, type.type);
    const { run } = converted(given, type);
    this.variables.set(key, type);
    return {
      type,
      run(row) {
        const value = run(row);
        row.variables().set(key, value);
        return value;
      },
    };
  }

  private exit(all: Node[], name: string): Term {
    checkCount(all, name, 1, Infinity);
    // CDC first says what the function is written in.
    const hasLanguage =
      name === '%USERFUNC' && all.length > 1 && /^java(script)?$/i.test(nameIn(all[0]!, 'a function'));
    const [called, ...args] = all.slice(Number(hasLanguage)) as [Node, ...Node[]];
    return placed(called.at, () => this.userFunction(nameIn(called, 'a function').toLowerCase(), args));
  }

  private userFunction(name: string, args: Node[]): Term {
    const { functions } = this.references.scope;
    const called = functions?.get(name);
    if (!called)
      throw new Mistake(`No user exit has a function ${name}`, didYouMean(name, [...(functions?.keys() ?? [])]));
    const runs = args.map((arg) => this.bind(arg).run);
    return { type: TEXT, isUntyped: true, run: (row) => called(...runs.map((run) => run(row))) };
  }

  private now(type: ColumnType, args: Node[], name: string): Term {
    checkCount(args, name, 0, Number(name[0] === '%'));
    this.references.isVolatile = true;
    return clock(type, args[0] && option(this.bind(args[0]), name, { '*LOC': true, '*UTC': false, '*GMT': false }));
  }
}
