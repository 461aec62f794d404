import { createHash } from 'node:crypto';
import type { Socket } from 'node:net';
import pTimeout from 'p-timeout';
import pg from 'pg';
import type { Sql } from 'sql-template-tag';
import sql, { raw } from 'sql-template-tag';
import { splitTls, tlsRemedy } from '../../runtime/tls.ts';
import { DatabaseError, type SqlRow, type SqlSession } from '../engine.ts';
import { watchForStall } from '../stall-watch.ts';
import { dialect } from './dialect.ts';
import { rethrow, translate } from './errors.ts';

const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;

/** Values travel as text, so both ends must print and read it alike whatever the server or role prefers. */
const SESSION_SETTINGS = `
  SET client_encoding = 'UTF8'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; SET TimeZone = 'UTC';
  SET extra_float_digits = 3; SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET xmloption = 'content';
  SET standard_conforming_strings = on; SET array_nulls = on; SET search_path = pg_catalog; SET row_security = off;
  SET statement_timeout = 0; SET lock_timeout = 0; SET jit = off; SET client_min_messages = error;
  SET default_transaction_isolation = 'read committed'; SET tcp_keepalives_idle = 30;
  SELECT set_config(name, '0', false) FROM pg_settings
   WHERE name IN ('idle_in_transaction_session_timeout', 'idle_session_timeout', 'transaction_timeout');
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

const { BYTEA } = pg.types.builtins;
const textOnly = {
  getTypeParser: (type: number) => (type === BYTEA ? pg.types.getTypeParser(BYTEA) : String),
} as pg.CustomTypesConfig;

/** A number for an advisory lock. It also marks the connections that work under a lease. */
export function lockKey(name: string): number {
  return createHash('sha256').update(name).digest().readUInt32BE() >>> 1;
}

export function applicationName(lease?: string): string {
  return lease === undefined ? 'qrelay' : `qrelay ${lockKey(lease)}`;
}

interface ClientOptions {
  lease?: string;
  replication?: boolean;
  /** For a client that may wait on the server, or keep it waiting, in other ways than for a statement's answer. */
  isWaiting?(forStatement: boolean): boolean;
}

/** What a backend waits for when it has nothing to do but to read from its client, or to write to it. */
const IDLE_WAITS = [
  'ClientRead',
  'ClientWrite',
  'WalSenderWaitForWAL',
  'WalSenderWaitForWal',
  'WalSenderWriteData',
  'WalSenderMain',
];

export async function openClient(url: string, options: ClientOptions = {}): Promise<pg.Client> {
  const { client, pid, started } = await connectClient(url, options);
  const socket = client.connection.stream as Socket;
  const ask = async (what: string, condition: string) => {
    const other = (await connectClient(url, {}, CONNECT_TIMEOUT_MS)).client;
    const query = sql`SELECT ${raw(what)} FROM pg_stat_activity WHERE pid = ${pid} AND backend_start = ${started} AND ${raw(condition)}`;
    return (
      (await PgSession.of(other)
        .execute(query)
        .finally(() => closeClient(other))) > 0
    );
  };
  const { isWaiting = (forStatement) => forStatement } = options;
  watchForStall({
    socket,
    isWaiting: () => !socket.isPaused() && isWaiting(!(client as unknown as { readyForQuery: boolean }).readyForQuery),
    isWorking: () => ask('1', `coalesce(wait_event, '') <> ALL ('{${IDLE_WAITS}}')`),
    evict: () => ask('pg_terminate_backend(pid)', 'true'),
  });
  return client;
}

async function connectClient(given: string, options: ClientOptions, lifetimeMs?: number) {
  // `uselibpqcompat` asks the driver for libpq's weaker meanings of the modes.
  const { url, tls } = /[?&]uselibpqcompat=true/.test(given) ? { url: given, tls: undefined } : splitTls(given);
  const client = new pg.Client({
    connectionString: url,
    ssl: tls,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    types: textOnly,
    ...(options.replication ? { replication: 'database' } : {}),
  });
  // The next statement reports a lost connection; with no listener, the event would end the process.
  client.on('error', () => {});
  const deadline = setTimeout(() => client.connection.stream.destroy(), lifetimeMs ?? 2 * CONNECT_TIMEOUT_MS).unref();
  try {
    await client.connect();
    const results = await client.query(`${SESSION_SETTINGS}; SET application_name = '${applicationName(options.lease)}';
      SELECT pid, backend_start AS started FROM pg_stat_get_activity(pg_backend_pid())`);
    if (lifetimeMs === undefined) clearTimeout(deadline);
    const { pid, started } = (results as unknown as pg.QueryResult[]).at(-1)!.rows[0];
    return { client, pid, started };
  } catch (error) {
    await closeClient(client);
    const { message, sqlState } = translate(error);
    const place = `${client.host}:${client.port}/${client.database}`;
    throw new DatabaseError(
      `Cannot connect to ${place}: ${message}. ${tlsRemedy(error) ?? 'Check the URL and that the server is up.'}`,
      sqlState,
      true,
    );
  }
}

export async function closeClient(client: pg.Client): Promise<void> {
  await pTimeout(client.end(), { milliseconds: CLOSE_TIMEOUT_MS }).catch(() => {});
  client.connection.stream.destroy();
}

/** The client's statements, with nothing between them and it. */
export class PgSession implements SqlSession {
  readonly dialect = dialect;

  constructor(private readonly send: (query: pg.QueryConfig) => Promise<pg.QueryResult>) {}

  static of(client: pg.Client): PgSession {
    return new PgSession((query) => client.query(query));
  }

  async query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    return (await this.result(statement)).rows;
  }

  async execute(statement: Sql): Promise<number> {
    return (await this.result(statement)).rowCount ?? 0;
  }

  /** For a query whose single column is JSON, which keeps the catalog's booleans and lists. */
  async json<T>(statement: Sql): Promise<T[]> {
    return (await this.query(statement)).map((row) => JSON.parse(Object.values(row)[0]!));
  }

  protected result({ text, values }: Sql): Promise<pg.QueryResult> {
    return this.send({ text, values }).catch(rethrow);
  }
}
