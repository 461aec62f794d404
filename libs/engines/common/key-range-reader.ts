import { Readable } from 'node:stream';
import sql, { empty, join, raw, type Sql } from 'sql-template-tag';
import { type Column, keyOf, type Table, type ValueKind } from '../../model/table.ts';
import { isAmong } from '../conditions.ts';
import type { Dialect } from '../dialect.ts';
import { formatLine } from '../lines.ts';
import type { Chunk, RowSelection, SnapshotReader } from '../snapshot.ts';
import type { Value } from './text-batch.ts';

const CHUNK_BYTES = 8 * 1024 * 1024;
const MOST_CHUNK_ROWS = 100_000;
/** Those whose text reads back as the very same value, and that sort as they compare. */
const RANGE_KINDS: ValueKind[] = ['integer', 'decimal', 'text', 'binary', 'uuid', 'date', 'timestamp', 'timestamptz'];

/** An engine's view of its tables as a snapshot has them. */
export interface SnapshotView {
  readonly dialect: Dialect;
  estimate(table: Table): Promise<{ rows: number; bytes: number }>;
  /** The table, as a FROM clause names it. */
  from(table: Table): string;
  /** An expression of the column's type, for a value that `select` gave. */
  bind(column: Column, value: string): Sql;
  /** Runs `SELECT columns rest`, where `rest` starts with FROM, and yields the rows some at a time. */
  select(columns: Column[], rest: Sql): AsyncIterable<Value[][]>;
}

/** The rows whose key starts with a value above `after`, up to and including `upTo`. Null is no bound. */
interface KeyRange {
  table: Table;
  after: Value;
  upTo: Value;
}

/** Reads tables in ranges of their key's first column. Only the database ever compares keys. */
export class KeyRangeReader implements SnapshotReader {
  constructor(private readonly view: SnapshotView) {}

  async split(table: Table): Promise<{ chunks: Chunk[]; estimatedRows: number }> {
    const { rows, bytes } = await this.view.estimate(table);
    const step = Math.max(1, Math.min(MOST_CHUNK_ROWS, Math.floor((CHUNK_BYTES * (rows + 1)) / (bytes + 1)) || 1));
    const edges: Value[] = [null];
    // The estimate may be stale, so it only sizes the steps.
    for (
      let edge = await this.nextEdge(table, null, step);
      edge !== null;
      edge = await this.nextEdge(table, edge, step)
    )
      edges.push(edge);
    if (edges.length > 1) edges.pop();
    const chunks = edges.map((after, i): { range: KeyRange } => ({
      range: { table, after, upTo: edges[i + 1] ?? null },
    }));
    return { chunks, estimatedRows: rows };
  }

  async estimateRows(table: Table): Promise<number> {
    return (await this.view.estimate(table)).rows;
  }

  read<T>(chunk: Chunk, names: string[], consume: (rows: Readable) => Promise<T>): Promise<T> {
    const { table, after, upTo } = chunk.range as KeyRange;
    const columns = names.map((name) => table.columns.find((column) => column.name === name)!);
    const column = rangeColumn(table);
    return this.select(table, columns, { range: column && { column, after, upTo } }, consume);
  }

  select<T>(table: Table, columns: Column[], selection: RowSelection, consume: (rows: Readable) => Promise<T>) {
    const rows = this.view.select(columns, sql`FROM ${raw(this.view.from(table))} ${this.where(selection)}`);
    // Reading ahead by a chunk lets one connection keep several writers busy.
    const lines = Readable.from(toLines(rows), { objectMode: false, highWaterMark: 2 * CHUNK_BYTES });
    return consume(lines).finally(() => lines.destroy());
  }

  private async nextEdge(table: Table, after: Value, step: number): Promise<Value> {
    const column = rangeColumn(table);
    if (!column) return null;
    const { dialect } = this.view;
    const name = raw(dialect.quote(column.name));
    const next = sql`SELECT ${name} FROM ${raw(this.view.from(table))} ${this.where({ range: { column, after, upTo: null } })}
      ORDER BY ${name} ${raw(dialect.limit(step))}`;
    let edge: Value = null;
    for await (const rows of this.view.select(
      [column],
      sql`FROM (${next}) k ORDER BY k.${name} DESC ${raw(dialect.limit(1))}`,
    ))
      edge = rows[0]?.[0] ?? edge;
    return edge === after ? null : edge;
  }

  protected where({ condition, range, among = [] }: RowSelection): Sql {
    const name = (column: Column) => raw(this.view.dialect.quote(column.name));
    const test = (column: Column, operator: string, value: string) =>
      sql`${name(column)} ${raw(operator)} ${this.view.bind(column, value)}`;
    const tests = condition ? [raw(`(${condition})`)] : [];
    if (range && range.after !== null) tests.push(test(range.column, '>', range.after));
    if (range && range.upTo !== null) tests.push(test(range.column, '<=', range.upTo));
    for (const { columns, rows, orNull } of among) {
      const listed = isAmong(this.view.dialect, columns, rows, (column, value) => this.view.bind(column, value));
      tests.push(orNull ? sql`(${listed} OR ${name(columns[0]!)} IS NULL)` : listed);
    }
    return tests.length === 0 ? empty : sql`WHERE ${join(tests, ' AND ')}`;
  }
}

function rangeColumn(table: Table): Column | undefined {
  const [first] = keyOf(table);
  return table.columns.find(({ name, kind }) => name === first && RANGE_KINDS.includes(kind));
}

async function* toLines(pages: AsyncIterable<Value[][]>): AsyncGenerator<Buffer> {
  for await (const rows of pages) {
    if (rows.length > 0) yield Buffer.from(rows.map((row) => `${formatLine(row)}\n`).join(''));
  }
}
