import sql, { raw } from 'sql-template-tag';
import type { TableName } from '../../model/table.ts';
import { SharedConnection } from '../common/database.ts';
import { type ConnectOptions, type Database, isRefusal } from '../engine.ts';
import { oracleAlterations } from './alterations.ts';
import { describeTables, listTables } from './catalog.ts';
import { OracleConnection } from './connection.ts';
import { Locks } from './locks.ts';
import { quote } from './quote.ts';
import { readerOn } from './snapshot.ts';
import { OracleSource } from './source.ts';
import { creationProblems, OracleTarget } from './target.ts';

export class OracleDatabase extends SharedConnection<OracleConnection> implements Database {
  readonly alterations = oracleAlterations;
  readonly source: OracleSource = new OracleSource(this);
  readonly target: OracleTarget = new OracleTarget(this);
  readonly server = this.connection.server;
  private readonly locks = new Locks(this.connection);

  private constructor(
    connection: OracleConnection,
    readonly url: string,
    public lease: string | undefined,
  ) {
    super(connection);
  }

  static async connect(url: string, { lease }: ConnectOptions = {}): Promise<OracleDatabase> {
    return new OracleDatabase(await OracleConnection.open(url, lease), url, lease);
  }

  /** Another connection to the same database, under the same lease. */
  another(): Promise<OracleConnection> {
    return OracleConnection.open(this.url, this.lease);
  }

  async openReader() {
    const connection = await this.another();
    return { reader: readerOn(connection), close: () => connection.close() };
  }

  async identity(): Promise<string> {
    return this.server.identity;
  }

  async hasSchema(schema: string): Promise<boolean> {
    return (await this.execute(sql`SELECT 1 FROM all_users WHERE username = ${schema}`)) > 0;
  }

  /** Never a user who can log in. Without CASCADE, Oracle refuses to drop one who owns anything. */
  async dropEmptySchema(schema: string): Promise<void> {
    try {
      if (await this.execute(sql`SELECT 1 FROM dba_users WHERE username = ${schema} AND authentication_type = 'NONE'`))
        await this.execute(raw(`DROP USER ${quote(schema)}`));
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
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

  async tryLease(name: string): Promise<boolean> {
    const isTaken = await this.inTurn(() => this.locks.tryLease(name));
    if (isTaken) this.lease = name;
    return isTaken;
  }

  isLeased(name: string): Promise<boolean> {
    return this.inTurn(() => this.locks.isLocked(name));
  }

  protected tryLock(name: string): Promise<boolean> {
    return this.inTurn(() => this.locks.tryLock(name));
  }
}
