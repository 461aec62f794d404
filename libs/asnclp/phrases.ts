import { closest, distance } from 'fastest-levenshtein';
import { type Item, ScriptError } from './syntax.ts';

// A phrase is written as words with blanks between them. A|B is either keyword, and {A|B} keeps which it was. <name>,
// <number> and <list> are values. A "?" after a word makes it optional.

interface Slot {
  wanted: string[];
  keeps: boolean;
  optional: boolean;
}

export interface Match<Meaning> {
  meaning: Meaning;
  values: Item[];
  /** Its first keywords, which are safe to print. */
  words: string;
  length: number;
}

const VALUES: Record<string, { fits(item: Item): boolean; called: string }> = {
  '<name>': { fits: ({ parts }) => parts.length > 0, called: 'a name or a string' },
  '<number>': { fits: ({ text }) => /^\d{1,9}$/.test(text), called: 'a number' },
  '<list>': { fits: ({ items }) => items !== undefined, called: 'a list in parentheses' },
};

function toSlot(word: string): Slot {
  return { wanted: word.replace(/[{}?]/g, '').split('|'), keeps: /^[{<]/.test(word), optional: word.endsWith('?') };
}

const either = (words: string[]) => new Intl.ListFormat('en', { type: 'disjunction' }).format(words);

/** A set of phrases, of which the longest that fits is taken. */
export class Phrases<Meaning> {
  private readonly phrases: { slots: Slot[]; meaning: Meaning }[];
  private readonly openers: Set<string | undefined>;

  constructor(meanings: Record<string, Meaning>) {
    this.phrases = Object.entries(meanings).map(([text, meaning]) => ({ slots: text.split(' ').map(toSlot), meaning }));
    this.openers = new Set(this.phrases.flatMap(({ slots }) => slots[0]!.wanted));
  }

  match(items: Item[], start: number): Match<Meaning> | undefined {
    let best: Match<Meaning> | undefined;
    for (const { slots, meaning } of this.phrases) {
      const { values, words, length, missing } = this.follow(slots, items, start);
      if (!missing && length > (best?.length ?? 0)) best = { meaning, values, words: words.join(' '), length };
    }
    return best;
  }

  /** How many items fit the phrase that gets furthest, and an error that says what could have come next. */
  explain(items: Item[], start: number, what: string): { length: number; error: ScriptError } {
    const tries = this.phrases.map(({ slots }) => this.follow(slots, items, start));
    const length = Math.max(0, ...tries.map((one) => one.length));
    const wanted = [...new Set(tries.flatMap((one) => (one.length === length ? (one.missing ?? []) : [])))];
    const found = items[start + length];
    const { at } = found ?? items.at(-1)!;
    if (length > 0)
      return {
        length,
        error: new ScriptError(
          at,
          `expected ${either(wanted.map((one) => VALUES[one]?.called ?? one))}${found ? '' : ' after this'}.`,
        ),
      };
    const written = found?.keyword?.slice(0, 30) ?? '';
    const guess = written.length > 2 && wanted.length > 0 ? closest(written, wanted) : undefined;
    const remedy =
      guess && distance(written, guess) <= 2 ? `Did you mean ${guess}?` : 'See docs/asnclp.md for those that are.';
    return { length, error: new ScriptError(at, `this is not ${what}.`, remedy) };
  }

  private follow(slots: Slot[], items: Item[], start: number) {
    const [values, words]: [Item[], string[]] = [[], []];
    let length = 0;
    for (const { wanted, keeps, optional } of slots) {
      const item = items[start + length];
      const value = VALUES[wanted[0]!];
      const fits =
        item &&
        (value
          ? value.fits(item) && !(optional && this.openers.has(item.keyword))
          : wanted.includes(keeps ? item.text.toUpperCase() : (item.keyword ?? '')));
      if (!fits && !optional) return { values, words, length, missing: wanted };
      if (!fits) continue;
      length++;
      if (keeps) values.push(item);
      if (!value) words.push(item.text.toUpperCase());
    }
    return { values, words, length };
  }
}
