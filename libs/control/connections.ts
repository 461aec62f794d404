import { type Config, databaseOf } from '../config/config.ts';
import type { Database } from '../engines/engine.ts';
import { connect } from '../engines/registry.ts';
import { Control } from './control.ts';

/** A command's connections, each opened when it is first needed. */
export class Connections {
  constructor(
    readonly config: Config,
    private readonly opened = new Map<string, Promise<Database>>(),
  ) {}

  /** The same connections, for a configuration with the same databases. */
  under(config: Config): Connections {
    return new Connections(config, this.opened);
  }

  static async use<T>(config: Config, body: (connections: Connections) => Promise<T>): Promise<T> {
    const connections = new Connections(config);
    return body(connections).finally(() => connections.close());
  }

  async control(database: string): Promise<Control<Database>> {
    const opening = this.opened.get(database) ?? connect(databaseOf(this.config, database).url());
    this.opened.set(database, opening);
    return new Control(await opening, this.config.controlSchema);
  }

  /** They open again if they are used afterwards. */
  async close(): Promise<void> {
    const all = [...this.opened.values()];
    this.opened.clear();
    await Promise.allSettled(all.map(async (opening) => (await opening).close()));
  }
}
