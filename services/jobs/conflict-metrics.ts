import sql from 'sql-template-tag';
import { type Config, loopingMaps, type QueueMapConfig } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import type { Control } from '../../libs/control/control.ts';
import { EXCEPTIONS } from '../../libs/control/exceptions.ts';
import { openTarget } from '../../libs/control/lookup.ts';
import { countUnsettled } from '../../libs/operations/topology.ts';
import { metricFactory } from '../../libs/runtime/metrics.ts';
import { pause } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';

/**
 * Reports on those of the maps whose changes come back. It reads their targets and takes no lease, so that apply
 * shows conflicts piling up when nothing compares them, and repairs count whichever process made them.
 */
export async function measureConflicts(
  config: Config,
  maps: QueueMapConfig[],
  { signal, log, metrics }: ServiceContext,
) {
  const { counter, gauge } = metricFactory(metrics, 'qrelay_conflicts');
  const unsettled = gauge('unsettled', "Conflicts whose rows are still to be compared with the other end's.", 'map');
  const oldest = gauge('oldest_unsettled_seconds', 'The age of the oldest of those, or 0.', 'map');
  const diverged = counter('diverged_total', 'Rows that still differed after their conflict.', 'map');

  const measure = (map: QueueMapConfig) => {
    const labels = { map: map.name };
    let countedUpTo: string | undefined;
    return supervise(signal, log.child({ service: 'jobs' }), async (scope) => {
      // A stale value would look like a measurement.
      scope.own({ close: () => [unsettled, oldest].map((one) => one.remove(labels)) });
      const { control } = await openTarget(scope.own(new Connections(config)), map);
      for (; !scope.signal.aborted; await pause(config.monitorSeconds * 1000, scope.signal)) {
        const { count, last } = await divergedAfter(control, map.queue, countedUpTo);
        diverged.inc(labels, countedUpTo === undefined ? 0 : count);
        countedUpTo = last;
        oldest.set(labels, await oldestUnsettledSeconds(control, map.queue));
        unsettled.set(labels, await countUnsettled(control, map.queue));
      }
    });
  };
  const looping = loopingMaps(config.queueMaps);
  await Promise.all(maps.filter((map) => looping.includes(map)).map(measure));
}

async function divergedAfter(control: Control, queue: string, id = '0') {
  const match = sql`recvq = ${queue} AND reason = 'DIVERGED' AND exception_id > ${id}`;
  const [row] = await control.select(EXCEPTIONS, match, { columns: 'COUNT(*) AS total, MAX(exception_id) AS newest' });
  return { count: Number(row!.total), last: row!.newest ?? id };
}

async function oldestUnsettledSeconds(control: Control, queue: string): Promise<number> {
  const columns = `${control.session.dialect.micros('exception_time')} AS micros`;
  const [row] = await control.select(
    EXCEPTIONS,
    { recvq: queue, unsettled: 'Y' },
    { columns, order: 'exception_id', limit: 1 },
  );
  return row ? Math.max(0, Date.now() / 1000 - Number(row.micros) / 1e6) : 0;
}
