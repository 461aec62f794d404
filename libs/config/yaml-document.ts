import {
  type Document,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type Scalar,
  visit,
} from 'yaml';
import { UsageError } from '../model/errors.ts';
import { UNDECODED, withPlainLineEnds } from './text-file.ts';

const NO_BREAK_SPACE = /[\u00a0\u2007\u202f]/g;
const JOURNAL_FIELD = /^(TIMSTAMP|CCID|ENTTYP|CODE|USER)\b/i;
// Pretty errors quote the line, which may hold a password.
const OPTIONS = { prettyErrors: false, merge: true, stringKeys: true };

type Misreading = [problem: string, remedy: string];

/** `at` turns an offset into FILE:LINE. */
export function parseYaml(text: string, file: string): { document: Document; at(offset: number): string } {
  const lineCounter = new LineCounter();
  const document = parseDocument(withPlainBlanks(withPlainLineEnds(text)), { ...OPTIONS, lineCounter });
  const at = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax && text.startsWith('```', syntax.pos[0]))
    throw new UsageError(
      `${at(syntax.pos[0])}: this is Markdown's code fence.`,
      'Remove the lines that start with ```.',
    );
  if (syntax)
    throw new UsageError(`${at(syntax.pos[0])}: ${syntax.message}.`, 'Check the indentation and quotes there.');
  const aliases = new Set<string>();
  visit(document, { Alias: (_key, { source }) => void aliases.add(source) });
  visit(document, {
    Scalar(role, node, ancestors) {
      const misreading =
        (role === 'key' && keyMisreading(node, ancestors.at(-1) as Pair)) || textMisreading(node, aliases);
      if (misreading) throw new UsageError(`${at(node.range![0])}: ${misreading[0]}.`, misreading[1]);
      // As a number, 007 would lose its zeros and a long id its last digits. Settings that count take text too.
      if (/number|boolean/.test(typeof node.value) && String(node.value) !== node.source) node.value = node.source;
    },
  });
  return { document, at };
}

/** The keys and list indexes that lead to a node. */
export function pathOf(node: Node, ancestors: readonly unknown[]): string[] {
  return ancestors.flatMap((parent, i) => {
    if (isSeq(parent)) return String(parent.items.indexOf(ancestors[i + 1] ?? node));
    return isPair(parent) && isScalar(parent.key) && parent.key.source !== '<<' ? String(parent.key.value) : [];
  });
}

function keyMisreading({ type, source }: Scalar, { value }: Pair): Misreading | undefined {
  if (value === null)
    return [
      'between { and }, a comma ends a value',
      'Put quotes around a value that holds one, and a colon after each key.',
    ];
  if (type === 'PLAIN' && /^(null|~)?$/i.test(source ?? ''))
    return ['a key cannot be NULL', 'Use `defaults` to replace NULL, or put quotes around the word.'];
  return undefined;
}

/** YAML takes these without complaint, and gives other text than was meant. */
function textMisreading({ value, tag, anchor }: Scalar, aliases: Set<string>): Misreading | undefined {
  if (tag?.startsWith('!'))
    return ['YAML drops a leading "!"', 'Put quotes around the value. In a condition, write NOT.'];
  const field = anchor && !aliases.has(anchor) && JOURNAL_FIELD.exec(anchor)?.[0];
  if (field) return [`YAML takes &${field} for an anchor`, 'Put quotes around the value.'];
  if (typeof value !== 'string') return undefined;
  if (value.includes(UNDECODED)) return ['this is not UTF-8 text', 'Save the file as UTF-8.'];
  if (/^[“‘].*[”’]$/s.test(value)) return ['YAML does not take curly quotes for quotes', `Use " or '.`];
  return undefined;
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
