import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'amqplib';
import getPort from 'get-port';
import { findProgram, obtain } from './binaries.ts';
import { ContainerRunner, ProcessRunner, type Runner, startAndProbe, temporaryFolder } from './runner.ts';

const USER = 'qrelay';
const PASSWORD = 's3cret-word';

// Debian's script on the PATH insists on its own user and folders; the one beneath it does not.
export const findRabbit = () =>
  findProgram('rabbitmq-server', [
    ...(process.env.QRELAY_TEST_RABBITMQ_BIN?.split(':') ?? []),
    '/usr/lib/rabbitmq/bin',
  ]);

export class RabbitServer {
  readonly url: string;

  private constructor(
    port: number,
    readonly runner: Runner,
    private readonly nameServer?: Runner,
  ) {
    this.url = `amqp://${USER}:${PASSWORD}@127.0.0.1:${port}`;
  }

  /** `extra` and `plugins` are for a server that is not in a container. */
  static async start(extra: string[] = [], plugins: string[] = []): Promise<RabbitServer> {
    const [port, namePort, clusterPort] = [await getPort(), await getPort(), await getPort()];
    const program = obtain(findRabbit, 'rabbitmq-server');
    let server: RabbitServer;
    if (program === 'docker') {
      const env = { RABBITMQ_DEFAULT_USER: USER, RABBITMQ_DEFAULT_PASS: PASSWORD };
      server = new RabbitServer(
        port,
        new ContainerRunner({ name: 'rabbitmq:4', ports: { container: 5672, host: port }, env }),
      );
    } else {
      const folder = temporaryFolder();
      const settings = [`listeners.tcp.1 = 127.0.0.1:${port}`, `default_user = ${USER}`, `default_pass = ${PASSWORD}`];
      writeFileSync(join(folder, 'rabbitmq.conf'), `${[...settings, ...extra].join('\n')}\n`);
      writeFileSync(join(folder, 'plugins'), `[${plugins.join(',')}].\n`);
      const env = {
        RABBITMQ_NODENAME: 'qrelay@localhost',
        RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
        RABBITMQ_CONF_ENV_FILE: join(folder, 'none'),
        RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
        RABBITMQ_MNESIA_BASE: join(folder, 'data'),
        RABBITMQ_LOG_BASE: folder,
        RABBITMQ_LOGS: '-',
        RABBITMQ_DIST_PORT: String(clusterPort),
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '-kernel inet_dist_use_interface {127,0,0,1}',
        ERL_EPMD_PORT: String(namePort),
        ERL_EPMD_ADDRESS: '127.0.0.1',
      };
      // Erlang would otherwise leave a name server of its own running.
      const nameServer = new ProcessRunner(
        temporaryFolder(),
        [findProgram('epmd', [join(program, '..')]) ?? 'epmd'],
        env,
      );
      await nameServer.start();
      server = new RabbitServer(port, new ProcessRunner(folder, [program], env), nameServer);
    }
    await server.restart();
    return server;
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
    await this.nameServer?.remove();
  }
}
