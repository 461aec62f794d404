import { randomBytes } from 'node:crypto';
import type { Readable } from 'node:stream';
import type pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import sql, { raw } from 'sql-template-tag';
import { formatTableName, type Table } from '../../model/table.ts';
import { DatabaseError, hasState } from '../engine.ts';
import type { Chunk, Snapshot, SnapshotReader } from '../snapshot.ts';
import { rowsOf, treeOf } from './catalog.ts';
import { closeClient, openClient, PgSession } from './client.ts';
import type { PgDatabase } from './database.ts';
import { blockedError, PATIENCE_SECONDS } from './ddl.ts';
import { literal, quote } from './dialect.ts';
import { LOCK_NOT_AVAILABLE } from './errors.ts';
import { positionBefore } from './lsn.ts';

const CHUNK_BYTES = 32 * 1024 * 1024;

/** A slot exports a snapshot together with its exact position. The slot is gone once the readers have the snapshot. */
export async function openSnapshot(db: PgDatabase, readers: number, signal: AbortSignal): Promise<Snapshot> {
  const clients: pg.Client[] = [];
  const close = async () => {
    signal.removeEventListener('abort', close);
    await Promise.all(clients.map(closeClient));
  };
  const open = async (replication: boolean) => {
    const client = await openClient(db.url, { replication });
    clients.push(client);
    signal.throwIfAborted();
    return client;
  };
  signal.addEventListener('abort', close);
  try {
    const exporter = await open(true);
    const session = PgSession.of(exporter);
    await session.execute(raw(`SET lock_timeout = '${PATIENCE_SECONDS}s'`));
    const [slot] = await session.query(
      raw(
        `CREATE_REPLICATION_SLOT qrelay_load_${randomBytes(8).toString('hex')} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT`,
      ),
    );
    const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT ${literal(slot!.snapshot_name!)};
                   SAVEPOINT unlocked`;
    const opened: PgSnapshotReader[] = [];
    while (opened.length < readers) {
      const client = await open(false);
      await PgSession.of(client).execute(raw(begin));
      opened.push(new PgSnapshotReader(client));
    }
    await closeClient(exporter);
    return { position: positionBefore(slot!.consistent_point!), readers: opened, close };
  } catch (error) {
    await close();
    throw hasState(error, LOCK_NOT_AVAILABLE) ? await blockedError(db, 'Take a snapshot for the load') : error;
  }
}

interface PageRange {
  table: Table;
  /** The table or partition that holds the pages. */
  storeId: string;
  from: number;
  /** Null for the last range, which runs to the end. */
  to: number | null;
}

class PgSnapshotReader implements SnapshotReader {
  private readonly session: PgSession;

  constructor(private readonly client: pg.Client) {
    this.session = PgSession.of(client);
  }

  /** By pages, so that no key is ever compared outside the database, and a table needs none. */
  async split(table: Table) {
    const stores = await this.session.query(sql`
      SELECT c.oid, pg_relation_size(c.oid) / current_setting('block_size')::int AS pages,
             pg_table_size(c.oid) AS bytes, greatest(reltuples, 0)::bigint AS estimate
        FROM (SELECT ${table.id}::oid AS id) root, ${treeOf('id')} tree JOIN pg_class c ON c.oid = tree.oid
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

  async read<T>(chunk: Chunk, columns: string[], consume: (rows: Readable) => Promise<T>): Promise<T> {
    const { table, storeId, from, to } = chunk.range as PageRange;
    const conditions = [`ctid >= '(${from},0)'`];
    if (to !== null) conditions.push(`ctid < '(${to},0)'`);
    // Read through the subscribed table, which is the one that the role has a grant on.
    if (storeId !== table.id) conditions.push(`tableoid = ${storeId}`, await this.boundsCondition(storeId));
    const select = `SELECT ${columns.map(quote).join(', ')} FROM ${rowsOf(table)} WHERE ${conditions.join(' AND ')}`;
    const result = await consume(this.client.query(copyTo(`COPY (${select}) TO STDOUT`, { highWaterMark: 1 << 20 })));
    // TRUNCATE and ALTER TABLE write a new file, in which an older snapshot sees no rows.
    const same = await this.session.execute(
      sql`SELECT FROM pg_class WHERE oid = ${storeId} AND relfilenode = pg_relation_filenode(oid)`,
    );
    if (same === 0) throw new DatabaseError(`${formatTableName(table)} was rewritten during its load.`, '40001', true);
    await this.unlock();
    return result;
  }

  /** Lets the planner leave the other partitions out. */
  private async boundsCondition(storeId: string): Promise<string> {
    const [row] = await this.session.query(sql`SELECT pg_get_partition_constraintdef(${storeId}::oid) AS bounds`);
    return `(${row?.bounds ?? 'true'})`;
  }

  /** Gives up table locks, so that the application's DDL waits for one chunk and not for the whole load. */
  private async unlock(): Promise<void> {
    await this.session.execute(sql`ROLLBACK TO unlocked`);
  }
}
