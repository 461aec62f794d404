import type { Registry } from 'prom-client';
import { type Control, instant, NOW } from '../../libs/control/control.ts';
import type { Installation } from '../../libs/control/installations.ts';
import { SEND_QUEUES, SUBS } from '../../libs/control/send-queues.ts';
import { formatPosition } from '../../libs/model/position.ts';
import { LeasedGauges, metricFactory } from '../../libs/runtime/metrics.ts';
import type { Scope } from '../../libs/runtime/scope.ts';
import { watchDepth } from '../../libs/transport/depth-watch.ts';
import type { SourceContext } from './context.ts';
import type { Feed } from './feed.ts';
import type { LogReader } from './log-reader.ts';
import { type Counts, noCounts } from './open-lane.ts';

export function captureMetrics(registry: Registry, sources: string[]) {
  const { counter, gauge } = metricFactory(registry, 'qrelay_capture');
  const active = gauge(
    'active',
    '1 in the process that holds the lease, 0 in one that stands by or cannot work.',
    'source',
  );
  for (const source of sources) active.set({ source }, 0);
  return {
    active,
    depth: gauge('queue_depth', 'Messages that the broker has not delivered.', 'map'),
    rows_published: counter('rows_total', 'Row changes sent.', 'map'),
    trans_published: counter('transactions_total', 'Transactions sent.', 'map'),
    mq_messages: counter('messages_total', 'Messages sent.', 'map'),
    mq_bytes: counter('bytes_total', 'Bytes sent.', 'map'),
    heldUp: gauge('queue_held_up', '1 while the queue is not taking messages.', 'map'),
    retained: gauge('retained_log_bytes', 'Log that the source keeps for capture.', 'source'),
    retainedWarning: gauge('retained_log_warning_bytes', 'The retainedLogWarningMb setting.', 'source'),
    outOfSync: gauge('subscriptions_out_of_sync', 'Tables whose changes are not all in the log.', 'map'),
    commitTime: gauge(
      'last_commit_timestamp_seconds',
      'When the source committed the last transaction read.',
      'source',
    ),
  };
}

export type CaptureMetrics = ReturnType<typeof captureMetrics>;

/** Counts one source's work, for Prometheus and for the monitor tables. */
export class CaptureMonitor {
  private readonly unwritten = new Map<string, Counts>();
  private readonly metrics: CaptureMetrics;
  private readonly source: string;
  private readonly gauges: LeasedGauges;

  /** The scope is the one that holds the lease. */
  constructor(scope: Scope, { metrics, database, config, transport }: SourceContext) {
    const source = database.name;
    this.metrics = metrics;
    this.source = source;
    this.gauges = new LeasedGauges(scope, metrics.active, { source });
    this.gauges.set(metrics.retainedWarning, { source }, config.retainedLogWarningMb * 2 ** 20);
    // Apply reports it too, but depth matters most when apply is down.
    for (const { name: map, queue } of config.queueMaps.filter((map) => map.source === source)) {
      const everyMs = config.monitorSeconds * 1000;
      watchDepth(scope, { transport, queue, everyMs }, (depth) => this.gauges.set(metrics.depth, { map }, depth));
    }
  }

  /** Takes over what the feeds have counted, since a metric is too slow to touch for every message. */
  collect(feeds: Map<string, Feed>, reader: LogReader | undefined): void {
    this.gauges.clear(this.metrics.heldUp);
    for (const [queue, { name: map, counts, holdUp }] of feeds) {
      const sums = this.unwritten.get(queue) ?? noCounts();
      this.unwritten.set(queue, sums);
      for (const key of Object.keys(counts) as (keyof Counts)[]) {
        this.metrics[key].inc({ map }, counts[key]);
        sums[key] += counts[key];
        counts[key] = 0;
      }
      this.gauges.set(this.metrics.heldUp, { map }, Number(holdUp !== null));
    }
    if (reader?.transaction.commitTime)
      this.gauges.set(this.metrics.commitTime, { source: this.source }, reader.transaction.commitTime / 1e6);
  }

  /** Also when idle: a missing row is how SQL users tell that capture is down. */
  async writeRows(
    control: Control,
    installation: Installation,
    feeds: Feed[],
    reader: LogReader | undefined,
    retainedBytes: number,
  ) {
    this.gauges.set(this.metrics.retained, { source: this.source }, retainedBytes);
    const queues = [...this.unwritten].map(([sendq, counts]) => ({ monitor_time: NOW, sendq, ...counts }));
    this.unwritten.clear();
    const row = {
      monitor_time: NOW,
      installation: installation.id,
      current_log_time: instant(reader?.transaction.commitTime || undefined),
      current_memory: process.memoryUsage.rss(),
      rows_processed: reader?.rows ?? 0,
      trans_processed: reader?.transactions ?? 0,
      queues_in_error: feeds.filter((feed) => feed.holdUp).length,
      retained_bytes: retainedBytes,
      restart_seq: installation.released === null ? null : formatPosition(installation.released),
      current_seq: reader && formatPosition(reader.transaction.position),
    };
    if (reader) reader.rows = reader.transactions = 0;
    await control.insert('ibmqrep_capmon', [row]);
    await control.insert('ibmqrep_capqmon', queues);
    await this.countOutOfSync(control, installation);
  }

  private async countOutOfSync(control: Control, installation: Installation): Promise<void> {
    const { gauges, metrics } = this;
    const queues = await control.select(
      SEND_QUEUES,
      { installation: installation.id },
      { columns: 'sendq, pubqmapname' },
    );
    const marked = await control.select(SUBS, { state: 'I' }, { columns: 'sendq' });
    gauges.clear(metrics.outOfSync);
    for (const { sendq, pubqmapname } of queues)
      gauges.set(metrics.outOfSync, { map: pubqmapname! }, marked.filter((row) => row.sendq === sendq).length);
  }
}
