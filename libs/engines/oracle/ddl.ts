import type { AlterationHints } from '../../model/definition.ts';
import type { BufferedChange } from './transaction-buffer.ts';

const TOKEN = /\/\*.*?\*\/|--[^\n]*|"[^"]*"|'[^']*'|[\p{L}\p{N}_$#]+|\S/gsu;
const PARTITION_ROWS = /^ALTER TABLE .* (TRUNCATE|DROP|EXCHANGE) (SUB)?PARTITIONS? /;
const COLUMN_RENAME = /^ALTER TABLE .* RENAME COLUMN (\S+) TO (\S+) /;
const COLUMN_DROP = / (?:DROP|SET UNUSED) (?:COLUMN (\S+)|\( (.*?) \))/g;

/** What a table's DDL does that its catalog would not show, if anything. */
export function effectOfDdl(statement: string): Pick<BufferedChange, 'action' | 'text'> | undefined {
  const tokens = (statement.match(TOKEN) ?? []).filter((token) => !/^(\/\*|--|')/.test(token));
  // A quoted name is replaced by its place among the tokens, so that nothing in it reads as a keyword.
  const words = `${tokens.map((token, i) => (token.startsWith('"') ? `"${i}` : token.toUpperCase())).join(' ')} `;
  const nameOf = (word: string) => (word.startsWith('"') ? tokens[Number(word.slice(1))]!.slice(1, -1) : word);
  const altered = (hints: AlterationHints) => ({ action: 'altered' as const, text: JSON.stringify(hints) });

  if (words.startsWith('TRUNCATE TABLE ')) return { action: 'truncate', text: '' };
  if (PARTITION_ROWS.test(words))
    return { action: 'unlogged', text: 'a partition was truncated, dropped or exchanged, which logs no rows' };
  const [, from, to] = COLUMN_RENAME.exec(words) ?? [];
  if (from && to) return altered({ renamedColumns: [[nameOf(from), nameOf(to)]] });
  // A column that comes back under the same name has other values.
  const dropped = [...words.matchAll(COLUMN_DROP)].flatMap(([, one, list]) => one ?? list!.split(' , '));
  return dropped.length > 0 ? altered({ droppedColumns: dropped.map(nameOf) }) : undefined;
}
