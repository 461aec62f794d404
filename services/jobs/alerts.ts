import { openChannels } from '../../libs/alerts/channels.ts';
import { Watcher } from '../../libs/alerts/watcher.ts';
import type { Config } from '../../libs/config/config.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { KEEP_LEASE_MS } from '../../libs/schedules/lease.ts';

export async function runAlerts(config: Config, { signal, log, readiness }: ServiceContext): Promise<void> {
  const { alerts: settings } = config;
  if (!settings) return;
  const channels = openChannels(config, settings);
  const watcher = new Watcher(config, settings, channels, log.child({ service: 'alerts' }));
  // Closed only after its last round, so that what is being sent is also recorded, and not sent again.
  await Scope.run(signal, async (scope) => {
    for (const keepAlive of watcher.keepAlives) scope.every(KEEP_LEASE_MS, keepAlive);
    await watcher.round(scope.signal);
    readiness.set('alerts', true);
    scope.every(settings.checkSeconds * 1000, () => watcher.round(scope.signal));
    await scope.ended;
  }).finally(() => watcher.close());
}
