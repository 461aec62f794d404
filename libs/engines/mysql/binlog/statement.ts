import type { TableName } from '../../../model/table.ts';
import { COMPRESSED_QUERY, EXECUTE_LOAD_QUERY, HEADER_BYTES, inflated } from './events.ts';

export interface LoggedQuery {
  /** The session's default database. */
  schema: string;
  text: Buffer;
  collation: number | undefined;
}

/** The status variables that come before the one for character sets, and their lengths. */
const FIXED_STATUS: Record<number, number> = { 0: 4, 1: 8, 3: 4 };
const [CHARSETS, CATALOG] = [4, 6];

export function readQuery(event: Buffer): LoggedQuery {
  const status = HEADER_BYTES + (event[4] === EXECUTE_LOAD_QUERY ? 26 : 13);
  const schemaAt = status + event.readUInt16LE(HEADER_BYTES + 11);
  const textAt = schemaAt + event[HEADER_BYTES + 8]! + 1;
  let at = status;
  while (at < schemaAt && (event[at] === CATALOG || event[at]! in FIXED_STATUS))
    at += 1 + (FIXED_STATUS[event[at]!] ?? 1 + event[at + 1]!);
  const text = event.subarray(textAt);
  return {
    schema: event.toString('utf8', schemaAt, textAt - 1),
    text: event[4] === COMPRESSED_QUERY ? inflated(text) : text,
    collation: at < schemaAt && event[at] === CHARSETS ? event.readUInt16LE(at + 1) : undefined,
  };
}

export interface Token {
  /** Without its quotes. */
  text: string;
  /** In upper case, and empty for a quoted name. */
  word: string;
}

/** What lies in a versioned comment is run, so only its opening is passed over. */
const TOKEN =
  /\/\*M?!\d*|\*\/|\/\*.*?\*\/|(?:--\s|#)[^\n]*|'(?:[^'\\]|\\.)*'|`((?:[^`]|``)*)`|"((?:[^"]|"")*)"|([\w$\u0080-\uffff]+|[.,()])/gs;

/** The statement's words, names and brackets. Its strings and comments are left out. */
export function tokenize(text: string): Token[] {
  const tokens = [...text.matchAll(TOKEN)].flatMap(([, ticked, quoted, bare]): Token[] => {
    if (bare !== undefined) return [{ text: bare, word: bare.toUpperCase() }];
    const name = ticked?.replaceAll('``', '`') ?? quoted?.replaceAll('""', '"');
    return name === undefined ? [] : [{ text: name, word: '' }];
  });
  // MariaDB's SET STATEMENT ... FOR only wraps another.
  return tokens[0]?.word === 'SET' && tokens[1]?.word === 'STATEMENT'
    ? tokens.slice(tokens.findIndex(({ word }) => word === 'FOR') + 1)
    : tokens;
}

/** The table whose name starts at that token. */
export function tableAt(tokens: Token[], at: number, schema: string): TableName {
  const first = tokens[at]?.text ?? '';
  return tokens[at + 1]?.word === '.' ? { schema: first, name: tokens[at + 2]?.text ?? '' } : { schema, name: first };
}
