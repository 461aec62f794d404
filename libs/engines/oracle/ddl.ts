import type { BufferedChange } from './transaction-buffer.ts';

const NOISE = /\/\*.*?\*\/|--[^\n]*|"[^"]*"|'[^']*'/gs;
const PARTITION_ROWS = /^alter\s+table\s.*\b(truncate|drop|exchange)\s+(sub)?partitions?\b/is;

/** What a table's DDL does to its rows, if anything. */
export function effectOfDdl(statement: string): Pick<BufferedChange, 'action' | 'text'> | undefined {
  const words = statement.replace(NOISE, ' ').trim();
  if (/^truncate\s+table\b/i.test(words)) return { action: 'truncate', text: '' };
  if (!PARTITION_ROWS.test(words)) return undefined;
  return { action: 'unlogged', text: 'a partition was truncated, dropped or exchanged, which logs no rows' };
}
