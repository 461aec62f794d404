import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'amqplib';
import getPort from 'get-port';
import { findProgram, obtain } from './binaries.ts';
import { ContainerRunner, ProcessRunner, type Runner, startAndProbe, temporaryFolder, unprivileged } from './runner.ts';

const USER = 'qrelay';
const PASSWORD = 's3cret-word';

// Debian's script on the PATH insists on its own user and folders; the one beneath it does not.
export const findRabbit = () =>
  findProgram('rabbitmq-server', [
    ...(process.env.QRELAY_TEST_RABBITMQ_BIN?.split(':') ?? []),
    '/usr/lib/rabbitmq/bin',
  ]);

/** Erlang would otherwise leave a name server of its own running. */
async function startNameServer(program: string) {
  const env = { ERL_EPMD_PORT: String(await getPort()), ERL_EPMD_ADDRESS: '127.0.0.1' };
  const runner = new ProcessRunner(temporaryFolder(), [findProgram('epmd', [join(program, '..')]) ?? 'epmd'], env);
  await runner.start();
  return { env, runner, cookie: randomUUID() };
}

type NameServer = Awaited<ReturnType<typeof startNameServer>>;

export class RabbitServer {
  readonly url: string;

  private constructor(
    readonly port: number,
    readonly runner: Runner,
    private readonly local?: { program: string; folder: string; env: Record<string, string>; names: NameServer },
  ) {
    this.url = `amqp://${USER}:${PASSWORD}@127.0.0.1:${port}`;
  }

  /** `extra` and `plugins` are for a server that is not in a container. */
  static async start(extra: string[] = [], plugins: string[] = []): Promise<RabbitServer> {
    const program = obtain(findRabbit, 'rabbitmq-server');
    if (program !== 'docker') return RabbitServer.startNode(program, await startNameServer(program), 0, extra, plugins);
    const port = await getPort();
    const env = { RABBITMQ_DEFAULT_USER: USER, RABBITMQ_DEFAULT_PASS: PASSWORD };
    const server = new RabbitServer(
      port,
      new ContainerRunner({ name: 'rabbitmq:4', ports: { container: 5672, host: port }, env }),
    );
    await server.restart();
    return server;
  }

  /** Needs RabbitMQ's programs on this machine. */
  static async cluster(size: number): Promise<RabbitServer[]> {
    const first = await RabbitServer.start();
    const joins = [
      'cluster_formation.peer_discovery_backend = classic_config',
      'cluster_formation.classic_config.nodes.1 = qrelay0@localhost',
    ];
    const nodes = [first];
    while (nodes.length < size)
      nodes.push(await RabbitServer.startNode(first.local.program, first.local.names, nodes.length, joins, []));
    return nodes;
  }

  private static async startNode(
    program: string,
    names: NameServer,
    ordinal: number,
    extra: string[],
    plugins: string[],
  ) {
    const [port, clusterPort] = [await getPort(), await getPort()];
    const folder = temporaryFolder();
    const settings = [`listeners.tcp.1 = 127.0.0.1:${port}`, `default_user = ${USER}`, `default_pass = ${PASSWORD}`];
    writeFileSync(join(folder, 'rabbitmq.conf'), `${[...settings, ...extra].join('\n')}\n`);
    writeFileSync(join(folder, 'plugins'), `[${plugins.join(',')}].\n`);
    writeFileSync(join(folder, '.erlang.cookie'), names.cookie, { mode: 0o400 });
    if (unprivileged.uid) chownSync(join(folder, '.erlang.cookie'), unprivileged.uid, unprivileged.gid);
    const env = {
      ...names.env,
      RABBITMQ_NODENAME: `qrelay${ordinal}@localhost`,
      RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
      RABBITMQ_CONF_ENV_FILE: join(folder, 'none'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
      RABBITMQ_MNESIA_BASE: join(folder, 'data'),
      RABBITMQ_LOG_BASE: folder,
      RABBITMQ_LOGS: '-',
      RABBITMQ_DIST_PORT: String(clusterPort),
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '-kernel inet_dist_use_interface {127,0,0,1}',
    };
    const server = new RabbitServer(port, new ProcessRunner(folder, [program], env), { program, folder, env, names });
    await server.restart();
    return server;
  }

  /** Runs rabbitmqctl, for a server that is not in a container. */
  async control(...args: string[]): Promise<string> {
    const { program, folder, env } = this.local;
    const options = {
      ...unprivileged,
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, LC_ALL: 'C.UTF-8', ...env },
    };
    return (await promisify(execFile)(join(program, '../rabbitmqctl'), args, options as object)).stdout;
  }

  /** After `kill`. */
  restart(): Promise<void> {
    return startAndProbe(this.runner, async () => (await connect(this.url)).close());
  }

  kill(): Promise<void> {
    return this.runner.kill();
  }

  async stop(): Promise<void> {
    await this.runner.remove();
    await this.local?.names.runner.remove();
  }
}
