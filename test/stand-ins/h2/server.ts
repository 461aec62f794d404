import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import getPort from 'get-port';
import { findProgram, installPackages } from '../../servers/binaries.ts';
import { ProcessRunner, type Runner, startAndProbe, temporaryFolder } from '../../servers/runner.ts';
import { H2Connection } from './client.js';

const JAR = process.env.QRELAY_TEST_H2_JAR ?? '/usr/share/java/h2.jar';
const BRIDGE = new URL('Bridge.java', import.meta.url);
const CACHE = fileURLToPath(new URL('../../../node_modules/.cache/h2', import.meta.url));
/** These processes are short-lived, so quick start-up counts for more than peak speed. */
const JVM_FLAGS = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-Xmx1g', '-Duser.timezone=UTC'];

/** Whether H2 can run here. Installs it as a last resort. */
export const obtainH2 = (): boolean =>
  (existsSync(JAR) && findProgram('javac') !== undefined) || installPackages('libh2-java', 'default-jdk-headless');

/** Returns the folder of classes. */
function compile(sources: string[]): string {
  const hash = createHash('sha256');
  for (const source of sources) hash.update(readFileSync(source));
  const classes = join(CACHE, hash.digest('hex').slice(0, 16));
  if (existsSync(classes)) return classes;
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${classes}-`);
  try {
    const flags = JVM_FLAGS.map((flag) => `-J${flag}`);
    execFileSync('javac', [...flags, '-encoding', 'UTF-8', '-cp', JAR, '-d', draft, ...sources]);
    if (!existsSync(classes)) renameSync(draft, classes);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return classes;
}

/** H2 on loopback, with its databases in memory. Any process reaches them with `H2Connection.open`. */
export class H2Server {
  private constructor(
    readonly port: number,
    readonly runner: Runner,
  ) {}

  /** The classes in `javaSources` can be named in CREATE TRIGGER and CREATE ALIAS. */
  static async start(javaSources: URL[] = []): Promise<H2Server> {
    const folder = temporaryFolder();
    // A copy, since the server may run as a user who cannot read the project.
    const classes = join(folder, 'classes');
    cpSync(compile([BRIDGE, ...javaSources].map((url) => fileURLToPath(url))), classes, { recursive: true });
    chmodSync(classes, 0o755);
    const port = await getPort({ host: '127.0.0.1' });
    const command = ['java', ...JVM_FLAGS, '-cp', [JAR, classes].join(delimiter), 'Bridge', String(port)];
    const runner = new ProcessRunner(folder, command);
    await startAndProbe(runner, async () => (await H2Connection.openUrl(port, 'jdbc:h2:mem:')).close());
    return new H2Server(port, runner);
  }

  /** `settings` are those of a JDBC URL, such as `MODE=Oracle`. Returns the first connection. */
  async createDatabase(name: string, settings: string): Promise<H2Connection> {
    const url = `jdbc:h2:mem:${name};DB_CLOSE_DELAY=-1;DEFAULT_LOCK_TIMEOUT=60000;${settings}`;
    return H2Connection.openUrl(this.port, url);
  }

  connect(database: string): Promise<H2Connection> {
    return H2Connection.open(this.port, database);
  }

  stop(): Promise<void> {
    return this.runner.remove();
  }
}
