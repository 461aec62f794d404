import { raw, type Sql } from 'sql-template-tag';
import type { SqlConnection } from '../common/connection.ts';
import type { Dialect } from '../dialect.ts';
import type { SqlRow } from '../engine.ts';
import { dialectFor } from './dialect.ts';
import { type Cell, Driver, type Parameter, type Request } from './driver.ts';
import { type Address, parseUrl } from './url.ts';

function requestOf(call: 'execute' | 'query', { sql, values }: Sql): Request {
  const parameter = (value: unknown): Parameter =>
    value === null || value === undefined ? null : Buffer.isBuffer(value) ? value : String(value);
  return { call, text: sql, values: values.map(parameter) };
}

export class Db2Connection implements SqlConnection {
  readonly dialect: Dialect;

  private constructor(
    private readonly driver: Driver,
    readonly address: Address,
  ) {
    this.dialect = dialectFor(address);
  }

  static async open(url: string): Promise<Db2Connection> {
    const address = parseUrl(url);
    const driver = new Driver();
    try {
      await driver.call({ call: 'open', connectionString: address.connectionString });
      // The client's own settings could ask for reads of what is not committed.
      await driver.call(requestOf('execute', raw('SET CURRENT ISOLATION = CS')));
    } catch (error) {
      await driver.close();
      throw error;
    }
    return new Db2Connection(driver, address);
  }

  async query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    const first = await this.driver.call(requestOf('query', statement));
    const names = first.names!.map((name) => name.toLowerCase());
    const found: Row[] = [];
    for (let reply = first; ; reply = await this.driver.call({ call: 'fetch' })) {
      for (const row of reply.rows!)
        found.push(
          Object.fromEntries(row.map((cell, i) => [names[i], typeof cell === 'number' ? String(cell) : cell])),
        );
      if (!reply.more) return found;
    }
  }

  /** The rows as the driver gives them, about a megabyte at a time. No other statement may run meanwhile. */
  async *pages(statement: Sql): AsyncGenerator<Cell[][]> {
    let reply = await this.driver.call(requestOf('query', statement));
    try {
      yield reply.rows!;
      while (reply.more) {
        reply = await this.driver.call({ call: 'fetch' });
        yield reply.rows!;
      }
    } finally {
      if (reply.more) await this.driver.call({ call: 'discard' }).catch(() => {});
    }
  }

  async cells(statement: Sql): Promise<Cell[][]> {
    const pages: Cell[][][] = [];
    for await (const page of this.pages(statement)) pages.push(page);
    return pages.flat();
  }

  async execute(statement: Sql): Promise<number> {
    return Math.max((await this.driver.call(requestOf('execute', statement))).count ?? 0, 0);
  }

  async begin(): Promise<void> {
    await this.driver.call({ call: 'begin' });
  }

  async savepoint(name: string): Promise<void> {
    await this.execute(raw(`SAVEPOINT ${name} ON ROLLBACK RETAIN CURSORS`));
  }

  async commit(): Promise<void> {
    await this.driver.call({ call: 'commit' });
  }

  async rollback(): Promise<void> {
    await this.driver.call({ call: 'rollback' });
  }

  close(): Promise<void> {
    return this.driver.close();
  }
}
