import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Config, QueueMapConfig } from '../../libs/config/config.ts';
import { command } from '../../libs/control/advice.ts';
import { messageOf, UsageError } from '../../libs/model/errors.ts';
import { serveProbes } from '../../libs/runtime/http.ts';
import { createLogger } from '../../libs/runtime/log.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import { Readiness, type ServiceContext } from '../../libs/runtime/service.ts';
import type { SetupOptions } from '../../libs/setup/options.ts';
import { openTransport } from '../../libs/transport/open.ts';
import { runApply } from '../apply/service.ts';
import { runCapture } from '../capture/service.ts';
import { runAlerts } from '../jobs/alerts.ts';
import { measureConflicts } from '../jobs/conflict-metrics.ts';
import { runReconciling } from '../jobs/reconciling.ts';
import { runSchedules } from '../jobs/schedules.ts';
import { runJobs } from '../jobs/service.ts';
import { showLoadProgress } from './load-progress.ts';
import { setUp } from './set-up.ts';

/** Stopping cannot lose anything, so a service that is slow about it is simply left behind. */
const SHUTDOWN_MS = 5000;

export interface ServeOptions {
  host: string;
  port: number;
  logLevel: string;
}

export interface Services {
  setup?: SetupOptions;
  sources: string[];
  maps: QueueMapConfig[];
  jobs?: boolean;
  admin?: boolean;
}

/** Runs the services until the process is told to stop, or one of them ends. */
export async function serve(
  config: Config,
  { setup, sources, maps, jobs, admin }: Services,
  options: ServeOptions,
): Promise<void> {
  const log = await createLogger(options.logLevel);
  const metrics = new Registry();
  // The default samples the event loop every 10 ms, which is most of an idle process's work.
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 500 });
  const stop = new AbortController();
  const transport = await openTransport(config);
  const site = admin ? (await import('../admin/service.ts')).adminSite(config) : undefined;
  if (setup) await setUp(config, setup, log);
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      log.info(
        sources.length > 0
          ? `Stopping. The source keeps its log for capture until: ${command(config, 'teardown')}`
          : 'Stopping.',
      );
      stop.abort();
      setTimeout(() => process.exit(), SHUTDOWN_MS);
    });
  }
  await Scope.run(stop.signal, async (scope) => {
    const context: ServiceContext = { signal: scope.signal, log, metrics, readiness: new Readiness() };
    scope.own(await serveProbes(context, options, site?.(context)));
    // A closed pipe never opens again, so retrying a publication to it would only hold the source's log.
    process.stdout.once('error', () =>
      scope.fail(new Error('Standard output is closed. What it did not take is sent at the next start.')),
    );
    if (maps.length > 0) scope.spawn(runApply(config, maps, transport, context).then(scope.end));
    if (sources.length > 0) scope.spawn(runCapture(config, sources, transport, context).then(scope.end));
    for (const run of jobs ? [runJobs, runSchedules, runAlerts] : []) scope.spawn(run(config, context));
    if (jobs || (maps.length > 0 && !config.redis)) scope.spawn(runReconciling(config, context));
    scope.spawn(measureConflicts(config, jobs ? config.queueMaps : maps, context));
    if (maps.length > 0) scope.spawn(showLoadProgress({ ...config, queueMaps: maps }, scope.signal));
    await scope.ended;
  }).catch((error) => {
    if (error instanceof UsageError) throw error;
    log.error(messageOf(error));
    process.exitCode = 1;
  });
}
