import { Readable } from 'node:stream';
import sql, { empty, join, raw, type Sql } from 'sql-template-tag';
import { type Column, keyOf, type Table, type ValueKind } from '../../model/table.ts';
import type { Dialect } from '../dialect.ts';
import type { Chunk, SnapshotReader } from '../snapshot.ts';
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

  async read<T>(chunk: Chunk, names: string[], consume: (rows: Readable) => Promise<T>): Promise<T> {
    const range = chunk.range as KeyRange;
    const columns = names.map((name) => range.table.columns.find((column) => column.name === name)!);
    const rows = this.view.select(columns, sql`FROM ${raw(this.view.from(range.table))} ${this.where(range)}`);
    // Reading ahead by a chunk lets one connection keep several writers busy.
    const lines = Readable.from(toLines(rows), { objectMode: false, highWaterMark: 2 * CHUNK_BYTES });
    return consume(lines).finally(() => lines.destroy());
  }

  private async nextEdge(table: Table, after: Value, step: number): Promise<Value> {
    const column = rangeColumn(table);
    if (!column) return null;
    const { dialect } = this.view;
    const name = raw(dialect.quote(column.name));
    const next = sql`SELECT ${name} FROM ${raw(this.view.from(table))} ${this.where({ table, after, upTo: null })}
      ORDER BY ${name} ${raw(dialect.limit(step))}`;
    let edge: Value = null;
    for await (const rows of this.view.select(
      [column],
      sql`FROM (${next}) k ORDER BY k.${name} DESC ${raw(dialect.limit(1))}`,
    ))
      edge = rows[0]?.[0] ?? edge;
    return edge === after ? null : edge;
  }

  private where({ table, after, upTo }: KeyRange): Sql {
    const column = rangeColumn(table)!;
    const bound = (operator: string, value: Value) =>
      value === null
        ? []
        : [sql`${raw(`${this.view.dialect.quote(column.name)} ${operator}`)} ${this.view.bind(column, value)}`];
    const bounds = [...bound('>', after), ...bound('<=', upTo)];
    return bounds.length === 0 ? empty : sql`WHERE ${join(bounds, ' AND ')}`;
  }
}

function rangeColumn(table: Table): Column | undefined {
  const [first] = keyOf(table);
  return table.columns.find(({ name, kind }) => name === first && RANGE_KINDS.includes(kind));
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const SPECIAL = /[\\\t\n\r]/g;

async function* toLines(pages: AsyncIterable<Value[][]>): AsyncGenerator<Buffer> {
  const field = (value: Value) => (value === null ? '\\N' : value.replace(SPECIAL, (special) => ESCAPES[special]!));
  for await (const rows of pages) {
    if (rows.length > 0) yield Buffer.from(rows.map((row) => `${row.map(field).join('\t')}\n`).join(''));
  }
}
