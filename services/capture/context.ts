import type { Config, DatabaseConfig } from '../../libs/config/config.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { Transport } from '../../libs/transport/transport.ts';
import type { CaptureMetrics } from './monitor.ts';

/** What every session of one source shares. */
export interface SourceContext {
  config: Config;
  database: DatabaseConfig;
  transport: Transport;
  log: Logger;
  metrics: CaptureMetrics;
  setReady(ready: boolean): void;
  /** Ends the process, as a STOP signal asks. */
  shutDown(): void;
}
