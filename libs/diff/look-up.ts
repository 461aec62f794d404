import type { Side } from '../control/layout.ts';
import { isRefusal } from '../engines/engine.ts';
import { eachLine, formatLine, parseLine } from '../engines/lines.ts';
import type { RowSelection, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import type { Column, ValueKind } from '../model/table.ts';
import type { Finding } from './differences.ts';
import { readExpected } from './expected-rows.ts';
import { bothSettled, type Readers } from './scan.ts';
import type { Row, TablePair } from './table-pair.ts';

/** Every engine can search these for a value, and finds what reads the same. */
const SEARCHABLE: ValueKind[] = ['integer', 'decimal', 'uuid', 'date', 'timestamp', 'timestamptz', 'text'];
const DATA_EXCEPTION = '22';
const MOST_SEARCHED_COLUMNS = 4;
const LONGEST_SEARCHED_VALUE = 1000;

interface Held {
  row: Row;
  copies: number;
}

/** How the rows with these keys differ between the two readers, by `formatLine` of the key. */
export async function lookUp(
  pair: TablePair,
  readers: Readers,
  keys: Row[],
  writer: RowWriter,
): Promise<Map<string, Finding>> {
  return findingsIn(pair, await readBoth(pair, readers, keys, writer));
}

/** A key with the rows that each side has for it. */
export interface Sighting {
  key: Row;
  source?: Held;
  target?: Held;
  /** Why the source's row is not known. */
  doubt?: string;
}

/** By `formatLine` of the key. */
export async function readBoth(
  pair: TablePair,
  readers: Readers,
  keys: Row[],
  writer: RowWriter,
): Promise<Map<string, Sighting>> {
  const wanted = new Map(keys.map((key) => [formatLine(key), key]));
  if (wanted.size === 0) return new Map();
  let doubt: string | undefined;
  const refuse = ({ message }: Error) => {
    doubt = `a row of the source cannot be reshaped: ${message}`;
  };
  const [source, target] = await bothSettled(
    (['source', 'target'] as const).map((side) =>
      readRows(pair, side, readers[side], [...wanted.values()], writer, refuse),
    ),
  );
  // A row with bad data has no key, so it may be any that was not found, or belong to any total.
  const isSure = (text: string) => source!.has(text) && !pair.keyless && pair.subscription.reshaping.type !== 'summary';
  return new Map(
    [...wanted].map(([text, key]) => [
      text,
      { key, source: source!.get(text), target: target!.get(text), doubt: isSure(text) ? undefined : doubt },
    ]),
  );
}

export function findingsIn(pair: TablePair, sightings: Map<string, Sighting>): Map<string, Finding> {
  const findings = new Map<string, Finding>();
  for (const [text, { key, source, target, doubt }] of sightings) {
    const finding: Finding | undefined = doubt
      ? {
          key,
          bytes: 0,
          kind: target ? 'changed' : 'missing',
          copies: 1,
          found: target?.row,
          columns: [],
          error: doubt,
        }
      : compare(pair, key, source, target);
    if (finding) findings.set(text, finding);
  }
  return findings;
}

async function readRows(
  pair: TablePair,
  side: Side,
  reader: SnapshotReader,
  keys: Row[],
  writer: RowWriter,
  refuse: (error: Error) => void,
): Promise<Map<string, Held>> {
  const wanted = new Set(keys.map(formatLine));
  const select = async (selection: RowSelection) => {
    const held = new Map<string, Held>();
    const take = (row: Row) => {
      const key = formatLine(pair.keyOf(row));
      if (wanted.has(key)) held.set(key, { row, copies: (held.get(key)?.copies ?? 0) + 1 });
    };
    if (side === 'source') await readExpected(pair, reader, selection, take, writer, refuse);
    else
      await reader.select(pair.target, pair.targetColumns, pair.own(selection), (rows) =>
        eachLine(rows, (line) => take(parseLine(line))),
      );
    return held;
  };
  try {
    return await select(search(pair, side, keys));
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // Narrowing is only a help here, and an engine may be unable to search a column.
    if (pair.keyless) return select({});
    if (!error.sqlState.startsWith(DATA_EXCEPTION)) throw error;
    // A key from the other side may not fit this side's type, and then no row here has it.
    const half = keys.length >> 1;
    if (half === 0) return new Map();
    const first = await readRows(pair, side, reader, keys.slice(0, half), writer, refuse);
    return new Map([...first, ...(await readRows(pair, side, reader, keys.slice(half), writer, refuse))]);
  }
}

/** May select more than the keys' rows. With no key, a few columns narrow the search. */
function search(pair: TablePair, side: Side, keys: Row[]): RowSelection {
  const columns = pair.identity.map((index) => pair.searchable(side, index));
  if (!pair.keyless && !columns.includes(undefined) && !keys.some((key) => key.includes(null)))
    return { among: [{ columns: columns as Column[], rows: keys as string[][] }] };
  const among = columns.flatMap((column, i) => {
    if (!column) return [];
    const values = new Set(keys.map((key) => key[i] ?? null));
    const orNull = values.delete(null);
    const rows = [...values].map((value) => [value!]);
    const searchable = SEARCHABLE.includes(column.kind) && column.equality !== 'opaque';
    const usable = searchable && rows.length > 0 && rows.every(([value]) => value!.length <= LONGEST_SEARCHED_VALUE);
    return usable ? [{ columns: [column], rows, orNull }] : [];
  });
  return { among: among.sort((a, b) => b.rows.length - a.rows.length).slice(0, MOST_SEARCHED_COLUMNS) };
}

function compare(pair: TablePair, key: Row, source?: Held, target?: Held): Finding | undefined {
  const [expected, found] = [source?.row, target?.row];
  const bytes = [...(expected ?? []), ...(found ?? [])].reduce((sum, value) => sum + (value?.length ?? 0), 0);
  const surplus = (source?.copies ?? 0) - (target?.copies ?? 0);
  if (surplus > 0) return { key, bytes, kind: 'missing', copies: surplus, expected, columns: [] };
  if (surplus < 0) return { key, bytes, kind: 'extra', copies: -surplus, found, columns: [] };
  if (!expected || !found) return undefined;
  const columns = [...expected.keys()].filter(
    (column) => pair.comparable(expected[column]!, column) !== pair.comparable(found[column]!, column),
  );
  return columns.length > 0 ? { key, bytes, kind: 'changed', copies: 1, expected, found, columns } : undefined;
}
