import type { Registry } from 'prom-client';
import { type Control, instant, NOW } from '../../libs/control/control.ts';
import { countOpenExceptions } from '../../libs/control/exceptions.ts';
import { readCheckpoint } from '../../libs/control/receive-queues.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { STATE_CODES, type Subscription } from '../../libs/model/subscription.ts';
import { metricFactory, setOrRemove } from '../../libs/runtime/metrics.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import { watchDepth } from '../../libs/transport/depth-watch.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import type { Inbox } from './inbox.ts';
import type { Job, Outcome } from './protocol.ts';

export function applyMetrics(registry: Registry) {
  const { counter, gauge, seconds } = metricFactory(registry, 'qrelay_apply');
  return {
    transactions: counter('transactions_total', 'Source transactions applied.', 'map'),
    rows: counter('rows_total', 'Row changes handled.', 'map', 'table', 'operation'),
    exceptions: counter('exceptions_total', 'Exceptions recorded.', 'map', 'reason'),
    dependencyWaits: counter('dependency_waits_total', 'Groups that waited for the rows of an older group.', 'map'),
    latency: seconds(
      'latency_seconds',
      "From the source's commit to the target's, for the newest transaction of each group.",
      'map',
    ),
    commitTime: gauge(
      'last_commit_timestamp_seconds',
      'When the source committed the last applied transaction.',
      'map',
    ),
    running: gauge('queue_running', '0 while the queue is stopped.', 'map'),
    active: gauge('active', '1 in the process that holds the lease, 0 in one that stands by or cannot work.', 'map'),
    depth: gauge('queue_depth', 'Messages that the broker has not delivered.', 'map'),
    held: gauge('held_messages', 'Messages delivered and not yet applied.', 'map'),
    openExceptions: gauge('open_exceptions', 'Exceptions that nobody has settled.', 'map'),
    subscriptions: gauge('subscriptions', 'Subscriptions in each state.', 'map', 'state'),
  };
}

export type ApplyMetrics = ReturnType<typeof applyMetrics>;

const noCounts = () => ({
  trans_applied: 0,
  rows_applied: 0,
  rows_not_applied: 0,
  key_dependencies: 0,
  monster_trans: 0,
  spilled_rows: 0,
});

/** Counts one queue's work, for Prometheus and for the monitor table. */
export class ApplyMonitor {
  private counts = noCounts();
  private timings = { jobs: 0, latencyMs: 0, writeMs: 0 };

  constructor(
    private readonly metrics: ApplyMetrics,
    private readonly map: string,
    private readonly queue: string,
  ) {
    metrics.active.set({ map }, 0);
  }

  /** The gauges go when the scope ends, so that a standby does not repeat what it saw when it was active. */
  activate(scope: Scope, transport: Transport, everyMs: number): void {
    const { metrics, map, queue } = this;
    scope.own({
      close() {
        metrics.active.set({ map }, 0);
        const { commitTime, running, depth, held, openExceptions, subscriptions } = metrics;
        for (const gauge of [commitTime, running, depth, held, openExceptions]) gauge.remove({ map });
        for (const state of Object.keys(STATE_CODES)) subscriptions.remove({ map, state });
      },
    });
    metrics.active.set({ map }, 1);
    watchDepth(scope, { transport, queue, everyMs }, (depth) => setOrRemove(metrics.depth, { map }, depth));
  }

  setRunning(running: boolean): void {
    this.metrics.running.set({ map: this.map }, Number(running));
  }

  setSubscriptions(subscriptions: Subscription[]): void {
    for (const state of Object.keys(STATE_CODES)) {
      this.metrics.subscriptions.set(
        { map: this.map, state },
        subscriptions.filter((one) => one.state === state).length,
      );
    }
  }

  committed(job: Job, outcome: Outcome, waited: boolean): void {
    const { metrics, map, counts, timings } = this;
    const transactions = outcome.stop || job.kind === 'drain' ? 0 : job.kind === 'group' ? job.transactions : 1;
    metrics.transactions.inc({ map }, transactions);
    for (const [table, operation, count] of outcome.rows) {
      metrics.rows.inc({ map, table, operation }, count);
      counts.rows_applied += count;
    }
    for (const [reason, count] of Object.entries(outcome.exceptions)) metrics.exceptions.inc({ map, reason }, count);
    if (waited) metrics.dependencyWaits.inc({ map });
    counts.trans_applied += transactions;
    counts.rows_not_applied += outcome.notApplied;
    counts.key_dependencies += Number(waited);
    counts.monster_trans += Number(job.kind === 'large');
    counts.spilled_rows += outcome.spilled;
    if (job.commitTime === undefined || outcome.stop) return;
    const latencyMs = Math.max(0, Date.now() - job.commitTime / 1000);
    metrics.latency.observe({ map }, latencyMs / 1000);
    metrics.commitTime.set({ map }, job.commitTime / 1e6);
    timings.jobs++;
    timings.latencyMs += latencyMs;
    timings.writeMs += outcome.writeMs;
  }

  /** Also when idle: a missing row is how SQL users tell that apply is down. */
  async writeRow(control: Control, inbox: Inbox | undefined): Promise<void> {
    const { metrics, map, queue, counts, timings } = this;
    this.counts = noCounts();
    this.timings = { jobs: 0, latencyMs: 0, writeMs: 0 };
    const mean = (total: number) => (timings.jobs === 0 ? null : Math.round(total / timings.jobs));
    const { position, commitTime } = await readCheckpoint(control, queue);
    metrics.held.set({ map }, inbox?.depth ?? 0);
    metrics.openExceptions.set({ map }, await countOpenExceptions(control, queue));
    await control.insert('ibmqrep_applymon', [
      {
        monitor_time: NOW,
        recvq: queue,
        current_memory: inbox?.spool.memoryBytes ?? 0,
        qdepth: inbox?.depth ?? 0,
        end2end_latency: mean(timings.latencyMs),
        apply_latency: mean(timings.writeMs),
        oldest_trans: instant(commitTime),
        oldest_commit_lsn: formatPosition(position),
        ...counts,
      },
    ]);
  }
}
