import pLimit, { type LimitFunction } from 'p-limit';
import type pg from 'pg';
import sql, { raw } from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import { type ConnectOptions, type Database, isRefusal, LEASE_SECONDS } from '../engine.ts';
import { postgresAlterations } from './alterations.ts';
import { describeTables, hasSchema, listTables } from './catalog.ts';
import { applicationName, closeClient, lockKey, openClient, PgSession } from './client.ts';
import { quote } from './dialect.ts';
import { openReader } from './snapshot.ts';
import { PgSource } from './source.ts';
import { creationProblems, PgTarget } from './target.ts';

/** The first half of every advisory lock key of ours: "QRLY". */
const LOCK_SPACE = 0x51524c59;

export class PgDatabase extends PgSession implements Database {
  readonly alterations = postgresAlterations;
  readonly source: PgSource = new PgSource(this);
  readonly target: PgTarget = new PgTarget(this);

  private constructor(
    private readonly client: pg.Client,
    private readonly inTurn: LimitFunction,
    readonly url: string,
    public lease: string | undefined,
  ) {
    super((query) => inTurn(() => client.query(query)));
  }

  static async connect(url: string, { lease }: ConnectOptions = {}): Promise<PgDatabase> {
    return new PgDatabase(await openClient(url, { lease }), pLimit(1), url, lease);
  }

  transaction<T>(body: (session: PgSession) => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      const session = PgSession.of(this.client);
      await session.execute(sql`BEGIN`);
      try {
        const result = await body(session);
        // COMMIT alone would report success after an error that the body swallowed.
        await session.execute(sql`SELECT; COMMIT`);
        return result;
      } catch (error) {
        await session.execute(sql`ROLLBACK`).catch(() => {});
        throw error;
      }
    });
  }

  async identity(): Promise<string> {
    const [row] = await this.query(sql`SELECT pg_postmaster_start_time() || current_database() AS identity`);
    return row!.identity!;
  }

  hasSchema(schema: string) {
    return hasSchema(this, schema);
  }

  async dropEmptySchema(schema: string): Promise<void> {
    await this.execute(raw(`DROP SCHEMA ${quote(schema)}`)).catch((error) => {
      if (!isRefusal(error)) throw error;
    });
  }

  listTables() {
    return listTables(this);
  }

  describe(names: TableName[]) {
    return describeTables(this, names);
  }

  openReader() {
    return openReader(this.url);
  }

  joinSnapshot(token: string) {
    return openReader(this.url, token);
  }

  checkCreation(tables: TableName[]) {
    return creationProblems(this, tables);
  }

  async lock(name: string): Promise<void> {
    // Polled, because a waiting statement holds a snapshot, and creating a slot can wait for that in turn.
    while (!(await this.tryLock(name))) await this.execute(sql`SELECT pg_sleep(0.1)`);
  }

  async tryLease(name: string): Promise<boolean> {
    if (!(await this.tryLock(name))) return false;
    this.lease = name;
    const tag = applicationName(name);
    await this.execute(sql`
      SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
       WHERE application_name = ${tag} AND datname = current_database() AND usename = session_user
         AND pid <> pg_backend_pid()`);
    // The server ends this session if its holder freezes, and that frees the lock.
    await this.execute(
      raw(`SET application_name = '${tag}'; SET idle_session_timeout = '${LEASE_SECONDS}s';
           SET idle_in_transaction_session_timeout = '${LEASE_SECONDS}s'`),
    );
    return true;
  }

  async isLeased(name: string): Promise<boolean> {
    const holders = await this.execute(sql`
      SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
       WHERE locktype = 'advisory' AND granted AND classid = ${LOCK_SPACE} AND objid = ${lockKey(name)}
         AND datname = current_database()`);
    return holders > 0;
  }

  close(): Promise<void> {
    return closeClient(this.client);
  }

  private async tryLock(name: string): Promise<boolean> {
    return (await this.execute(sql`SELECT WHERE pg_try_advisory_lock(${LOCK_SPACE}, ${lockKey(name)})`)) > 0;
  }
}
