import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import getPort from 'get-port';
import mysql from 'mysql2/promise';
import { findProgram, hasDocker, obtain } from './binaries.ts';
import { ContainerRunner, ProcessRunner, type Runner, startAndProbe, temporaryFolder, unprivileged } from './runner.ts';

export type Flavour = 'mariadb' | 'mysql';
type Settings = Record<string, string | number>;

/** What capture needs. */
const LOGGING = { log_bin: 'binlog', binlog_format: 'ROW', binlog_row_metadata: 'FULL' };

/** Tests crash processes, never the machine, so nothing needs to reach the disk. */
export const UNSYNCED = { innodb_flush_log_at_trx_commit: 2, sync_binlog: 0, innodb_doublewrite: 0 };

const findMariaDb = () => findProgram('mariadbd', ['/usr/sbin']);

/** Debian has no MySQL, so its tests run only where a program is named or Docker is there. */
export const findMySql = () => process.env.QRELAY_TEST_MYSQLD ?? (hasDocker() ? 'docker' : undefined);

export function mysqlUrl(port: number, database = 'mysql', account = 'root'): string {
  return `mysql://${account}@127.0.0.1:${port}/${database}`;
}

export class MariaDbServer {
  private constructor(
    readonly port: number,
    readonly runner: Runner,
  ) {}

  static async start(overrides: Settings = UNSYNCED, flavour: Flavour = 'mariadb'): Promise<MariaDbServer> {
    const port = await getPort({ host: '127.0.0.1' });
    const settings = {
      ...LOGGING,
      server_id: port,
      character_set_server: 'utf8mb4',
      max_connections: 300,
      ...overrides,
    };
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const program = flavour === 'mysql' ? findMySql() : obtain(findMariaDb, 'mariadb-server');
    const runner =
      program === 'docker'
        ? new ContainerRunner({
            name: flavour === 'mysql' ? 'mysql:8.4' : 'mariadb:11',
            ports: { container: 3306, host: port },
            env: { MYSQL_ALLOW_EMPTY_PASSWORD: '1' },
            command: flags,
          })
        : await localRunner(program, flavour, [`--port=${port}`, ...flags]);
    const server = new MariaDbServer(port, runner);
    await server.restart();
    return server;
  }

  /** After `kill`. */
  restart(): Promise<void> {
    return startAndProbe(this.runner, async () => (await mysql.createConnection(mysqlUrl(this.port))).end());
  }

  kill(): Promise<void> {
    return this.runner.kill();
  }

  stop(): Promise<void> {
    return this.runner.remove();
  }
}

async function localRunner(program: string, flavour: Flavour, flags: string[]): Promise<Runner> {
  const folder = temporaryFolder();
  const common = ['--no-defaults', `--datadir=${join(folder, 'data')}`, `--tmpdir=${folder}`];
  const [installer, ...options] =
    flavour === 'mysql'
      ? [program, '--initialize-insecure']
      : [
          'mariadb-install-db',
          '--auth-root-authentication-method=normal',
          '--skip-test-db',
          '--innodb-log-file-size=8M',
        ];
  // MySQL can take minutes, and Vitest fails a run whose worker does not answer for one.
  await promisify(execFile)(installer, [...common, ...options], { ...unprivileged, cwd: folder });
  const own = [
    '--bind-address=127.0.0.1',
    `--socket=${join(folder, 'socket')}`,
    ...(flavour === 'mysql' ? ['--mysqlx=OFF'] : []),
  ];
  return new ProcessRunner(folder, [program, ...common, ...own, ...flags]);
}
