import { type Config, databaseOf, type QueueMapConfig } from '../../libs/config/config.ts';
import type { Control } from '../../libs/control/control.ts';
import { readSubscriptions } from '../../libs/control/targets.ts';
import { createJob, readJobs } from '../../libs/jobs/store.ts';
import { nodesOfLoad } from '../../libs/load/handover.ts';
import { loadable, type Subscription } from '../../libs/model/subscription.ts';
import { leadHere } from '../../libs/operations/run-job.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import { pause, type Scope } from '../../libs/runtime/scope.ts';

const POLL_MS = 500;

/** Sees to it that a queue map has a load job for as long as tables wait for one. With no Redis, it runs the job too. */
export class Loader {
  private running = false;
  private wanted = false;

  constructor(
    private readonly scope: Scope,
    private readonly context: { config: Config; map: QueueMapConfig; control: Control; log: Logger },
  ) {}

  load(subscriptions: Subscription[]): void {
    this.wanted = loadable(subscriptions).length > 0;
    if (!this.wanted || this.running) return;
    this.running = true;
    this.scope.spawn(this.loadAll(nodesOfLoad(this.context, loadable(subscriptions))));
  }

  private async loadAll(nodes: string[]): Promise<void> {
    const { config, map, control, log } = this.context;
    const { signal } = this.scope;
    const unknown = nodes.filter((node) => !databaseOf(config, node).hasUrl);
    const loadsHere = !config.redis && unknown.length === 0;
    if (!config.redis && !loadsHere) {
      log.warn(
        `Tables are waiting for their load, which needs the URL of ${unknown.join(' and ')}. Run apply with it until they are active, or run \`qrelay jobs\`.`,
      );
    }
    while (!signal.aborted) {
      this.wanted = false;
      // In this order, since a job that has just ended has left no table of its own loading.
      const [open] = await readJobs(control, map, { kind: 'load', openOnly: true });
      const waiting = loadable(await readSubscriptions(control, map.queue)).length > 0;
      if (!waiting && !this.wanted) break;
      if (!waiting) continue;
      const { id } = open ?? (await createJob(control, map, 'load', {}));
      if (loadsHere) await leadHere(signal, { config, map, id, log });
      await pause(POLL_MS, signal);
    }
    this.running = false;
  }
}
