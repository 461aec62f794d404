import { databaseOf } from '../config/config.ts';
import { readSubscriptions } from '../control/targets.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Scope } from '../runtime/scope.ts';
import { supervise } from '../runtime/supervise.ts';
import { type LoadContext, loadTables } from './load-tables.ts';

/** Runs a queue map's loads beside its apply, and tries again after whatever goes wrong. */
export class Loader {
  private running = false;
  private wanted = false;
  private spilling = new Set<string>();

  constructor(
    private readonly scope: Scope,
    private readonly context: LoadContext,
  ) {}

  /** Call once the agents spill for these subscriptions. */
  load(subscriptions: Subscription[]): void {
    this.spilling = new Set(subscriptions.filter(({ state }) => state === 'loading').map(({ name }) => name));
    this.wanted = this.spilling.size > 0;
    if (!this.wanted || this.running) return;
    const { config, map, log } = this.context;
    if (!databaseOf(config, map.source).hasUrl) {
      log.warn(
        `Tables are waiting for their load, which needs the URL of ${map.source}. Run apply with it until they are active.`,
      );
      return;
    }
    this.running = true;
    this.scope.spawn(this.loadAll());
  }

  private async loadAll(): Promise<void> {
    const { control, map, log } = this.context;
    const done = new AbortController();
    await supervise(AbortSignal.any([this.scope.signal, done.signal]), log, async (scope) => {
      this.wanted = false;
      const stored = await readSubscriptions(control, map.queue);
      const waiting = stored.filter(({ name, state }) => state === 'loading' && this.spilling.has(name));
      if (waiting.length > 0) return loadTables(scope, this.context, waiting);
      if (this.wanted) return;
      this.running = false;
      done.abort();
    });
  }
}
