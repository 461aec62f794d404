import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ConfirmChannel, connect } from 'amqplib';
import { expect, inject, onTestFailed, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { readWrittenConfig } from '../../dist/services/cli/read-file.js';
import { openConfigured } from '../../dist/services/cli/scripted.js';
import { waitForReplication } from '../../dist/services/cli/wait.js';
import { TestDatabase, uniqueName } from './database.ts';
import { Qrelay } from './qrelay.ts';

export type Mode = 'embedded' | 'broker';
export const MODES: Mode[] = ['embedded', 'broker'];

const WAIT_SECONDS = 90;

/** A database of any engine. `env` is what the executable needs in order to reach it. */
interface Disposable {
  url: string;
  env?: Record<string, string>;
  drop(): Promise<void>;
}

/** A source, a target and a configuration file, all removed when the test ends. */
export class Flow<Source extends Disposable = TestDatabase, Target extends Disposable = TestDatabase> {
  /** Unique, because its queue is on a shared broker. */
  readonly map = uniqueName('map');
  readonly queue = `qrelay.${this.map}`;
  readonly folder = mkdtempSync(join(tmpdir(), 'qrelay-test-'));
  readonly env: Record<string, string | undefined>;
  private readonly processes: Qrelay[] = [];
  /** Top-level settings of every configuration. */
  readonly settings: Record<string, unknown> = {};
  private readonly databases: Disposable[];

  private constructor(
    readonly mode: Mode,
    readonly source: Source,
    readonly target: Target,
    broker: string,
  ) {
    this.env = { ...source.env, ...target.env, SOURCE_URL: source.url, TARGET_URL: target.url, BROKER_URL: broker };
    this.databases = [source, target];
  }

  /** Runs `schema` at the source, and subscribes to all its tables. */
  static async create(mode: Mode, schema = '', servers = inject('servers')): Promise<Flow> {
    const [source, target] = await Promise.all([
      TestDatabase.create(servers.source),
      TestDatabase.create(servers.target),
    ]);
    const flow = Flow.between(mode, source, target, servers.broker);
    if (schema) await source.query(schema);
    return flow;
  }

  static between<Source extends Disposable, Target extends Disposable>(
    mode: Mode,
    source: Source,
    target: Target,
    broker = inject('servers').broker,
  ) {
    const flow = new Flow(mode, source, target, broker);
    onTestFailed(() => console.error(flow.processes.map(({ stderr }) => stderr.slice(-6000)).join('\n')));
    onTestFinished(() => flow.dispose());
    flow.subscribe([{ table: '*.*' }]);
    return flow;
  }

  async addDatabase(variable: string, options = ''): Promise<TestDatabase> {
    const database = await TestDatabase.create(this.target.server, options);
    this.databases.push(database);
    this.env[variable] = database.url;
    return database;
  }

  subscribe(subscriptions: object[], map = {}, top = {}): void {
    this.configure({ queueMaps: { [this.map]: { source: 'from', target: 'to', subscriptions, ...map } }, ...top });
  }

  /** One publication, named as the map would be, in place of the map. */
  publish(publication: object, top = {}): void {
    this.configure({
      publications: { [this.map]: { source: 'from', tables: [{ table: '*.*' }], ...publication } },
      ...top,
    });
  }

  configure(config: object): void {
    const broker = this.mode === 'broker' ? { broker: '${BROKER_URL}' } : {};
    const databases = { from: '${SOURCE_URL}', to: '${TARGET_URL}' };
    writeFileSync(join(this.folder, 'qrelay.yaml'), stringify({ ...broker, databases, ...this.settings, ...config }));
  }

  /** Runs a command to its end. */
  cli(...args: string[]) {
    return this.spawn(args).result();
  }

  /** The same, for a command that must succeed. */
  async ok(...args: string[]): Promise<string> {
    const { code, stdout, output } = await this.cli(...args);
    expect(code, `qrelay ${args.join(' ')}\n${output}`).toBe(0);
    return stdout;
  }

  async json(...args: string[]) {
    return JSON.parse((await this.cli(...args, '--json')).stdout);
  }

  spawn(args: string | string[], env = {}): Qrelay {
    const service = new Qrelay([args].flat(), { cwd: this.folder, env: { ...this.env, ...env } });
    this.processes.push(service);
    return service;
  }

  /** Starts the mode's services, and waits for the loads. */
  async start(): Promise<Qrelay[]> {
    if (this.mode === 'broker') await this.ok('setup');
    const services = this.mode === 'broker' ? [this.spawn('capture'), this.spawn('apply')] : [this.spawn('run')];
    const ended = Promise.race(services.map(({ exited }) => exited)).then(() => 'a service ended');
    expect(
      await Promise.race([this.wait().then(() => 'up'), ended]),
      services.map(({ stderr }) => stderr).join(''),
    ).toBe('up');
    return services;
  }

  async stopServices(): Promise<void> {
    await Promise.all(this.processes.map((service) => service.kill()));
  }

  /** What `qrelay wait` does. It takes a process only for settings that Node or a driver reads from the environment. */
  async wait(): Promise<void> {
    if (Object.entries(this.env).some(([name, value]) => value && /^(NODE_|PG|QRELAY_)/.test(name)))
      return void (await this.ok('wait', '--timeout', String(WAIT_SECONDS)));
    const { connections } = await openConfigured(readWrittenConfig(join(this.folder, 'qrelay.yaml'), this.env), []);
    await waitForReplication(connections, WAIT_SECONDS).finally(() => connections.close());
  }

  /** Waits, then compares the tables: all of the source's, unless some are named. */
  async expectSame(...tables: string[]): Promise<void> {
    await this.wait();
    const names = tables.length > 0 ? tables : await this.source.tables();
    expect(names).not.toEqual([]);
    for (const table of names) {
      if ((await this.target.digest(table)) === (await this.source.digest(table))) continue;
      expect((await this.target.rows(table)).slice(0, 200), table).toEqual(
        (await this.source.rows(table)).slice(0, 200),
      );
      expect.fail(`${table} differs`);
    }
  }

  exceptions(columns = '*') {
    return this.target.query(`SELECT ${columns} FROM asn.ibmqrep_exceptions ORDER BY exception_id`);
  }

  async withChannel<T>(body: (channel: ConfirmChannel) => Promise<T>): Promise<T> {
    const connection = await connect(this.env.BROKER_URL);
    const channel = await connection.createConfirmChannel();
    return body(channel).finally(() => channel.close().finally(() => connection.close()));
  }

  private async dispose(): Promise<void> {
    await this.stopServices();
    rmSync(this.folder, { recursive: true, force: true });
    // A test may have taken its own servers down already.
    await Promise.allSettled(this.databases.map((database) => database.drop()));
  }
}
