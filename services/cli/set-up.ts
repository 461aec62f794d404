import { setTimeout } from 'node:timers/promises';
import type { Config } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import { DatabaseError } from '../../libs/engines/engine.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { SetupOptions } from '../../libs/setup/options.ts';
import { planSetup } from '../../libs/setup/setup.ts';

const TRIES = 5;
const RETRY_MS = 500;

/** The setup that precedes the services. It starts again if it loses a connection, as they would. */
export async function setUp(config: Config, options: SetupOptions, log: Logger): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await Connections.use(config, async (connections) => {
        for await (const plan of planSetup(connections, options)) {
          for (const notice of plan.notices) log.warn(notice);
          await plan.run(({ place, summary }) => log.info(`${place}: ${summary}`));
        }
      });
    } catch (error) {
      if (!(error instanceof DatabaseError && error.transient) || tries === TRIES) throw error;
      log.warn(`Setup was cut short: ${error.message} (retrying)`);
      await setTimeout(RETRY_MS);
    }
  }
}
