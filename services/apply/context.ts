import type { Config, QueueMapConfig } from '../../libs/config/config.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import type { ApplyMonitor } from './monitor.ts';

/** What every session of one queue map shares. */
export interface MapContext {
  config: Config;
  map: QueueMapConfig;
  transport: Transport;
  log: Logger;
  monitor: ApplyMonitor;
  setReady(ready: boolean): void;
}
