import helmet from '@fastify/helmet';
import type { Config } from '../../libs/config/config.ts';
import type { Site } from '../../libs/runtime/http.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { api } from './api.ts';
import { Accounts } from './auth/accounts.ts';
import { pages } from './pages.ts';

const [SELF, NONE] = [["'self'"], ["'none'"]];

/** The browser runs nothing but the console's own script, and asks no other host. HSTS is for whoever ends TLS. */
const HEADERS = {
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    useDefaults: false,
    directives: { defaultSrc: SELF, baseUri: NONE, formAction: NONE, frameAncestors: NONE, objectSrc: NONE },
  },
};

/** Throws if the accounts are wrong, so it is called before anything is set up. */
export function adminSite(config: Config): (context: ServiceContext) => Site {
  const accounts = new Accounts(config, process.env);
  return ({ log, readiness }) => ({
    async routes(app) {
      await app.register(helmet, HEADERS);
      await app.register(api, { prefix: '/api', config, accounts, log: log.child({ service: 'admin' }) });
      await app.register(pages);
    },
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
