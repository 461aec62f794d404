import { createHash } from 'node:crypto';
import oracledb from 'oracledb';
import sql, { raw, type Sql } from 'sql-template-tag';
import type { SqlConnection } from '../common/connection.ts';
import type { Dialect } from '../dialect.ts';
import type { SqlRow } from '../engine.ts';
import { type BindType, bindDefinitions, fetchAsText, toBind } from './binds.ts';
import { dialectFor } from './dialect.ts';
import { rethrow, translate } from './errors.ts';
import { connectionAttributes } from './url.ts';
import { DATE_MASK, TIMESTAMP_MASK, ZONED_MASK } from './values.ts';

const PAGE_ROWS = 1000;

/** What V$SESSION and SYS_CONTEXT show as our sessions' module. */
export const MODULE = 'qrelay';

/** What V$SESSION shows as the action of the sessions under a lease. */
export const leaseTag = (lease: string) => createHash('sha256').update(lease).digest('hex').slice(0, 24);

export interface Server {
  user: string;
  /** The name of the pluggable database, if this is one. */
  pluggable?: string;
  isRoot: boolean;
  identity: string;
  encoding: string;
  version: number;
}

export class OracleConnection implements SqlConnection {
  server!: Server;
  dialect!: Dialect;
  private inTransaction = false;
  private calls = 0;

  private constructor(private readonly driver: oracledb.Connection) {}

  static async open(url: string, lease?: string): Promise<OracleConnection> {
    const connection = new OracleConnection(await oracledb.getConnection(connectionAttributes(url)).catch(rethrow));
    try {
      await connection.configure();
      await connection.tag(lease && leaseTag(lease));
      await connection.readServer();
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** Values pass through text, so nothing may depend on the database's language or territory. */
  async configure(): Promise<void> {
    await this.execute(
      raw(`ALTER SESSION SET NLS_DATE_FORMAT = '${DATE_MASK}' NLS_TIMESTAMP_FORMAT = '${TIMESTAMP_MASK}'
        NLS_TIMESTAMP_TZ_FORMAT = '${ZONED_MASK}' NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN'
        NLS_COMP = BINARY NLS_SORT = BINARY TIME_ZONE = '+00:00' COMMIT_WAIT = WAIT`),
    );
  }

  async tag(action = ''): Promise<void> {
    await this.execute(sql`BEGIN DBMS_APPLICATION_INFO.SET_MODULE(${MODULE}, ${action}); END;`);
  }

  async query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    const { metaData = [], rows = [] } = await this.run<unknown[]>(statement, { fetchArraySize: PAGE_ROWS });
    // Not with the statement, since a commit ends a locking query before its rows are fetched.
    if (!this.inTransaction && /FOR UPDATE\s*$/.test(statement.statement)) await this.commit();
    const names = metaData.map(({ name }) => name.toLowerCase());
    return rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])) as Row);
  }

  async execute(statement: Sql): Promise<number> {
    if (/^\s*SELECT\b/i.test(statement.strings[0]!)) return (await this.query(statement)).length;
    return (await this.run(statement, { autoCommit: !this.inTransaction })).rowsAffected ?? 0;
  }

  /** Calls a PL/SQL function that returns a number. */
  async call(expression: Sql): Promise<number> {
    const result = { dir: oracledb.BIND_OUT, type: oracledb.DB_TYPE_NUMBER };
    const { outBinds } = await this.run(sql`BEGIN ${result} := ${expression}; END;`, {});
    return (outBinds as unknown as number[])[0]!;
  }

  async *stream<Row>(statement: Sql, pageRows = PAGE_ROWS): AsyncGenerator<Row[]> {
    const cursor = (await this.run<Row>(statement, { resultSet: true, fetchArraySize: pageRows })).resultSet!;
    try {
      for (let isLast = false; !isLast; ) {
        const rows = await this.use(() => cursor.getRows(pageRows));
        isLast = rows.length < pageRows;
        yield rows;
      }
    } finally {
      await cursor.close().catch(() => {});
    }
  }

  /** Runs one statement for many rows in one exchange, and returns how many it changed in all. */
  async executeMany(text: string, types: BindType[], rows: unknown[][]): Promise<number> {
    // A statement with no parameters takes a count in place of rows.
    const binds = (types.length > 0 ? rows : rows.length) as oracledb.BindParameters[];
    const result = await this.use(() =>
      this.driver.executeMany(text, binds, { bindDefs: bindDefinitions(types, rows) }),
    );
    return result.rowsAffected ?? 0;
  }

  async begin(): Promise<void> {
    this.inTransaction = true;
  }

  async savepoint(name: string): Promise<void> {
    await this.execute(raw(`SAVEPOINT ${name}`));
  }

  commit(): Promise<void> {
    this.inTransaction = false;
    return this.use(() => this.driver.commit());
  }

  rollback(): Promise<void> {
    this.inTransaction = false;
    return this.use(() => this.driver.rollback());
  }

  /** The driver rolls back what is open, but would first wait for a running statement. */
  async close(): Promise<void> {
    if (this.calls > 0) await this.driver.break().catch(() => {});
    await this.driver.close().catch(() => {});
  }

  private run<Row>({ statement, values }: Sql, options: oracledb.ExecuteOptions) {
    return this.use(() =>
      this.driver.execute<Row>(statement, values.map(toBind), { fetchTypeHandler: fetchAsText, ...options }),
    );
  }

  private async use<T>(call: () => Promise<T>): Promise<T> {
    this.calls++;
    try {
      return await call();
    } catch (error) {
      throw translate(error);
    } finally {
      this.calls--;
    }
  }

  private async readServer(): Promise<void> {
    const [row] = await this.query<Record<string, string>>(sql`
      SELECT SYS_CONTEXT('USERENV', 'SESSION_USER') AS username, SYS_CONTEXT('USERENV', 'CON_ID') AS con_id,
             SYS_CONTEXT('USERENV', 'CON_NAME') AS con_name, SYS_CONTEXT('USERENV', 'DBID') AS dbid,
             SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') AS unique_name,
             (SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET') AS encoding,
             (SELECT default_tablespace FROM user_users) AS tablespace_name
        FROM dual`);
    const { username, con_id, con_name, dbid, unique_name, encoding, tablespace_name } = row!;
    this.server = {
      user: username!,
      pluggable: Number(con_id) > 1 ? con_name : undefined,
      isRoot: con_id === '1',
      identity: `${dbid} ${unique_name} ${con_name}`,
      encoding: encoding!,
      version: Number.parseInt(this.driver.oracleServerVersionString, 10),
    };
    this.dialect = dialectFor(username!, tablespace_name!);
  }
}
