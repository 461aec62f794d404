import pLimit from 'p-limit';
import { type Config, databaseOf, type QueueMapConfig } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import { openTarget } from '../../libs/control/lookup.ts';
import { LEAD } from '../../libs/jobs/job.ts';
import { readJobs } from '../../libs/jobs/store.ts';
import { findVacancies, type Vacancy } from '../../libs/jobs/vacancies.ts';
import { messageOf } from '../../libs/model/errors.ts';
import { leadHere, takeSeat } from '../../libs/operations/run-job.ts';
import { pause, Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import { jobMetrics, type Measure } from './metrics.ts';

const POLL_MS = 500;

type Offer = (vacancy: Vacancy, map: QueueMapConfig) => Promise<void>;

/** Runs the jobs that the control tables hold, until the signal aborts. */
export function runJobs(config: Config, service: ServiceContext): Promise<void> {
  for (const { source, target } of config.queueMaps)
    for (const name of [source, target]) databaseOf(config, name).url();
  const context = { ...service, log: service.log.child({ service: 'jobs' }) };
  const measure = jobMetrics(service.metrics);
  if (config.queueMaps.length === 0) service.readiness.set('jobs', true);
  return Scope.run(service.signal, async (scope) => {
    const offer = (config.redis ? throughRedis : inProcess)(scope, config, context);
    for (const map of config.queueMaps) scope.spawn(watch(scope.signal, config, map, context, offer, measure));
    await scope.ended;
  });
}

/** Offers every vacant seat again and again, which is why neither a kill nor an empty Redis loses anything. */
function watch(
  signal: AbortSignal,
  config: Config,
  map: QueueMapConfig,
  service: ServiceContext,
  offer: Offer,
  measure: Measure,
) {
  const setReady = (ready: boolean) => service.readiness.set(`jobs ${map.name}`, ready);
  const session = async (scope: Scope) => {
    const { control } = await openTarget(scope.own(new Connections(config)), map);
    for (setReady(true); !scope.signal.aborted; await pause(POLL_MS, scope.signal)) {
      const open = await readJobs(control, map, { openOnly: true });
      measure(map.name, open);
      for (const vacancy of await findVacancies(control, map, open)) await offer(vacancy, map);
    }
  };
  return supervise(signal, service.log, session, setReady);
}

function inProcess(scope: Scope, config: Config, { log }: ServiceContext): Offer {
  const inTurn = pLimit(config.jobs.concurrency);
  const taken = new Set<string>();
  return async ({ job: { id }, seat }, map) => {
    if (seat !== LEAD || taken.has(id)) return;
    taken.add(id);
    scope.spawn(inTurn(() => leadHere(scope.signal, { config, map, id, log })).finally(() => taken.delete(id)));
  };
}

/** Seats belong to the service and not to a connection to Redis, so work that has begun goes on through an outage. */
function throughRedis(scope: Scope, config: Config, { log, readiness }: ServiceContext): Offer {
  let offer: ((vacancy: Vacancy) => Promise<void>) | undefined;
  const setReady = (ready: boolean) => readiness.set('redis', ready);
  const session = async (connected: Scope) => {
    const { openJobQueue } = await import('../../libs/jobs/redis.ts');
    const add = await openJobQueue(connected, config, async ({ map: name, id, seat }) => {
      const map = config.queueMaps.find((candidate) => candidate.name === name);
      if (!map) return;
      const attempt = takeSeat(scope.signal, { config, map, id, seat, shared: true, log }).catch((error) =>
        log.warn(`Job ${id}: ${messageOf(error)} (retrying)`),
      );
      scope.spawn(attempt);
      await attempt;
    });
    offer = (vacancy) => Promise.race([add(vacancy).catch(connected.fail), connected.ended]);
    setReady(true);
    log.info('Taking jobs from Redis.');
    await connected.ended;
    offer = undefined;
  };
  scope.spawn(supervise(scope.signal, log, session, setReady));
  return async (vacancy) => offer?.(vacancy);
}
