import type { Socket } from 'node:net';
import { isIP } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import mysql from 'mysql2';
import sql, { join, type Sql } from 'sql-template-tag';
import { UsageError } from '../../model/errors.ts';
import { splitTls, tlsRemedy } from '../../runtime/tls.ts';
import type { SqlConnection } from '../common/connection.ts';
import type { Dialect } from '../dialect.ts';
import { DatabaseError, fault, type SqlRow } from '../engine.ts';
import { watchForStall } from '../stall-watch.ts';
import { dialectOf, type Flavour } from './dialect.ts';
import { rethrow, translate } from './errors.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;
const NETWORK_STATES = ['Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client'];
const A_YEAR = 31_536_000;

/**
 * Strict, yet it takes every date and id that a lenient source may hold. Locks on the gaps between rows would make
 * agents wait for each other, and under READ COMMITTED there are none.
 */
const SESSION_SETTINGS = `
  SET NAMES utf8mb4 COLLATE utf8mb4_bin;
  SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION',
    time_zone = '+00:00', autocommit = 1, completion_type = 0, sql_safe_updates = 0, sql_big_selects = 1,
    sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, sql_quote_show_create = 1,
    wait_timeout = ${A_YEAR}, net_write_timeout = ${A_YEAR};
  SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
  /*M! SET SESSION max_statement_time = 0, idle_transaction_timeout = 0 */ /*!80000 SET SESSION max_execution_time = 0 */;
  SELECT VERSION() AS version, DATABASE() AS name, @@max_allowed_packet AS packet`;

export class MyConnection implements SqlConnection {
  readonly dialect: Dialect;

  private constructor(
    readonly driver: mysql.Connection,
    readonly flavour: Flavour,
    /** As 101106 for 10.11.6. */
    readonly version: number,
    database: string,
    readonly maxPacketBytes: number,
  ) {
    this.dialect = dialectOf(flavour, database);
  }

  static async open(url: string): Promise<MyConnection> {
    const connection = await MyConnection.connect(url);
    const { driver } = connection;
    const socket = socketOf(driver);
    const ask = async (statement: Sql) => {
      const other = await MyConnection.connect(url, CONNECT_TIMEOUT_MS);
      return (await other.execute(statement).finally(() => other.close())) > 0;
    };
    watchForStall({
      socket,
      isWaiting: () => !socket.isPaused() && Boolean((driver as unknown as { _command: unknown })._command),
      isWorking: () =>
        ask(sql`SELECT 1 FROM information_schema.processlist
        WHERE id = ${driver.threadId} AND command <> 'Sleep' AND coalesce(state, '') NOT IN (${join(NETWORK_STATES)})`),
    });
    return connection;
  }

  private static async connect(given: string, lifetimeMs?: number): Promise<MyConnection> {
    const { url, tls } = splitTls(given);
    const { hostname, port, pathname, username, password, searchParams } = new URL(url);
    const database = decodeURIComponent(pathname.slice(1));
    if (!database) throw new UsageError('The MySQL URL names no database.', 'End it with /NAME.');
    const host = hostname.replace(/^\[|\]$/g, '');
    // The driver would compare the certificate with "localhost", whatever the address.
    if (tls && isIP(host) && tls.rejectUnauthorized && !tls.checkServerIdentity)
      throw new UsageError(
        "A MySQL server's certificate cannot be checked against an IP address.",
        "Connect by a name that is in the server's certificate, or use sslmode=verify-ca.",
      );
    const driver = mysql.createConnection({
      host,
      port: Number(port || 3306),
      socketPath: searchParams.get('socket') ?? undefined,
      user: decodeURIComponent(username),
      password: decodeURIComponent(password),
      database,
      ssl: tls ? { ...(tls as mysql.SslOptions), verifyIdentity: !tls.checkServerIdentity } : undefined,
      connectTimeout: CONNECT_TIMEOUT_MS,
      keepAliveInitialDelay: 10_000,
      multipleStatements: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
      dateStrings: true,
      jsonStrings: true,
      trace: false,
      flags: ['-LOCAL_FILES'],
    });
    // The next statement reports a lost connection; with no listener, the event would end the process.
    driver.on('error', () => {});
    const deadline = globalThis
      .setTimeout(() => socketOf(driver).destroy(), lifetimeMs ?? 2 * CONNECT_TIMEOUT_MS)
      .unref();
    try {
      const [results] = await driver.promise().query<mysql.RowDataPacket[][]>(SESSION_SETTINGS);
      if (lifetimeMs === undefined) clearTimeout(deadline);
      const { version, name, packet } = results.at(-1)![0]!;
      const number = version.split(/\D/, 3).reduce((sum: number, part: string) => 100 * sum + Number(part), 0);
      return new MyConnection(driver, /mariadb/i.test(version) ? 'mariadb' : 'mysql', number, name, Number(packet));
    } catch (error) {
      driver.destroy();
      const { message, sqlState } = translate(error);
      const place = `${hostname}:${port || 3306}/${database}`;
      throw new DatabaseError(
        `Cannot connect to ${place}: ${message}. ${tlsRemedy(error) ?? 'Check the URL and that the server is up.'}`,
        sqlState,
        true,
      );
    }
  }

  async query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    const rows = (await this.send(statement)) as Record<string, unknown>[];
    const entry = ([name, value]: [string, unknown]) => [
      name.toLowerCase(),
      typeof value === 'number' ? String(value) : value,
    ];
    return rows.map((row) => Object.fromEntries(Object.entries(row).map(entry)));
  }

  async execute(statement: Sql): Promise<number> {
    return countOf(await this.send(statement));
  }

  /** Sends any number of statements in one round trip. The first error ends the rest. */
  async run(statements: string[]): Promise<unknown[]> {
    const results = await this.sendText(statements.join(';\n'), true);
    return statements.length === 1 ? [results] : (results as unknown[]);
  }

  /** Yields the rows some at a time, and reads on only as they are taken. */
  async *stream(statement: Sql): AsyncGenerator<unknown[][]> {
    const { driver } = this;
    let rows: unknown[][] = [];
    let outcome: { error?: unknown } | undefined;
    let wake = () => {};
    const end = (error?: unknown) => {
      outcome ??= { error };
      wake();
    };
    const socket = socketOf(driver);
    const lost = () => end(new Error('The connection was lost.'));
    driver.once('error', end);
    socket.once('close', lost);
    driver
      .query({ sql: inlined(statement), rowsAsArray: true })
      .on('error', end)
      .on('end', end)
      .on('result', (row) => {
        if (rows.push(row as unknown[]) > 1) return;
        socket.pause();
        wake();
      });
    try {
      while (rows.length > 0 || !outcome) {
        if (rows.length === 0)
          await new Promise<void>((resolve) => {
            wake = resolve;
            socket.resume();
          });
        const taken = rows;
        rows = [];
        yield taken;
      }
      if (outcome.error) rethrow(outcome.error);
    } finally {
      driver.off('error', end);
      socket.off('close', lost).resume();
      // The rest of the rows could be any number.
      if (!outcome) socket.destroy();
    }
  }

  async begin(): Promise<void> {
    await this.sendText('BEGIN');
  }

  async savepoint(name: string): Promise<void> {
    await this.sendText(`SAVEPOINT ${name}`);
  }

  async commit(): Promise<void> {
    await this.sendText('COMMIT');
  }

  async rollback(): Promise<void> {
    await this.sendText('ROLLBACK');
  }

  async close(): Promise<void> {
    const { driver } = this;
    await Promise.race([driver.promise().end(), setTimeout(CLOSE_TIMEOUT_MS, undefined, { ref: false })]).catch(
      () => {},
    );
    socketOf(driver).destroy();
  }

  /** The server would drop the connection, and the same statement would then be tried for ever. */
  requireRoom(bytes: number): void {
    if (bytes + 1024 <= this.maxPacketBytes) return;
    throw fault('54000', `${bytes} bytes are more than the server takes at once; raise its max_allowed_packet`);
  }

  private async send(statement: Sql): Promise<unknown> {
    const { values, sql: text } = statement;
    const bytes = values.reduce((sum: number, value) => sum + (Buffer.isBuffer(value) ? value.length : 0), 0);
    if (bytes === 0) return this.sendText(inlined(statement));
    // As parameters, bytes take half the room.
    this.requireRoom(bytes + Buffer.byteLength(text + values.filter((value) => !Buffer.isBuffer(value))));
    const [result] = await this.driver
      .promise()
      .execute(text, values as string[])
      .catch(rethrow);
    this.driver.unprepare(text);
    return result;
  }

  private sendText(sql: string, rowsAsArray = false): Promise<unknown> {
    if (3 * sql.length > this.maxPacketBytes) this.requireRoom(Buffer.byteLength(sql));
    return new Promise((resolve, reject) =>
      this.driver.query({ sql, rowsAsArray }, (error, result) => (error ? reject(translate(error)) : resolve(result))),
    );
  }
}

const socketOf = (driver: mysql.Connection) => (driver as unknown as { stream: Socket }).stream;

const inlined = ({ strings, values }: Sql) =>
  strings.reduce((text, part, i) => text + mysql.escape(values[i - 1] as string) + part);

export function countOf(result: unknown): number {
  return Array.isArray(result) ? result.length : (result as mysql.ResultSetHeader).affectedRows;
}
