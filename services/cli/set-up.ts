import pRetry from 'p-retry';
import type { Config } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import { DatabaseError } from '../../libs/engines/engine.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { SetupOptions } from '../../libs/setup/options.ts';
import { planSetup } from '../../libs/setup/setup.ts';

const RETRIES = 4;
const RETRY_MS = 500;

/** The setup that precedes the services. It starts again if it loses a connection, as they would. */
export function setUp(config: Config, options: SetupOptions, log: Logger): Promise<void> {
  const attempt = () =>
    Connections.use(config, async (connections) => {
      for await (const plan of planSetup(connections, options)) {
        for (const notice of plan.notices) log.warn(notice);
        await plan.run(({ place, summary }) => log.info(`${place}: ${summary}`));
      }
    });
  return pRetry(attempt, {
    retries: RETRIES,
    minTimeout: RETRY_MS,
    factor: 1,
    shouldRetry({ error }) {
      const isCutShort = error instanceof DatabaseError && error.transient;
      if (isCutShort) log.warn(`Setup was cut short: ${error.message} (retrying)`);
      return isCutShort;
    },
  });
}
