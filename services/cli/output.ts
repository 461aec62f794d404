import { createInterface } from 'node:readline/promises';
import stringWidth from 'string-width';
import { UsageError } from '../../libs/model/errors.ts';
import { redact } from '../../libs/runtime/redact.ts';

/** Names and values come from databases, and must not be able to drive the terminal. */
function printable(text: string): string {
  return text.replace(
    /(?![\n\t])\p{Cc}/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${printable(redact(text))}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function printTable(head: string[], rows: (string | number | null | undefined)[][]): void {
  const textOf = (cell: unknown) => printable(String(cell ?? '-')).replace(/[\n\t]/g, ' ');
  const lines = [head, ...rows].map((row) => row.map(textOf).map((text) => ({ text, width: stringWidth(text) })));
  const widths = head.map((_, i) => lines.reduce((widest, cells) => Math.max(widest, cells[i]?.width ?? 0), 0));
  const padded = lines.map((cells) => cells.map(({ text, width }, i) => text + ' '.repeat(widths[i]! - width)));
  print(padded.map((cells) => cells.join('  ').trimEnd()).join('\n'));
}

/** Throws unless the user agrees. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError('Nothing was changed.', 'Add --yes to go ahead without being asked.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}
