import { execFileSync, spawn } from 'node:child_process';
import { realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import getPort from 'get-port';
import pg from 'pg';
import { findProgram, obtain, versionedBins } from './binaries.ts';
import { ContainerRunner, ProcessRunner, type Runner, startAndProbe, temporaryFolder, unprivileged } from './runner.ts';

/** Enough to reach a server from another process. `tools` is a folder of programs, or a container's id. */
export interface PostgresAddress {
  port: number;
  tools: { folder: string } | { container: string };
}

export const findPostgres = () =>
  findProgram('initdb', [
    ...(process.env.QRELAY_TEST_POSTGRES_BIN?.split(':') ?? []),
    ...versionedBins('/usr/lib/postgresql'),
  ]);

export function postgresUrl({ port }: Pick<PostgresAddress, 'port'>, database = 'postgres', user = 'postgres'): string {
  return `postgres://${user}:s3cret-word@127.0.0.1:${port}/${database}`;
}

/** Starts one of PostgreSQL's client programs, such as psql or pgbench, against a database. */
export function spawnTool({ port, tools }: PostgresAddress, program: string, database: string, args: string[]) {
  const local = 'folder' in tools;
  const command = local ? [join(tools.folder, program)] : ['docker', 'exec', '-i', tools.container, program];
  return spawn(command[0], [...command.slice(1), ...args, postgresUrl({ port: local ? port : 5432 }, database)]);
}

export class PostgresServer {
  private constructor(
    readonly address: PostgresAddress,
    readonly runner: Runner,
    private readonly local?: { bin: string; data: string; flags: string[] },
  ) {}

  static async start(overrides: Record<string, string | number> = {}): Promise<PostgresServer> {
    const port = await getPort({ host: '127.0.0.1' });
    const settings = {
      wal_level: 'logical',
      max_replication_slots: 100,
      max_wal_senders: 50,
      max_connections: 200,
      ...overrides,
    };
    const flags = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
    const initdb = obtain(findPostgres, 'postgresql');
    if (initdb === 'docker') {
      const env = { POSTGRES_HOST_AUTH_METHOD: 'trust' };
      const runner = new ContainerRunner({
        name: 'postgres:17',
        ports: { container: 5432, host: port },
        env,
        command: ['postgres', ...flags],
      });
      await startAndProbe(runner, () => ping(port));
      return new PostgresServer({ port, tools: { container: runner.id } }, runner);
    }
    const bin = dirname(realpathSync(initdb));
    const folder = temporaryFolder();
    const data = join(folder, 'data');
    execFileSync(initdb, ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'], {
      ...unprivileged,
      cwd: folder,
    });
    const server = PostgresServer.onFolder(folder, port, { bin, data, flags });
    await server.restart();
    return server;
  }

  private static onFolder(folder: string, port: number, local: PostgresServer['local']): PostgresServer {
    const { bin, data, flags } = local;
    const command = [join(bin, 'postgres'), '-D', data, '-p', String(port), '-h', '127.0.0.1', '-k', '', ...flags];
    return new PostgresServer(
      { port, tools: { folder: bin } },
      new ProcessRunner(folder, command, {}, 'SIGQUIT'),
      local,
    );
  }

  /** A standby that has all that this stopped server has, its slots too. It is not started yet. */
  async standby(): Promise<PostgresServer> {
    const folder = temporaryFolder();
    const data = join(folder, 'data');
    execFileSync('cp', ['-a', this.local.data, data]);
    rmSync(join(data, 'postmaster.pid'), { force: true });
    execFileSync('touch', [join(data, 'standby.signal')], unprivileged);
    return PostgresServer.onFolder(folder, await getPort({ host: '127.0.0.1' }), { ...this.local, data });
  }

  url(database?: string): string {
    return postgresUrl(this.address, database);
  }

  /** After `kill`. */
  restart(): Promise<void> {
    return startAndProbe(this.runner, () => ping(this.address.port));
  }

  kill(): Promise<void> {
    return this.runner.kill();
  }

  stop(): Promise<void> {
    return this.runner.remove();
  }
}

async function ping(port: number): Promise<void> {
  const client = new pg.Client(postgresUrl({ port })).on('error', () => {});
  await client.connect();
  await client.end();
}
