import { readFileSync } from 'node:fs';
import { messageOf, UsageError } from '../model/errors.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;
const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Stands for bytes that are not UTF-8. They do no harm in a comment, so each reader refuses them elsewhere. */
export const UNDECODED = '\ufffd';

/** Reads UTF-8, or UTF-16 with a byte-order mark. */
export function readTextFile(file: string, remedies: { unreadable: string; tooLarge: string }): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}.`, remedies.unreadable);
  }
  if (bytes.length > MAX_FILE_BYTES) throw new UsageError(`${file} is over 4 MB.`, remedies.tooLarge);
  const text = new TextDecoder(BYTE_ORDER_MARKS[bytes.toString('hex', 0, 2)]).decode(bytes);
  if (text.includes('\0')) throw new UsageError(`${file} is not UTF-8 text.`, 'Save it as UTF-8.');
  return text;
}

/** Also drops the Ctrl-Z with which some programs end a file. */
export const withPlainLineEnds = (text: string) =>
  (text.endsWith('\x1a') ? text.slice(0, -1) : text).replace(/\r\n?/g, '\n');
