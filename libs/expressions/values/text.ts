const SURROGATE = /[\ud800-\udfff]/;
const NOT_ASCII = /[\u0080-\uffff]/;

/** Indexed by character, where a string is indexed by UTF-16 unit. */
const characters = (text: string) => (SURROGATE.test(text) ? [...text] : text);

export const lengthOf = (text: string) => characters(text).length;

export function slice(text: string, start: number, end?: number): string {
  const part = characters(text).slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

export function withoutPadding(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) === 32) end--;
  return end === text.length ? text : text.slice(0, end);
}

export function padded(text: string, size: number): string {
  const missing = size - lengthOf(text);
  return missing > 0 ? text + ' '.repeat(missing) : text;
}

/** Without the white space that SQL allows around a value. */
export function trimmed(text: string): string {
  const isSpace = (code: number) => code === 32 || (code >= 9 && code <= 13);
  let [start, end] = [0, text.length];
  while (start < end && isSpace(text.charCodeAt(start))) start++;
  while (start < end && isSpace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

// The "C" collation knows the letter case of ASCII alone.
export const upper = (text: string) =>
  NOT_ASCII.test(text) ? text.replace(/[a-z]+/g, (run) => run.toUpperCase()) : text.toUpperCase();
export const lower = (text: string) =>
  NOT_ASCII.test(text) ? text.replace(/[A-Z]+/g, (run) => run.toLowerCase()) : text.toLowerCase();

/** By code point, which is the order of UTF-8's bytes. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  let index = 0;
  while (a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) < (b.codePointAt(index) ?? -1) ? -1 : 1;
}

/** Replaces each character of `from` with its partner in `to`, or with nothing. */
export function translate(text: string, from: string, to: string): string {
  const [sources, partners] = [[...from], [...to]];
  const pairs = new Map(sources.map((one, index) => [one, partners[index] ?? ''] as const).reverse());
  return Array.from(text, (one) => pairs.get(one) ?? one).join('');
}

export function trimStart(text: string, unwanted = ' '): string {
  let start = 0;
  for (const one of text) {
    if (!unwanted.includes(one)) break;
    start += one.length;
  }
  return text.slice(start);
}

export function trimEnd(text: string, unwanted = ' '): string {
  if (unwanted === ' ') return withoutPadding(text);
  const all = characters(text);
  let end = all.length;
  while (end > 0 && unwanted.includes(all[end - 1]!)) end--;
  return slice(text, 0, end);
}
