import type { Socket } from 'node:net';
import mysql from 'mysql2';
import { tlsRemedy } from '../../runtime/tls.ts';
import { DatabaseError } from '../engine.ts';
import type { Flavour } from './dialect.ts';
import { translate } from './errors.ts';
import { parseUrl } from './url.ts';

export const CONNECT_TIMEOUT_MS = 10_000;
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

export interface Connected {
  driver: mysql.Connection;
  flavour: Flavour;
  version: number;
  database: string;
  maxPacketBytes: number;
}

// The driver has no public way to either.
export const socketOf = (driver: mysql.Connection) => (driver as unknown as { stream: Socket }).stream;
export const isBusy = (driver: mysql.Connection) => Boolean((driver as unknown as { _command: unknown })._command);

/** With `lifetimeMs`, the connection is cut after that long, whatever it is doing. */
export async function connect(url: string, lifetimeMs?: number): Promise<Connected> {
  const { options, place } = parseUrl(url);
  const driver = mysql.createConnection({
    ...options,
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
  const deadline = setTimeout(() => socketOf(driver).destroy(), lifetimeMs ?? 2 * CONNECT_TIMEOUT_MS).unref();
  try {
    const [results] = await driver.promise().query<mysql.RowDataPacket[][]>(SESSION_SETTINGS);
    if (lifetimeMs === undefined) clearTimeout(deadline);
    const { version, name, packet } = results.at(-1)![0]!;
    return {
      driver,
      flavour: /mariadb/i.test(version) ? 'mariadb' : 'mysql',
      version: version.split(/\D/, 3).reduce((sum: number, part: string) => 100 * sum + Number(part), 0),
      database: name,
      maxPacketBytes: Number(packet),
    };
  } catch (error) {
    driver.destroy();
    const { message, sqlState } = translate(error);
    throw new DatabaseError(
      `Cannot connect to ${place}: ${message}. ${tlsRemedy(error) ?? 'Check the URL and that the server is up.'}`,
      sqlState,
      true,
    );
  }
}
