import { setTimeout } from 'node:timers/promises';
import { expect, inject, onTestFinished } from 'vitest';
import { FaultyProxy } from '../chaos/proxy.ts';
import { TestDatabase } from './database.ts';
import { Flow, type Mode } from './flow.ts';
import { MariaDatabase } from './maria-database.ts';
import { seededIntegers } from './random.ts';

/** Databases called a, b, c and so on, which qrelay reaches through links that can be cut. */
export class Network {
  readonly nodes: Record<string, TestDatabase | MariaDatabase> = {};
  flow: Flow;
  private readonly links: FaultyProxy[] = [];

  /** `kinds` has a port for each MariaDB node, and 'pg' for the others. */
  static async create(mode: Mode, kinds: ('pg' | number)[]): Promise<Network> {
    const network = new Network();
    const servers = inject('servers');
    const all = await Promise.all(
      kinds.map((kind, i) =>
        kind === 'pg' ? TestDatabase.create(i % 2 ? servers.target : servers.source) : MariaDatabase.create(kind),
      ),
    );
    onTestFinished(async () => {
      for (const link of network.links) link.close();
      await Promise.allSettled(all.slice(2).map((node) => node.drop()));
    });
    const flow = Flow.between(mode, all[0], all[1]) as Flow;
    const databases = {};
    for (const [i, node] of all.entries()) {
      const name = 'abcdef'[i];
      const link = await FaultyProxy.start(Number(new URL(node.url).port));
      network.links.push(link);
      network.nodes[name] = node;
      databases[name] = link.route(node.url);
      if (node instanceof MariaDatabase) flow.settings.controlSchema = node.controlSchema;
    }
    // With no heartbeats, a checkpoint moves only when a queue has something to say.
    Object.assign(flow.settings, { databases, heartbeatSeconds: 3600 });
    network.flow = flow;
    return network;
  }

  get all() {
    return Object.values(this.nodes);
  }

  async everywhere(statement: string): Promise<void> {
    for (const node of this.all) await node.query(statement);
  }

  /** Queue maps, named for their ends, from entries such as `ab: [rules]`. */
  maps(entries: Record<string, object[] | object>) {
    return Object.fromEntries(
      Object.entries(entries).map(([ends, map]) => [
        `${ends}_${this.flow.map}`,
        { source: ends[0], target: ends[1], agents: 2, ...(Array.isArray(map) ? { subscriptions: map } : map) },
      ]),
    );
  }

  /** The rows of a query, as each node has them. */
  rows(query: string): Promise<string[][]> {
    return Promise.all(
      this.all.map(async (node) =>
        (await node.query(query)).map((row) => Object.values(row).map(String).join(' ')).sort(),
      ),
    );
  }

  async expectEverywhere(query: string, expected?: string[]): Promise<void> {
    const found = await this.rows(query);
    expect(found, query).toEqual(found.map(() => expected ?? found[0]));
  }

  exceptions(node: string, columns: string) {
    return this.nodes[node].query(`SELECT ${columns} FROM ${this.control}.ibmqrep_exceptions ORDER BY exception_id`);
  }

  async expectSilence(): Promise<void> {
    const checkpoints = () => this.rows(`SELECT recvq, src_commit_lsn FROM ${this.control}.qrelay_checkpoints`);
    // What `wait` has sent may still be on its way, but an echo would never end.
    for (let tries = 8, last = await checkpoints(); ; tries--) {
      await setTimeout(1000);
      const now = await checkpoints();
      if (tries === 0 || JSON.stringify(now) === JSON.stringify(last)) return expect(now).toEqual(last);
      last = now;
    }
  }

  /** Kills a service and starts it again, or cuts a node's link, this many times. */
  async harass(services, seed: number, faults: number): Promise<void> {
    const below = seededIntegers(seed);
    for (let fault = 0; fault < faults; fault++) {
      await setTimeout(900 + below(900));
      if (fault % 2) this.links[below(this.links.length)].harm('cut');
      else {
        const at = below(services.length);
        await services[at].kill();
        this.respawn(services, at);
      }
    }
  }

  /** `run` refuses to start if a cut meets its very first connection, since that looks like a wrong URL. */
  private respawn(services, at: number): void {
    const spawn = () => {
      services[at] = this.flow.spawn(services[at].child.spawnargs.at(-1));
    };
    spawn();
    const service = services[at];
    void service.exited.then((code) => code === 1 && /must be mended first/.test(service.stderr) && spawn());
  }

  private get control() {
    return this.flow.settings.controlSchema ?? 'asn';
  }
}
