import sql, { raw } from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import { SharedConnection } from '../common/database.ts';
import { type ConnectOptions, type Database, isRefusal, LEASE_SECONDS } from '../engine.ts';
import { mysqlAlterations } from './alterations.ts';
import { describeTables, listTables } from './catalog.ts';
import { MyConnection } from './connection.ts';
import { type Flavour, quote } from './dialect.ts';
import { endMembers, isLocked, joinLease, tryLock } from './locks.ts';
import { openReader } from './snapshot.ts';
import { MySource } from './source.ts';
import { creationProblems, MyTarget } from './target.ts';

export class MyDatabase extends SharedConnection<MyConnection> implements Database {
  readonly alterations = mysqlAlterations;
  readonly source: MySource = new MySource(this);
  readonly target: MyTarget = new MyTarget(this);
  readonly flavour: Flavour;
  readonly version: number;

  private constructor(
    connection: MyConnection,
    readonly url: string,
    public lease: string | undefined,
  ) {
    super(connection);
    this.flavour = connection.flavour;
    this.version = connection.version;
  }

  static async connect(url: string, { lease }: ConnectOptions = {}): Promise<MyDatabase> {
    const connection = await MyConnection.open(url);
    await joinLease(connection, lease);
    return new MyDatabase(connection, url, lease);
  }

  /** The server's, since all its databases are schemas of one catalog. */
  async identity(): Promise<string> {
    const [row] = await this.query(sql`SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir, @@server_id) AS identity`);
    return row!.identity!;
  }

  async hasSchema(schema: string): Promise<boolean> {
    return (await this.execute(sql`SELECT 1 FROM information_schema.schemata WHERE schema_name = ${schema}`)) > 0;
  }

  /** DROP DATABASE takes everything in it along. */
  async dropEmptySchema(schema: string): Promise<void> {
    const contents = await this.execute(sql`
      SELECT 1 FROM information_schema.tables WHERE table_schema = ${schema}
      UNION SELECT 1 FROM information_schema.routines WHERE routine_schema = ${schema}
      UNION SELECT 1 FROM information_schema.events WHERE event_schema = ${schema}`);
    if (contents > 0 || schema === this.dialect.defaultSchema) return;
    await this.execute(raw(`DROP DATABASE ${quote(schema)}`)).catch((error) => {
      if (!isRefusal(error)) throw error;
    });
  }

  listTables() {
    return listTables(this);
  }

  describe(names: TableName[]) {
    return describeTables(this, names);
  }

  checkCreation(tables: TableName[]) {
    return creationProblems(this, tables);
  }

  openReader() {
    return openReader(this.url);
  }

  async tryLease(name: string): Promise<boolean> {
    if (!(await this.tryLock(name))) return false;
    this.lease = name;
    await endMembers(this, name);
    // The server ends this session if its holder freezes, and that frees the lock.
    await this.execute(raw(`SET SESSION wait_timeout = ${LEASE_SECONDS}`));
    return true;
  }

  isLeased(name: string): Promise<boolean> {
    return isLocked(this, name);
  }

  protected tryLock(name: string): Promise<boolean> {
    return tryLock(this, name);
  }
}
