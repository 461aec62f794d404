import sql, { raw } from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import { SharedConnection } from '../common/database.ts';
import { KeyRangeReader } from '../common/key-range-reader.ts';
import { type ConnectOptions, type Database, isRefusal } from '../engine.ts';
import { db2Alterations } from './alterations.ts';
import { describeTables, listTables } from './catalog.ts';
import { announce, Claims, monitor } from './claims.ts';
import { Db2Connection } from './connection.ts';
import { quote } from './dialect.ts';
import { Db2Source } from './source.ts';
import { TableView } from './table-view.ts';
import { creationProblems, Db2Target } from './target.ts';

/** A connection that says it is ours, and under which lease. */
export async function openAnnounced(url: string, lease: string | undefined): Promise<Db2Connection> {
  const connection = await Db2Connection.open(url);
  await announce(connection, lease, []).catch(async (error) => {
    await connection.close();
    throw error;
  });
  return connection;
}

export class Db2Database extends SharedConnection<Db2Connection> implements Database {
  readonly alterations = db2Alterations;
  readonly source: Db2Source;
  readonly target: Db2Target = new Db2Target(this);
  private readonly claims: Claims;

  private constructor(
    connection: Db2Connection,
    private readonly url: string,
    lease: string | undefined,
  ) {
    super(connection);
    this.claims = new Claims(this, lease);
    this.source = new Db2Source(this, connection.address.captureSchema);
  }

  static async connect(url: string, { lease }: ConnectOptions = {}): Promise<Db2Database> {
    return new Db2Database(await openAnnounced(url, lease), url, lease);
  }

  get lease(): string | undefined {
    return this.claims.lease;
  }

  /** Another connection, under this one's lease. */
  openAnother(): Promise<Db2Connection> {
    return openAnnounced(this.url, this.lease);
  }

  /** When it was activated, which tells it from a restored copy. */
  async identity(): Promise<string> {
    const [row] = await monitor(
      this,
      sql`SELECT CURRENT SERVER AS name, MIN(DB_CONN_TIME) AS since FROM TABLE(SYSPROC.MON_GET_DATABASE(-2)) d`,
    );
    return `${row!.since} ${row!.name}`;
  }

  async hasSchema(schema: string): Promise<boolean> {
    return (await this.query(sql`SELECT SCHEMANAME FROM SYSCAT.SCHEMATA WHERE SCHEMANAME = ${schema}`)).length > 0;
  }

  async dropEmptySchema(schema: string): Promise<void> {
    await this.execute(raw(`DROP SCHEMA ${quote(schema)} RESTRICT`)).catch((error) => {
      if (!isRefusal(error)) throw error;
    });
  }

  listTables() {
    return listTables(this);
  }

  describe(names: TableName[]) {
    return describeTables(this, names);
  }

  async openReader() {
    const connection = await this.openAnother();
    return { reader: new KeyRangeReader(new TableView(connection)), close: () => connection.close() };
  }

  checkCreation(tables: TableName[]) {
    return creationProblems(this, tables);
  }

  tryLease(name: string): Promise<boolean> {
    return this.claims.tryLease(name);
  }

  isLeased(name: string): Promise<boolean> {
    return this.claims.isLeased(name);
  }

  protected tryLock(name: string): Promise<boolean> {
    return this.claims.tryLock(name);
  }
}
