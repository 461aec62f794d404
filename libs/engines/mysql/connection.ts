import mysql from 'mysql2';
import pTimeout from 'p-timeout';
import sql, { join, type Sql } from 'sql-template-tag';
import type { SqlConnection } from '../common/connection.ts';
import type { Dialect } from '../dialect.ts';
import { fault, type SqlRow } from '../engine.ts';
import { watchForStall } from '../stall-watch.ts';
import { dialectOf, type Flavour } from './dialect.ts';
import { CONNECT_TIMEOUT_MS, type Connected, connect, isBusy, socketOf } from './driver.ts';
import { rethrow, translate } from './errors.ts';
import { streamRows } from './row-stream.ts';

const CLOSE_TIMEOUT_MS = 1000;
const NETWORK_STATES = ['Reading from net', 'Writing to net', 'Receiving from client', 'Sending to client'];

export class MyConnection implements SqlConnection {
  readonly driver: mysql.Connection;
  readonly dialect: Dialect;
  readonly flavour: Flavour;
  /** As 101106 for 10.11.6. */
  readonly version: number;
  readonly maxPacketBytes: number;

  private constructor({ driver, flavour, version, database, maxPacketBytes }: Connected) {
    this.driver = driver;
    this.dialect = dialectOf(flavour, database);
    this.flavour = flavour;
    this.version = version;
    this.maxPacketBytes = maxPacketBytes;
  }

  static async open(url: string): Promise<MyConnection> {
    const connection = new MyConnection(await connect(url));
    const { driver } = connection;
    const socket = socketOf(driver);
    const ask = async (statement: Sql) => {
      const other = new MyConnection(await connect(url, CONNECT_TIMEOUT_MS));
      return (await other.execute(statement).finally(() => other.close())) > 0;
    };
    watchForStall({
      socket,
      isWaiting: () => !socket.isPaused() && isBusy(driver),
      isWorking: () =>
        ask(sql`SELECT 1 FROM information_schema.processlist
        WHERE id = ${driver.threadId} AND command <> 'Sleep' AND coalesce(state, '') NOT IN (${join(NETWORK_STATES)})`),
    });
    return connection;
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

  stream(statement: Sql): AsyncGenerator<unknown[][]> {
    return streamRows(this.driver, inlined(statement));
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
    await pTimeout(driver.promise().end(), { milliseconds: CLOSE_TIMEOUT_MS }).catch(() => {});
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

const inlined = ({ strings, values }: Sql) =>
  strings.reduce((text, part, i) => text + mysql.escape(values[i - 1] as string) + part);

export function countOf(result: unknown): number {
  return Array.isArray(result) ? result.length : (result as mysql.ResultSetHeader).affectedRows;
}
