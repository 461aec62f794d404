import type { Readable } from 'node:stream';

// The form in which readers give rows: tab-separated lines with backslash escapes, and \N for NULL.

const NEWLINE = 0x0a;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const UNESCAPED: Record<string, string> = { b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

export function formatLine(values: (string | null)[]): string {
  return values
    .map((value) => (value === null ? '\\N' : value.replace(/[\\\t\n\r]/g, (special) => ESCAPES[special]!)))
    .join('\t');
}

export function parseLine(line: string): (string | null)[] {
  const fields = line.split('\t');
  if (!line.includes('\\')) return fields;
  return fields.map((field) =>
    field === '\\N' ? null : field.replace(/\\(.)/g, (_, letter: string) => UNESCAPED[letter] ?? letter),
  );
}

/** Returns how many there were. Each is a string of its own, so keeping one does not keep its neighbours. */
export async function eachLine(rows: Readable, take: (line: string) => void): Promise<number> {
  let count = 0;
  let begun: Buffer[] = [];
  for await (const bytes of rows as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      if (begun.length === 0) take(bytes.toString('utf8', start, end));
      else {
        take(Buffer.concat([...begun, bytes.subarray(start, end)]).toString());
        begun = [];
      }
      count++;
      start = end + 1;
    }
    if (start < bytes.length) begun.push(bytes.subarray(start));
  }
  return count;
}
