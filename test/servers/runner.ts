import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isRoot } from './binaries.ts';

/** Runs one server, as a process of ours or in a container. Its data outlives `kill`. */
export interface Runner {
  /** Absent for a container. */
  readonly pid?: number;
  start(): Promise<void>;
  kill(): Promise<void>;
  remove(): Promise<void>;
  log(): string;
}

const NOBODY = 65534;
/** PostgreSQL refuses to run as root. */
export const unprivileged: SpawnOptions = isRoot ? { uid: NOBODY, gid: NOBODY } : {};

const cleanUps = new Set<() => void>();
process.on('exit', () => {
  for (const cleanUp of [...cleanUps].reverse()) cleanUp();
});

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'qrelay-server-'));
  if (isRoot) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

export class ProcessRunner implements Runner {
  private child?: ChildProcess;

  /** `crashSignal` ends the server at once, with no orderly shutdown. */
  constructor(
    private readonly folder: string,
    private readonly command: string[],
    private readonly env: Record<string, string> = {},
    private readonly crashSignal: 'SIGKILL' | 'SIGQUIT' = 'SIGKILL',
  ) {
    cleanUps.add(this.cleanUp);
  }

  get pid() {
    return this.child?.pid;
  }

  async start() {
    const log = openSync(join(this.folder, 'server.log'), 'a');
    const env = { PATH: process.env.PATH, HOME: this.folder, LC_ALL: 'C.UTF-8', ...this.env };
    this.child = spawn(this.command[0], this.command.slice(1), {
      ...unprivileged,
      cwd: this.folder,
      env,
      detached: true,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    await once(this.child, 'spawn');
  }

  async kill() {
    const { child } = this;
    if (this.signal()) await once(child, 'exit');
  }

  async remove() {
    await this.kill();
    this.cleanUp();
  }

  log() {
    return readFileSync(join(this.folder, 'server.log'), 'utf8');
  }

  private signal(): boolean {
    const { child } = this;
    this.child = undefined;
    if (!child || child.exitCode !== null || child.signalCode !== null) return false;
    process.kill(-child.pid, this.crashSignal);
    return true;
  }

  private readonly cleanUp = () => {
    cleanUps.delete(this.cleanUp);
    this.signal();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  };
}

export interface Image {
  name: string;
  ports: { container: number; host: number };
  env?: Record<string, string>;
  command?: string[];
}

export class ContainerRunner implements Runner {
  private container;

  constructor(private readonly image: Image) {}

  get id(): string {
    return this.container.getId();
  }

  async start() {
    if (this.container) return void execFileSync('docker', ['start', this.id]);
    const { GenericContainer } = await import('testcontainers');
    const { name, ports, env = {}, command } = this.image;
    const container = new GenericContainer(name).withEnvironment(env).withExposedPorts(ports);
    // The host port is fixed so that it survives a restart, and bound to loopback as a local server's is.
    (container as unknown as { hostConfig }).hostConfig.PortBindings = {
      [`${ports.container}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: String(ports.host) }],
    };
    this.container = await (command ? container.withCommand(command) : container).start();
  }

  async kill() {
    execFileSync('docker', ['kill', this.id]);
  }

  async remove() {
    await this.container?.stop();
  }

  log() {
    return execFileSync('docker', ['logs', this.id], { encoding: 'utf8' });
  }
}

/** Starts the server, and returns once `probe` succeeds. */
export async function startAndProbe(runner: Runner, probe: () => Promise<unknown>): Promise<void> {
  await runner.start();
  for (const deadline = Date.now() + 90_000; ; await setTimeout(100)) {
    try {
      return void (await probe());
    } catch (error) {
      if (Date.now() > deadline)
        throw new Error(`The server did not start: ${error.message}\n${runner.log().slice(-2000)}`);
    }
  }
}
