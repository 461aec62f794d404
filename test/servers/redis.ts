import getPort from 'get-port';
import { Redis } from 'ioredis';
import { findProgram, obtain } from './binaries.ts';
import { ContainerRunner, ProcessRunner, type Runner, startAndProbe, temporaryFolder } from './runner.ts';

/** Keeps nothing on disk, so a restart wipes it. */
export class RedisServer {
  private constructor(
    readonly url: string,
    readonly runner: Runner,
  ) {}

  static async start(): Promise<RedisServer> {
    const port = await getPort({ host: '127.0.0.1' });
    const program = obtain(() => findProgram('redis-server'), 'redis-server');
    const flags = ['--save', ''];
    const runner =
      program === 'docker'
        ? new ContainerRunner({ name: 'redis:7', ports: { container: 6379, host: port }, command: flags })
        : new ProcessRunner(temporaryFolder(), [program, '--bind', '127.0.0.1', '--port', String(port), ...flags]);
    const server = new RedisServer(`redis://127.0.0.1:${port}`, runner);
    await server.restart();
    return server;
  }

  async call(command: string, ...args: string[]): Promise<unknown> {
    const client = new Redis(this.url, { retryStrategy: () => null }).on('error', () => {});
    return client.call(command, ...args).finally(() => client.disconnect());
  }

  /** After `kill`. */
  restart(): Promise<void> {
    return startAndProbe(this.runner, () => this.call('PING'));
  }

  kill(): Promise<void> {
    return this.runner.kill();
  }

  stop(): Promise<void> {
    return this.runner.remove();
  }
}
