import { createInterface } from 'node:readline/promises';
import Table from 'cli-table3';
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

const NO_LINES = Object.fromEntries(
  [
    'top',
    'bottom',
    'left',
    'right',
    'mid',
    'top-mid',
    'top-left',
    'top-right',
    'bottom-mid',
    'bottom-left',
    'bottom-right',
    'left-mid',
    'mid-mid',
    'right-mid',
  ].map((part) => [part, '']),
);

export function printTable(head: string[], rows: (string | number | null | undefined)[][]): void {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const table = new Table({ head, chars: { ...NO_LINES, middle: '  ' }, style });
  for (const row of rows) table.push(row.map((cell) => printable(String(cell ?? '-'))));
  print(table.toString().replace(/ +$/gm, ''));
}

/** Throws unless the user agrees. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError('Nothing was changed.', 'Add --yes to go ahead without being asked.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}
