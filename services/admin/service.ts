import type { Config } from '../../libs/config/config.ts';
import type { Site } from '../../libs/runtime/http.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { Accounts } from './auth/accounts.ts';

/** Throws if the accounts are wrong, so it is called before anything is set up. */
export function adminSite(config: Config): (context: ServiceContext) => Site {
  const accounts = new Accounts(config, process.env);
  return ({ log, readiness }) => ({
    async routes() {},
    listening(url) {
      // An outage of a database is when the console is needed most, so it never makes admin unready.
      readiness.set('admin', true);
      if (!accounts.generatedToken) return log.info(`The console is at ${url}/`);
      // Whatever the log level, since there is no other way in.
      log
        .child({}, { level: 'info' })
        .info(
          `No admin token is set, so this one holds until the process ends: ${url}/#token=${accounts.generatedToken}`,
        );
    },
  });
}
