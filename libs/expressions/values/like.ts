import { fault } from '../../engines/engine.ts';
import { lengthOf } from './text.ts';

const MAX_PATTERN = 4000;

/** An empty `escapeMark` means none. Matching takes at most the text's length times the pattern's. */
export function likeToRegExp(pattern: string, escapeMark = '\\'): RegExp {
  if (lengthOf(escapeMark) > 1) throw fault('22025', 'The ESCAPE of a LIKE is more than one character.');
  if (pattern.length > MAX_PATTERN) throw fault('22026', `The LIKE pattern is over ${MAX_PATTERN} characters long.`);
  const pieces = [''];
  let isEscaped = false;
  for (const one of pattern) {
    const isPlain: boolean = isEscaped;
    isEscaped = !isPlain && one === escapeMark;
    if (isEscaped) continue;
    if (one === '%' && !isPlain) pieces.push('');
    else pieces[pieces.length - 1] += one === '_' && !isPlain ? '.' : one.replace(/[\\^$.*+?()[\]{}|]/, '\\$&');
  }
  if (isEscaped) throw fault('22025', 'The LIKE pattern ends with its escape character.');
  const [first, ...middle] = pieces;
  const last = middle.pop();
  // The earliest place for a piece is always good enough, and a look-ahead never tries another.
  const found = middle.filter(Boolean).map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`);
  const end = last === undefined ? '$' : last && `.*?${last}$`;
  return new RegExp(`^${first}${found.join('')}${end}`, 'su');
}
