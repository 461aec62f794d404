import { type Document, LineCounter, parseDocument, visit } from 'yaml';
import { UsageError } from '../model/errors.ts';
import { UNDECODED, withPlainLineEnds } from './text-file.ts';

const NO_BREAK_SPACE = /[\u00a0\u2007\u202f]/g;
// Pretty errors quote the line, which may hold a password.
const OPTIONS = { prettyErrors: false, merge: true };

/** `at` turns an offset into FILE:LINE. */
export function parseYaml(text: string, file: string): { document: Document; at(offset: number): string } {
  const lineCounter = new LineCounter();
  const document = parseDocument(withPlainBlanks(withPlainLineEnds(text)), { ...OPTIONS, lineCounter });
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax)
    throw new UsageError(`${at(syntax.pos[0])}: ${syntax.message}.`, 'Check the indentation and quotes there.');
  visit(document, {
    Scalar(_key, { value, range }) {
      if (typeof value !== 'string') return;
      if (value.includes(UNDECODED))
        throw new UsageError(`${at(range![0])}: this is not UTF-8 text.`, 'Save the file as UTF-8.');
      if (/^[“‘].*[”’]$/s.test(value))
        throw new UsageError(`${at(range![0])}: YAML does not take curly quotes for quotes.`, `Use " or '.`);
    },
  });
  return { document, at };
}

/** Text copied from a web page has no-break spaces for blanks. Only those within a value are meant as they are. */
function withPlainBlanks(text: string): string {
  const plain = (part: string) => part.replace(NO_BREAK_SPACE, ' ');
  const allPlain = plain(text);
  if (allPlain === text) return text;
  const parts: string[] = [];
  let done = 0;
  visit(parseDocument(allPlain, OPTIONS), {
    Scalar(_key, { range }) {
      const [start, end] = range!;
      parts.push(allPlain.slice(done, start), text.slice(start, end).replace(/\n\s+/g, plain));
      done = end;
    },
  });
  return parts.join('') + allPlain.slice(done);
}
