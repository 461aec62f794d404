import type { Registry } from 'prom-client';
import { type Control, instant, NOW } from '../../libs/control/control.ts';
import { countOpenExceptions } from '../../libs/control/exceptions.ts';
import { readCheckpoint } from '../../libs/control/receive-queues.ts';
import { TableActivity } from '../../libs/control/table-activity.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { STATE_CODES, type Subscription } from '../../libs/model/subscription.ts';
import { LeasedGauges, metricFactory } from '../../libs/runtime/metrics.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import { watchDepth } from '../../libs/transport/depth-watch.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import type { Inbox } from './inbox.ts';
import { LatencyMeans, STAGES, splitLatency } from './latency.ts';
import type { Arrival, Job, Outcome } from './protocol.ts';

export function applyMetrics(registry: Registry) {
  const { counter, gauge, seconds } = metricFactory(registry, 'qrelay_apply');
  return {
    active: gauge('active', '1 in the process that holds the lease, 0 in one that stands by or cannot work.', 'map'),
    transactions: counter('transactions_total', 'Source transactions applied.', 'map'),
    rows: counter('rows_total', 'Row changes handled.', 'map', 'table', 'operation'),
    exceptions: counter('exceptions_total', 'Exceptions recorded.', 'map', 'reason'),
    dependencyWaits: counter('dependency_waits_total', 'Groups that waited for the rows of an older group.', 'map'),
    latency: seconds(
      'latency_seconds',
      "From the source's commit to the target's, for the newest transaction of each group.",
      'map',
    ),
    stageLatency: seconds(
      'stage_latency_seconds',
      'The same latency, split into capture, queue and apply.',
      'map',
      'stage',
    ),
    /** What only the active process knows. */
    state: {
      commitTime: gauge(
        'last_commit_timestamp_seconds',
        'When the source committed the last applied transaction.',
        'map',
      ),
      running: gauge('queue_running', '0 while the queue is stopped.', 'map'),
      depth: gauge('queue_depth', 'Messages that the broker has not delivered.', 'map'),
      held: gauge('held_messages', 'Messages delivered and not yet applied.', 'map'),
      openExceptions: gauge('open_exceptions', 'Exceptions that nobody has settled.', 'map'),
      subscriptions: gauge('subscriptions', 'Subscriptions in each state.', 'map', 'state'),
    },
  };
}

export type ApplyMetrics = ReturnType<typeof applyMetrics>;

const newInterval = () => ({
  counts: {
    trans_applied: 0,
    rows_applied: 0,
    rows_not_applied: 0,
    key_dependencies: 0,
    monster_trans: 0,
    spilled_rows: 0,
  },
  latencies: new LatencyMeans(),
  tables: new TableActivity(),
});

/** Counts one queue's work, for Prometheus and for the monitor tables. */
export class ApplyMonitor {
  private interval = newInterval();
  private gauges?: LeasedGauges;
  private depth?: number;

  constructor(
    private readonly metrics: ApplyMetrics,
    private readonly map: string,
    private readonly queue: string,
  ) {
    metrics.active.set({ map }, 0);
    // A counter that first appears at 1 shows no increase.
    for (const counter of [metrics.transactions, metrics.dependencyWaits]) counter.inc({ map }, 0);
  }

  /** Call on taking the lease, with the scope that holds it. */
  activate(scope: Scope, transport: Transport, everyMs: number): void {
    const { metrics, map, queue } = this;
    const gauges = new LeasedGauges(scope, metrics.active, { map });
    this.gauges = gauges;
    watchDepth(scope, { transport, queue, everyMs }, (depth) => {
      this.depth = depth;
      gauges.set(metrics.state.depth, { map }, depth);
    });
  }

  setRunning(running: boolean): void {
    this.set('running', Number(running));
  }

  setSubscriptions(subscriptions: Subscription[]): void {
    for (const state of Object.keys(STATE_CODES)) {
      const { length } = subscriptions.filter((one) => one.state === state);
      this.gauges?.set(this.metrics.state.subscriptions, { map: this.map, state }, length);
    }
  }

  committed(job: Job, outcome: Outcome, waited: boolean): void {
    const { metrics, map } = this;
    const { counts, tables } = this.interval;
    const transactions = outcome.stop || job.kind === 'drain' ? 0 : job.kind === 'group' ? job.transactions : 1;
    metrics.transactions.inc({ map }, transactions);
    for (const [table, operation, count] of outcome.rows) {
      metrics.rows.inc({ map, table, operation }, count);
      tables.add(table, operation, count);
      counts.rows_applied += count;
    }
    for (const [reason, count] of Object.entries(outcome.exceptions)) metrics.exceptions.inc({ map, reason }, count);
    if (waited) metrics.dependencyWaits.inc({ map });
    counts.trans_applied += transactions;
    counts.rows_not_applied += outcome.notApplied;
    counts.key_dependencies += Number(waited);
    counts.monster_trans += Number(job.kind === 'large');
    counts.spilled_rows += outcome.spilled;
    if (job.newest && !outcome.stop) this.time(job.newest, outcome.writeMs);
  }

  /** Also when idle: a missing row is how SQL users tell that apply is down. */
  async writeRow(control: Control, inbox: Inbox | undefined): Promise<void> {
    const { queue } = this;
    const { counts, latencies, tables } = this.interval;
    this.interval = newInterval();
    const { position, commitTime } = await readCheckpoint(control, queue);
    const held = inbox?.depth ?? 0;
    this.set('commitTime', commitTime && commitTime / 1e6);
    this.set('held', held);
    this.set('openExceptions', await countOpenExceptions(control, queue));
    await control.insert('ibmqrep_applymon', [
      {
        monitor_time: NOW,
        recvq: queue,
        current_memory: inbox?.spool.memoryBytes ?? 0,
        qdepth: held + (this.depth ?? 0),
        oldest_trans: instant(commitTime),
        oldest_commit_lsn: formatPosition(position),
        ...latencies.columns(),
        ...counts,
      },
    ]);
    await tables.store(control, queue);
  }

  private time({ envelope, receivedAt }: Arrival, writeMs: number): void {
    const { metrics, map } = this;
    const latency = splitLatency(envelope.commitTime / 1000, envelope.sentTime / 1000, receivedAt, Date.now());
    metrics.latency.observe({ map }, (latency.capture + latency.queue + latency.apply) / 1000);
    for (const stage of STAGES) metrics.stageLatency.observe({ map, stage }, latency[stage] / 1000);
    this.interval.latencies.add(latency, writeMs);
    this.set('commitTime', envelope.commitTime / 1e6);
  }

  private set(name: keyof ApplyMetrics['state'], value: number | undefined): void {
    this.gauges?.set(this.metrics.state[name], { map: this.map }, value);
  }
}
