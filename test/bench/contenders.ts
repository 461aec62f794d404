import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type TestDatabase, uniqueName } from '../support/database.ts';
import { Qrelay, until } from '../support/qrelay.ts';
import { delayProxy } from './delay-proxy.ts';
import type { Rig } from './rig.ts';

/** One replication from the source to one target, subscribed and ready to be let go. */
export interface Entry {
  /** Returns the ids of any processes of its own. */
  start(): Promise<Record<string, number>>;
  /** Stops it and removes its slot. */
  finish(): Promise<void>;
}

export interface Contender {
  name: string;
  /** SQL for its target before it subscribes. */
  alterTarget?: string;
  /** What of the source its target must equal, as a condition on each table's rows. */
  comparedWhere?: Record<string, string>;
  /** Queries at the source and at the target that must give the same rows, in place of a table's own. */
  compared?: Record<string, [source: string, target: string]>;
  /** With `load`, it also copies the rows that the source has. */
  subscribe(rig: Rig, source: TestDatabase, target: TestDatabase, load?: boolean): Promise<Entry>;
}

/** PostgreSQL's own logical replication, with its default asynchronous commit. */
export const peer: Contender = {
  name: 'PostgreSQL',
  async subscribe(_rig, source, target, load = false) {
    const name = uniqueName('peer');
    await source.query(
      `CREATE PUBLICATION ${name} FOR TABLE ${await source.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}`,
    );
    await target.query(
      `CREATE SUBSCRIPTION ${name} CONNECTION '${source.url}' PUBLICATION ${name} WITH (enabled = false, copy_data = ${load})`,
    );
    return {
      start: () => target.query(`ALTER SUBSCRIPTION ${name} ENABLE`).then(() => ({})),
      finish: () => target.each(`DROP SUBSCRIPTION ${name}`),
    };
  },
};

export interface QrelayOptions extends Pick<Contender, 'alterTarget' | 'comparedWhere' | 'compared'> {
  embedded?: boolean;
  map?: object;
  rules?: object;
  /** Rules that come before the one for all tables. */
  first?: object[];
  /** Makes the top-level settings that stand in place of the one queue map. */
  group?(name: string, flow: object): object;
  roundTripMs?: number;
}

export class Installation {
  /** One of its own makes it a separate installation, with its own slot. */
  readonly controlSchema = uniqueName('asn');
  private readonly folder = mkdtempSync(join(tmpdir(), 'qrelay-bench-'));
  private readonly services: Qrelay[] = [];

  constructor(
    private readonly rig: Rig,
    config: object,
  ) {
    writeFileSync(join(this.folder, 'qrelay.yaml'), stringify({ controlSchema: this.controlSchema, ...config }));
  }

  async run(...args: string[]): Promise<void> {
    const { code, output } = await new Qrelay(args, { cwd: this.folder }).result();
    if (code !== 0) throw new Error(`qrelay ${args[0]} failed: ${output}`);
  }

  serve(service: string): Qrelay {
    const { profile } = this.rig;
    const nodeFlags = profile ? ['--cpu-prof', `--cpu-prof-dir=${join(profile, service)}`] : [];
    this.services.push(new Qrelay([service], { cwd: this.folder, nodeFlags }));
    return this.services.at(-1);
  }

  async remove(): Promise<void> {
    await Promise.all(this.services.map((service) => service.kill('SIGTERM')));
    for (const { stderr } of this.services)
      for (const line of stderr.match(/.*"level":"(warn|error)".*/g) ?? []) console.error(line);
    await this.run('teardown', '--yes');
    rmSync(this.folder, { recursive: true });
  }
}

export function qrelay(
  name: string,
  { embedded, map, rules, first = [], group, roundTripMs, ...rest }: QrelayOptions = {},
): Contender {
  return {
    name,
    ...rest,
    async subscribe(rig, source, target, load = false) {
      const proxies = roundTripMs
        ? await Promise.all([target.url, rig.broker.url].map((url) => delayProxy(url, roundTripMs)))
        : [];
      const [to, broker] = roundTripMs ? proxies.map(({ url }) => url) : [target.url, rig.broker.url];
      const subscriptions = [...first, { table: 'public.*', ...rules }].map((rule) => ({
        load: load ? 'auto' : 'none',
        ...rule,
      }));
      const mapName = uniqueName('bench');
      const installation = new Installation(rig, {
        ...(embedded ? {} : { broker }),
        databases: { from: source.url, to },
        ...(group?.(mapName, { subscriptions, ...map }) ?? {
          queueMaps: { [mapName]: { source: 'from', target: 'to', subscriptions, ...map } },
        }),
      });
      await installation.run('setup');
      return {
        async start() {
          if (embedded) return { qrelay: installation.serve('run').child.pid };
          const apply = installation.serve('apply');
          await until(async () => (await apply.get('/readyz')).ok);
          return { capture: installation.serve('capture').child.pid, apply: apply.child.pid };
        },
        async finish() {
          await installation.remove();
          for (const proxy of proxies) proxy.close();
        },
      };
    },
  };
}
