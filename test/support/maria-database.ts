import mysql from 'mysql2/promise';
import { mysqlUrl } from '../servers/mariadb.ts';
import { uniqueName } from './database.ts';

/** Lenient, as many applications' sessions are. */
const SETTINGS = "SET time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO'";

const bytes = (buffer) => buffer && `\\x${buffer.toString('hex')}`;

/** A database of its own on a MariaDB or MySQL test server. Every value comes back as text. */
export class MariaDatabase {
  readonly url: string;
  /** A server has one set of control schemas for all its databases, so each test names its own. */
  readonly controlSchema: string;
  private readonly pool: mysql.Pool;

  constructor(
    readonly port: number,
    readonly name = 'mysql',
  ) {
    this.url = mysqlUrl(port, name);
    this.controlSchema = `asn_${name}`;
    this.pool = mysql.createPool({
      uri: this.url,
      multipleStatements: true,
      dateStrings: true,
      jsonStrings: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
    });
    this.pool.on('connection', (connection) => void connection.query(SETTINGS, () => {}));
  }

  static async create(port: number, name = uniqueName('db')): Promise<MariaDatabase> {
    const admin = new MariaDatabase(port);
    await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.close());
    return new MariaDatabase(port, name);
  }

  /** The last statement's rows. */
  async query(sql: string, values?: unknown[]) {
    const [results, fields] = await this.pool.query(sql, values);
    const isSeveral = Array.isArray(fields) && !fields[0]?.name;
    const rows = isSeveral ? (results as unknown[]).at(-1) : results;
    const text = (value) => (value === null ? null : Buffer.isBuffer(value) ? bytes(value) : String(value));
    return Array.isArray(rows)
      ? rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, text(value)])))
      : [];
  }

  async column(sql: string) {
    return (await this.query(sql)).map((row) => Object.values(row)[0]);
  }

  async value(sql: string) {
    return (await this.column(sql))[0];
  }

  /** The server's own checksum of the stored rows, whatever their order. */
  async digest(table: string) {
    return `${await this.value(`SELECT count(*) FROM ${table}`)} rows, ${(await this.query(`CHECKSUM TABLE ${table}`))[0].Checksum}`;
  }

  async rows(table: string) {
    return (await this.query(`SELECT * FROM ${table}`)).map((row) => JSON.stringify(Object.values(row))).sort();
  }

  async tables() {
    const names = await this.column(
      "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'BASE TABLE'",
    );
    return names.map((name) => mysql.escapeId(name, true));
  }

  /** A connection for holding a transaction open. Destroy it if its settings were changed, and else release it. */
  session() {
    return this.pool.getConnection();
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  async drop(): Promise<void> {
    await this.query(`SET lock_wait_timeout = 5; DROP DATABASE ${this.name}`).finally(() => this.close());
  }
}

/** `uuid` and `inet4` came after MariaDB 10.5, and are text on a server that lacks them. */
export async function withKnownTypes(port: number, ddl: string): Promise<string> {
  const admin = new MariaDatabase(port);
  const known = await admin
    .column("SELECT plugin_name FROM information_schema.plugins WHERE plugin_type = 'DATA TYPE'")
    .finally(() => admin.close());
  return ddl.replace(/\b(uuid|inet4)\b/g, (type) => (known.includes(type) ? type : 'varchar(36)'));
}
