import { type Config, databaseOf, type QueueMapConfig } from '../../libs/config/config.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import { ApplyMonitor, applyMetrics } from './monitor.ts';
import { ApplySession } from './session.ts';

/** Applies the queue maps until the signal aborts. */
export function runApply(
  config: Config,
  maps: QueueMapConfig[],
  transport: Transport,
  service: ServiceContext,
): Promise<void> {
  for (const map of maps) databaseOf(config, map.target).url();
  const metrics = applyMetrics(service.metrics);
  return Scope.run(service.signal, async (scope) => {
    for (const map of maps) {
      const log = service.log.child({ service: 'apply', map: map.name });
      const setReady = (ready: boolean) => service.readiness.set(`apply ${map.name}`, ready);
      const context = {
        config,
        map,
        transport,
        log,
        setReady,
        monitor: new ApplyMonitor(metrics, map.name, map.queue),
      };
      scope.spawn(supervise(scope.signal, log, (session) => ApplySession.run(session, context), setReady));
    }
    await scope.ended;
  });
}
