import { type Config, databaseOf } from '../../libs/config/config.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import { captureMetrics } from './monitor.ts';
import { CaptureSession } from './session.ts';

/** Captures from the named databases until the signal aborts, or a STOP signal arrives. */
export function runCapture(
  config: Config,
  sources: string[],
  transport: Transport,
  service: ServiceContext,
): Promise<void> {
  for (const name of sources) databaseOf(config, name).url();
  const metrics = captureMetrics(service.metrics, sources);
  return Scope.run(service.signal, async (scope) => {
    for (const name of sources) {
      const log = service.log.child({ service: 'capture', source: name });
      const setReady = (ready: boolean) => service.readiness.set(`capture ${name}`, ready);
      const context = {
        config,
        database: databaseOf(config, name),
        transport,
        log,
        metrics,
        setReady,
        shutDown: scope.end,
      };
      scope.spawn(supervise(scope.signal, log, (session) => CaptureSession.run(session, context), setReady));
    }
    await scope.ended;
  });
}
