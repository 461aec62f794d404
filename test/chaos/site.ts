import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';
import { RedisServer } from '../servers/redis.ts';
import { TestDatabase } from '../support/database.ts';
import { Qrelay } from '../support/qrelay.ts';
import { FaultyProxy } from './proxy.ts';
import { SCHEMA } from './workload.ts';

export const SERVICES = ['capture', 'apply', 'jobs'] as const;
export const EVENT_QUEUE = 'chaos.events';

/** Processes are killed, never the machine, so nothing needs to reach the disk. */
const POSTGRES = { fsync: 'off' };

const CONFIG = {
  broker: '${BROKER_URL}',
  redis: '${REDIS_URL}',
  databases: { from: '${SOURCE_URL}', to: '${TARGET_URL}' },
  queueMaps: {
    chaos: { source: 'from', target: 'to', pack: 20, maxMessageKb: 64, subscriptions: [{ table: 'public.*' }] },
  },
  publications: {
    events: {
      source: 'from',
      format: 'json',
      queue: EVENT_QUEUE,
      tables: [{ table: 'accounts' }, { table: 'ledger', columns: ['n'] }],
    },
  },
};

/** Real servers, a proxy before each, and two processes of each service. */
export class Site {
  readonly replicas = Object.fromEntries(SERVICES.map((name) => [name, [] as Qrelay[]]));
  /** Every process that has run, and those that ended though nobody killed them. */
  readonly processes: Qrelay[] = [];
  readonly crashes: string[] = [];
  private readonly folder = mkdtempSync(join(tmpdir(), 'qrelay-chaos-'));

  private constructor(
    readonly servers: { source: PostgresServer; target: PostgresServer; redis: RedisServer; brokers: RabbitServer[] },
    readonly proxies: Record<'source' | 'target' | 'broker' | 'redis', FaultyProxy>,
    readonly source: TestDatabase,
    readonly target: TestDatabase,
  ) {}

  static async start(brokerNodes: number): Promise<Site> {
    const [source, target, redis, brokers] = await Promise.all([
      PostgresServer.start(POSTGRES),
      PostgresServer.start(POSTGRES),
      RedisServer.start(),
      RabbitServer.cluster(brokerNodes),
    ]);
    const proxies = {
      source: await FaultyProxy.start(source.address.port),
      target: await FaultyProxy.start(target.address.port),
      broker: await FaultyProxy.start(...brokers.map(({ port }) => port)),
      redis: await FaultyProxy.start(Number(new URL(redis.url).port)),
    };
    const site = new Site(
      { source, target, redis, brokers },
      proxies,
      await TestDatabase.create(source.address),
      await TestDatabase.create(target.address),
    );
    await site.source.query(SCHEMA);
    writeFileSync(join(site.folder, 'qrelay.yaml'), stringify(CONFIG));
    await site.command('setup');
    for (const name of SERVICES) for (const replica of [0, 1]) site.launch(name, replica);
    return site;
  }

  launch(name: string, replica: number): void {
    const { proxies, servers } = this;
    const env = {
      SOURCE_URL: proxies.source.route(this.source.url),
      TARGET_URL: proxies.target.route(this.target.url),
      BROKER_URL: proxies.broker.route(servers.brokers[0].url),
      REDIS_URL: proxies.redis.route(servers.redis.url),
    };
    const service = new Qrelay([name], { cwd: this.folder, env });
    this.replicas[name][replica] = service;
    this.processes.push(service);
    void service.exited.then(
      (code) =>
        code === null || this.crashes.push(`${name} ended by itself with code ${code}: ${service.stderr.slice(-1500)}`),
    );
  }

  /** As an operator runs it, past the proxies. */
  async command(...args: string[]): Promise<string> {
    const { brokers, redis } = this.servers;
    const env = {
      SOURCE_URL: this.source.url,
      TARGET_URL: this.target.url,
      BROKER_URL: brokers[0].url,
      REDIS_URL: redis.url,
    };
    const { code, output } = await new Qrelay(args, { cwd: this.folder, env }).result();
    if (code !== 0) throw new Error(`qrelay ${args.join(' ')} failed: ${output}`);
    return output;
  }

  /** The last lines that the services logged, in order. */
  recentLog(lines: number): string {
    const all = this.processes
      .flatMap(({ stderr }) => stderr.match(/^\{.*\}$/gm) ?? [])
      .map((line) => JSON.parse(line));
    all.sort((a, b) => a.time.localeCompare(b.time));
    return all
      .slice(-lines)
      .map(({ time, pid, service, msg }) => `${time.slice(11)} ${service ?? ''} ${pid}: ${msg}`)
      .join('\n');
  }

  async stop(): Promise<void> {
    const { source, target, redis, brokers } = this.servers;
    await Promise.all(this.processes.map((service) => service.kill()));
    for (const proxy of Object.values(this.proxies)) proxy.close();
    await Promise.all([this.source.close(), this.target.close()]);
    await Promise.all([source, target, redis, ...brokers].map((server) => server.stop()));
    rmSync(this.folder, { recursive: true });
  }
}
