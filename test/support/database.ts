import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import pg from 'pg';
import { type PostgresAddress, postgresUrl, spawnTool } from '../servers/postgres.ts';

export const uniqueName = (prefix: string) => `${prefix}_${randomBytes(4).toString('hex')}`;

const asText = { getTypeParser: () => String };
const SETTINGS =
  '-c DateStyle=ISO -c TimeZone=UTC -c IntervalStyle=postgres -c extra_float_digits=3 -c bytea_output=hex';

/** A database of its own on a test server. Every value comes back as text. */
export class TestDatabase {
  readonly url: string;
  private readonly pool: pg.Pool;

  constructor(
    readonly server: PostgresAddress,
    readonly name = 'postgres',
  ) {
    this.url = postgresUrl(server, name);
    this.pool = new pg.Pool({ connectionString: this.url, types: asText, options: SETTINGS }).on('error', () => {});
    this.pool.on('connect', (client) => client.on('error', () => {}));
  }

  static async create(server: PostgresAddress, options = ''): Promise<TestDatabase> {
    const name = uniqueName('db');
    await administer(server, `CREATE DATABASE ${name} ${options}`);
    return new TestDatabase(server, name);
  }

  urlAs(user: string): string {
    return postgresUrl(this.server, this.name, user);
  }

  /** Several statements run as one transaction, and the last one's rows come back. */
  async query(sql: string, values?: unknown[]) {
    return [await this.pool.query(sql, values)].flat().at(-1).rows;
  }

  /** Each statement is a transaction of its own. */
  async each(...statements: string[]): Promise<void> {
    for (const statement of statements) await this.query(statement);
  }

  async value(sql: string, values?: unknown[]): Promise<string | null | undefined> {
    return (await this.column(sql, values))[0];
  }

  async column(sql: string, values?: unknown[]): Promise<(string | null)[]> {
    return (await this.query(sql, values)).map((row) => Object.values(row)[0] as string);
  }

  /** Each row as PostgreSQL prints it, sorted. */
  rows(table: string) {
    return this.column(`SELECT r::text COLLATE "C" FROM (SELECT * FROM ${table}) r ORDER BY 1`);
  }

  /** The count and a checksum of the rows, whatever their order. */
  digest(table: string) {
    return this.value(
      `SELECT count(*) || ' rows, ' || coalesce(sum(hashtextextended(ROW(r.*)::text COLLATE "C", 0)), 0) FROM ${table} r`,
    );
  }

  /** Users' tables and partitions, quoted. */
  tables() {
    return this.column(`SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
                         WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND schemaname !~ '^asn(_|$)' ORDER BY 1`);
  }

  /** A connection for holding a transaction open. Release it. */
  session() {
    return this.pool.connect();
  }

  /** Runs psql or pgbench to its end. */
  async tool(program: string, args: string[], input: string | Buffer = ''): Promise<string> {
    const child = spawnTool(this.server, program, this.name, args);
    child.stdin.on('error', () => {}).end(input);
    const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    if (code !== 0) throw new Error(`${program} failed: ${errors}`);
    return output;
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  async drop(): Promise<void> {
    if (!this.pool.ending) void this.close();
    const slots = `FROM pg_replication_slots WHERE database = '${this.name}'`;
    await administer(
      this.server,
      `SELECT pg_terminate_backend(active_pid, 5000) ${slots}`,
      `DROP DATABASE ${this.name} WITH (FORCE)`,
    );
  }
}

export async function administer(server: PostgresAddress, ...statements: string[]): Promise<void> {
  const admin = new TestDatabase(server);
  await admin.each(...statements).finally(() => admin.close());
}
