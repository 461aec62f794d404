import type { Readable } from 'node:stream';
import type pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import sql, { raw } from 'sql-template-tag';
import { type Column, formatTableName, type Table } from '../../model/table.ts';
import { DatabaseError } from '../engine.ts';
import { BUCKETS, type Chunk, type RowSelection, type SnapshotReader, toChecksums } from '../snapshot.ts';
import { type PgColumn, rowsOf, treeOf } from './catalog.ts';
import { PgSession } from './client.ts';
import { literal, quote } from './dialect.ts';
import { rethrow } from './errors.ts';

const CHUNK_BYTES = 32 * 1024 * 1024;
/** For a table that has never been analysed. */
const GUESSED_ROWS_PER_PAGE = 50;

interface PageRange {
  table: Table;
  /** The table or partition that holds the pages. */
  storeId: string;
  from: number;
  /** Null for the last range, which runs to the end. */
  to: number | null;
}

export class PgReader implements SnapshotReader {
  private readonly session: PgSession;

  private constructor(
    private readonly client: pg.Client,
    /** Names its snapshot to other connections. */
    readonly token?: string,
  ) {
    this.session = PgSession.of(client);
  }

  static async inSnapshot(client: pg.Client, token: string): Promise<PgReader> {
    const session = PgSession.of(client);
    await session.execute(
      raw(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ${literal(token)}`),
    );
    const [row] = await session.query(sql`SELECT pg_export_snapshot() AS token`);
    await session.execute(sql`SAVEPOINT unlocked`);
    return new PgReader(client, row!.token!);
  }

  static async ofPresent(client: pg.Client): Promise<PgReader> {
    await PgSession.of(client).execute(sql`SET default_transaction_read_only = on`);
    return new PgReader(client);
  }

  /** By pages, so that no key is ever compared outside the database, and a table needs none. */
  async split(table: Table) {
    const stores = await this.session.query(sql`
      SELECT c.oid, pages, pg_table_size(c.oid) AS bytes,
             CASE WHEN reltuples > 0 THEN reltuples ELSE pages * ${GUESSED_ROWS_PER_PAGE} END::bigint AS estimate
        FROM (SELECT ${table.id}::oid AS id) root, ${treeOf('id')} tree JOIN pg_class c ON c.oid = tree.oid,
             LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::int AS pages) size
       WHERE relkind = 'r'`);
    await this.unlock();
    const chunks = stores.flatMap((store) => {
      const count = Math.max(1, Math.ceil(Number(store.bytes) / CHUNK_BYTES));
      const edge = (i: number) => Math.floor((Number(store.pages) * i) / count);
      return Array.from({ length: count }, (_, i): { range: PageRange } => ({
        range: { table, storeId: store.oid!, from: edge(i), to: i + 1 < count ? edge(i + 1) : null },
      }));
    });
    return { chunks, estimatedRows: stores.reduce((sum, store) => sum + Number(store.estimate), 0) };
  }

  async estimateRows(table: Table): Promise<number> {
    return (await this.split(table)).estimatedRows;
  }

  async read<T>(chunk: Chunk, columns: string[], consume: (rows: Readable) => Promise<T>): Promise<T> {
    const { table, storeId, from, to } = chunk.range as PageRange;
    const conditions = [`ctid >= '(${from},0)'`];
    if (to !== null) conditions.push(`ctid < '(${to},0)'`);
    // Read through the subscribed table, which is the one that the role has a grant on.
    if (storeId !== table.id) conditions.push(`tableoid = ${storeId}`, await this.boundsCondition(storeId));
    const result = await this.copy(table, columns, conditions.join(' AND '), consume);
    await this.requireSameFiles(table, [storeId]);
    await this.unlock();
    return result;
  }

  async select<T>(table: Table, columns: Column[], selection: RowSelection, consume: (rows: Readable) => Promise<T>) {
    try {
      const names = columns.map(({ name }) => name);
      const result = await this.copy(table, names, where(selection), consume).catch(rethrow);
      await this.requireSameFiles(table, table.partitionIds.length > 0 ? table.partitionIds : [table.id]);
      return result;
    } finally {
      await this.unlock();
    }
  }

  async checksums(table: Table, columns: Column[], key: Column[], selection: RowSelection) {
    return toChecksums(
      await this.session.query(
        raw(`SELECT ${bucketOf(key)} AS bucket, count(*) AS total, sum(${hashOf(columns)}) AS hashes
               FROM ${rowsOf(table)} WHERE ${where(selection)} GROUP BY 1`),
      ),
    );
  }

  private copy<T>(table: Table, columns: string[], condition: string, consume: (rows: Readable) => Promise<T>) {
    const select = `SELECT ${columns.map(quote).join(', ')} FROM ${rowsOf(table)} WHERE ${condition}`;
    return consume(this.client.query(copyTo(`COPY (${select}) TO STDOUT`, { highWaterMark: 1 << 20 })));
  }

  /** TRUNCATE and ALTER TABLE write a new file, in which an older snapshot sees no rows. */
  private async requireSameFiles(table: Table, storeIds: string[]): Promise<void> {
    if (!this.token) return;
    const same = await this.session.execute(
      sql`SELECT FROM pg_class WHERE oid = ANY (${storeIds}::oid[]) AND relfilenode = pg_relation_filenode(oid)`,
    );
    if (same < storeIds.length)
      throw new DatabaseError(`${formatTableName(table)} was rewritten while it was being read.`, '40001', true);
  }

  /** Lets the planner leave the other partitions out. */
  private async boundsCondition(storeId: string): Promise<string> {
    const [row] = await this.session.query(sql`SELECT pg_get_partition_constraintdef(${storeId}::oid) AS bounds`);
    return `(${row?.bounds ?? 'true'})`;
  }

  /** Gives up table locks, so that the application's DDL waits for one chunk and not for the whole load. */
  private async unlock(): Promise<void> {
    if (this.token) await this.session.execute(sql`ROLLBACK TO unlocked`);
  }
}

/**
 * Values are hashed as text, since some types have no hash, and others one that is blind to real differences. A whole
 * number goes in as the seed, where all its 64 bits count. The last step keeps changes to two rows from cancelling out.
 */
function hashOf(columns: Column[]): string {
  const hashes = columns.map(({ name, kind }, i) => {
    const hash =
      kind === 'integer'
        ? `hashint8extended(${i}, ${quote(name)}::int8)`
        : `hashtextextended(${quote(name)}::text COLLATE "C", ${i})`;
    return `coalesce(${hash}, ${i})`;
  });
  return `hashint8extended(0, ${hashes.join(' # ') || 0})`;
}

const bucketOf = (key: Column[]) => `(${hashOf(key)} & ${BUCKETS - 1})`;

function where({ condition, range, among = [], buckets }: RowSelection): string {
  const tests = condition ? [`(${condition})`] : [];
  if (range && range.after !== null) tests.push(`${quote(range.column.name)} > ${BigInt(range.after)}`);
  if (range && range.upTo !== null) tests.push(`${quote(range.column.name)} <= ${BigInt(range.upTo)}`);
  if (buckets) tests.push(`${bucketOf(buckets.key)} = ANY ('{${buckets.numbers}}')`);
  for (const { columns, rows, orNull } of among) {
    const typed = columns as PgColumn[];
    const values = rows.map((row) => `(${row.map((value, i) => `${literal(value)}::${typed[i]!.base.cast}`)})`);
    const same = typed.map(({ name, indexedEquals }, i) => `${quote(name)} ${indexedEquals ?? '='} qrelay_${i}`);
    const listed = `EXISTS (SELECT FROM (VALUES ${values}) qrelay_wanted(${typed.map((_, i) => `qrelay_${i}`)})
                             WHERE ${same.join(' AND ')})`;
    tests.push(orNull ? `(${listed} OR ${quote(typed[0]!.name)} IS NULL)` : listed);
  }
  return tests.join(' AND ') || 'true';
}
