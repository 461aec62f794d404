import { UsageError } from '../model/errors.ts';
import type { Meaning } from './clauses.ts';
import { FORMS, type Form, type Kind } from './forms.ts';
import { type Match, Phrases } from './phrases.ts';
import { type Item, type Place, readItems, ScriptError } from './syntax.ts';

export interface Clause {
  at: Place;
  words: string;
  values: Item[];
}

/** The clauses of a statement or of one of its parts, by key. A name that stands by itself is under `table`. */
export type Given = Partial<Record<string, Clause>>;

export interface Statement extends Clause {
  kind: Kind;
  given: Given;
  /** What stands in each pair of parentheses. */
  members: { at: Place; given: Given }[];
  /** What follows each clause that opens a section, such as FROM NODE. */
  sections: Given[];
}

/** Says that something was passed over, or taken in another way than IBM does. */
export type Note = (at: Place, text: string) => void;

const MAX_FAULTS = 20;

const HEADS = new Phrases(
  Object.fromEntries(
    Object.entries<readonly [Kind, Form]>(FORMS).map(([phrase, [kind, form]]) => [
      phrase,
      { ...form, kind, own: new Phrases(form.own ?? {}), member: form.member && new Phrases(form.member) },
    ]),
  ),
);

/** Reports every statement that is at fault, and not only the first. */
export function readStatements(text: string, file: string, note: Note): Statement[] {
  const reader = new Reader(readItems(text, file), note);
  const statements: Statement[] = [];
  const faults: string[] = [];
  while (reader.skipSeparators(',;') && faults.length < MAX_FAULTS && statements.at(-1)?.kind !== 'quit') {
    try {
      statements.push(reader.statement());
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      faults.push(error.message);
      reader.skipStatement();
    }
  }
  if (faults.length > 0) throw new UsageError(faults.join('\n'));
  return statements;
}

class Reader {
  private next = 0;

  constructor(
    private readonly items: Item[],
    private readonly note: Note,
  ) {}

  /** Returns whether anything is left. */
  skipSeparators(separators: string): boolean {
    while ([...separators].includes(this.items[this.next]?.keyword ?? '')) this.next++;
    return this.next < this.items.length;
  }

  skipStatement(): void {
    while (this.next < this.items.length && this.items[this.next++]!.keyword !== ';');
  }

  /** It ends at a semicolon or, since people leave those out or type a comma, where the next one begins. */
  statement(): Statement {
    const { items } = this;
    const head = HEADS.match(items, this.next);
    if (!head) throw HEADS.explain(items, this.next, 'a known statement').error;
    const { kind, own, member, rest, note, lacks } = head.meaning;
    const statement: Statement = { ...this.take(head), kind, given: {}, members: [], sections: [] };
    const { at, words } = statement;
    if (lacks) throw lacking(statement, lacks);
    if (note) this.note(at, `${words} ${note}, and is passed over.`);
    while (this.skipSeparators(',') && items[this.next]!.keyword !== ';') {
      const item = items[this.next]!;
      const match = own.match(items, this.next);
      if (match) {
        if (match.meaning && 'opens' in match.meaning) statement.sections.push({});
        this.keep(match, statement.sections.at(-1) ?? statement.given);
      } else if (item.items && member) {
        statement.members.push({ at: item.at, given: new Reader(item.items, this.note).member(member, words) });
        this.next++;
      } else if (HEADS.match(items, this.next)) break;
      else if (rest === undefined) throw own.explain(items, this.next, `a known clause of ${words}`).error;
      else {
        if (rest) this.note(at, `The options of ${words} ${rest}, and are passed over.`);
        this.next++;
      }
    }
    return statement;
  }

  private member(phrases: Phrases<Meaning>, statement: string): Given {
    const given: Given = {};
    while (this.skipSeparators(',')) {
      const item = this.items[this.next]!;
      const match = phrases.match(this.items, this.next);
      if (match) {
        this.keep(match, given);
        continue;
      }
      const { length, error } = phrases.explain(this.items, this.next, `a known clause of ${statement}`);
      // A table may well be called KEYS or TYPE.
      if (given.table || length > 1 || item.parts.length === 0) throw error;
      given.table = { at: item.at, words: 'the table', values: [item] };
      this.next++;
    }
    return given;
  }

  private take({ words, values, length }: Match<unknown>): Clause {
    const { at } = this.items[this.next]!;
    this.next += length;
    return { at, words, values };
  }

  private keep(match: Match<Meaning>, given: Given): void {
    const clause = this.take(match);
    const { meaning } = match;
    if (!meaning) return;
    if ('lacks' in meaning) throw lacking(clause, meaning.lacks);
    if ('note' in meaning) this.note(clause.at, `${clause.words} ${meaning.note}, and is passed over.`);
    else if (!given[meaning.key]) given[meaning.key] = clause;
    else throw new ScriptError(clause.at, `${clause.words || 'this list'} repeats an earlier clause.`, 'Keep one.');
  }
}

export const lacking = ({ at, words }: Clause, remedy: string) =>
  new ScriptError(at, `qrelay has no ${words}.`, remedy);
