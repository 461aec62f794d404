import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Sql } from 'sql-template-tag';
import type { Dialect } from '../dialect.ts';
import type { SqlRow, SqlSession } from '../engine.ts';
import type { SqlConnection } from './connection.ts';

const LOCK_RETRY_MS = 100;

/** The part of a Database that lets several tasks take turns on one connection. */
export abstract class SharedConnection<Connection extends SqlConnection> implements SqlSession {
  readonly dialect: Dialect;
  protected readonly inTurn = pLimit(1);

  constructor(protected readonly connection: Connection) {
    this.dialect = connection.dialect;
  }

  query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    return this.inTurn(() => this.connection.query<Row>(statement));
  }

  execute(statement: Sql): Promise<number> {
    return this.inTurn(() => this.connection.execute(statement));
  }

  transaction<T>(body: (session: Connection) => Promise<T>): Promise<T> {
    const { connection } = this;
    return this.inTurn(async () => {
      await connection.begin();
      try {
        const result = await body(connection);
        await connection.commit();
        return result;
      } catch (error) {
        await connection.rollback().catch(() => {});
        throw error;
      }
    });
  }

  async lock(name: string): Promise<void> {
    while (!(await this.tryLock(name))) await setTimeout(LOCK_RETRY_MS);
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  protected abstract tryLock(name: string): Promise<boolean>;
}
