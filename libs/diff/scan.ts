import { isDeepStrictEqual } from 'node:util';
import { raw } from 'sql-template-tag';
import type { SqlSession } from '../engines/engine.ts';
import { eachLine, formatLine, parseLine } from '../engines/lines.ts';
import type { RowSelection, SnapshotReader } from '../engines/snapshot.ts';
import type { DiffOptions } from '../jobs/job.ts';
import { Balance, type Surplus } from './balance.ts';
import type { Suspect } from './differences.ts';
import { readExpected } from './expected-rows.ts';
import type { Row, TablePair } from './table-pair.ts';

const MOST_RANGES = 4096;

/** Bounds on the key's first column. Null is none. */
export interface KeyRange {
  after: string | null;
  upTo: string | null;
}

export const WHOLE_TABLE: KeyRange = { after: null, upTo: null };

export interface Readers {
  source: SnapshotReader;
  target: SnapshotReader;
}

/** Only whole numbers are sure to sort alike in any two databases, so a table with another key is a single range. */
export async function splitByKey(pair: TablePair, db: SqlSession, reader: SnapshotReader, chunkRows: number) {
  const first = pair.identity[0]!;
  const isWhole = [pair.sourceColumns, pair.targetColumns].every(
    (columns) =>
      columns[first]?.kind === 'integer' || (columns[first]?.kind === 'decimal' && columns[first].scale === 0),
  );
  const origin = pair.searchable('source', first);
  if (pair.keyless || !isWhole || !origin) return [WHOLE_TABLE];
  const count = BigInt(Math.min(MOST_RANGES, Math.ceil((await reader.estimateRows(pair.source)) / chunkRows)));
  if (count < 2n) return [WHOLE_TABLE];
  const column = db.dialect.quote(origin.name);
  const [span] = await db.query(
    raw(`SELECT MIN(${column}) AS lowest, MAX(${column}) AS highest FROM ${db.dialect.table(pair.source)}`),
  );
  if (![span?.lowest, span?.highest].every((edge) => /^-?\d+$/.test(edge ?? ''))) return [WHOLE_TABLE];
  const [lowest, highest] = [BigInt(span!.lowest!), BigInt(span!.highest!)];
  const edges = new Set<string>();
  for (let i = 1n; i < count; i++) edges.add(String(lowest + ((highest - lowest) * i) / count));
  return [null, ...edges].map((after, i, all): KeyRange => ({ after, upTo: all[i + 1] ?? null }));
}

/**
 * Compares a range as both sides have it now, and returns its number of source rows. A row that is being changed may
 * well differ, so what this finds are only suspects.
 */
export async function scanRange(
  pair: TablePair,
  readers: Readers,
  range: KeyRange,
  { where, targetWhere = where }: DiffOptions,
  report: (suspects: Suspect[]) => Promise<void>,
): Promise<number> {
  const sides = (['source', 'target'] as const).map((side) => {
    const columns = pair[`${side}Columns`];
    const key = pair.identity.map((index) => columns[index]!);
    const condition = side === 'source' ? where : targetWhere;
    const column = pair.searchable(side, pair.identity[0]!);
    const given: RowSelection = { condition, range: column && { column, ...range } };
    const selection = side === 'target' ? pair.own(given) : given;
    return { side, reader: readers[side], table: pair[side], columns, key, selection };
  });

  let rows: number | undefined;
  if (pair.alike && readers.source.checksums) {
    const [ours, theirs] = await bothSettled(
      sides.map(({ reader, table, columns, key, selection }) => reader.checksums!(table, columns, key, selection)),
    );
    rows = [...ours!.values()].reduce((sum, bucket) => sum + bucket.rows, 0);
    const numbers = [...new Set([...ours!.keys(), ...theirs!.keys()])].filter(
      (number) => !isDeepStrictEqual(ours!.get(number), theirs!.get(number)),
    );
    if (numbers.length === 0) return rows;
    for (const { selection, key } of sides) selection.buckets = { key, numbers };
  }

  // The lines are in their comparable spelling already.
  const keyOf = (line: string): Row => {
    const row = parseLine(line);
    return pair.identity.map((index) => row[index] ?? null);
  };
  const balance = new Balance((line) => formatLine(keyOf(line)));
  try {
    const [read] = await bothSettled(
      sides.map(({ side, reader, table, columns, selection }) => {
        const copies = side === 'source' ? 1 : -1;
        const add = (row: Row) =>
          balance.add(formatLine(row.map((value, column) => pair.comparable(value, column))), copies);
        if (side === 'source' && !pair.alike) return readExpected(pair, reader, selection, add);
        const take = (line: string) => (pair.alike ? balance.add(line, copies) : add(parseLine(line)));
        return reader.select(table, columns, selection, (stream) => eachLine(stream, take));
      }),
    );
    for (const surplus of balance.remainder()) await report(suspectsIn(surplus, keyOf));
    return rows ?? read!;
  } finally {
    balance.close();
  }
}

/** A failure on one side must not leave the other's connection busy. */
export async function bothSettled<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

function suspectsIn(surplus: Surplus, keyOf: (line: string) => Row): Suspect[] {
  const suspects = new Map<string, Suspect>();
  for (const [line, copies] of surplus) {
    const key = keyOf(line);
    const other = suspects.get(formatLine(key));
    const kind = other ? 'changed' : copies > 0 ? 'missing' : 'extra';
    suspects.set(formatLine(key), { key, kind, bytes: line.length + (other?.bytes ?? 0) });
  }
  return [...suspects.values()];
}
