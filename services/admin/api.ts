import cookie from '@fastify/cookie';
import rateLimit from '@fastify/rate-limit';
import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform, serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import type { Config } from '../../libs/config/config.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import { VERSION } from '../../libs/runtime/version.ts';
import type { Accounts } from './auth/accounts.ts';
import { guard } from './auth/guard.ts';
import { Sessions } from './auth/sessions.ts';
import { Backend } from './backend.ts';
import { answerErrors, HttpError } from './errors.ts';
import { alertRoutes } from './routes/alerts.ts';
import { exceptionRoutes } from './routes/exceptions.ts';
import { jobRoutes } from './routes/jobs.ts';
import { journalRoutes } from './routes/journals.ts';
import { queueRoutes } from './routes/queues.ts';
import { runStateRoutes } from './routes/run-state.ts';
import { sessionRoutes } from './routes/session.ts';
import { statusRoutes } from './routes/status.ts';
import { subscriptionRoutes } from './routes/subscriptions.ts';

const ROUTES = [
  statusRoutes,
  queueRoutes,
  runStateRoutes,
  subscriptionRoutes,
  exceptionRoutes,
  jobRoutes,
  alertRoutes,
  journalRoutes,
];

export async function api(
  app: FastifyInstance,
  { config, accounts, log }: { config: Config; accounts: Accounts; log: Logger },
) {
  const sessions = new Sessions(accounts);
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler(answerErrors(log));
  await app.register(cookie);
  await app.register(rateLimit, { global: false });
  await app.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: '3.1.0',
      info: { title: 'qrelay', version: VERSION, description: 'Viewers may use GET. The rest takes an operator.' },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
  });
  app.addHook('onRequest', async (_request, reply) => void reply.header('cache-control', 'no-store'));
  app.addHook('onRequest', guard(accounts, sessions));
  app.setNotFoundHandler(() => {
    throw new HttpError(404, 'There is no such route.', '/api/openapi.json lists them.');
  });

  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
  await app.register(sessionRoutes, { accounts, sessions, log });
  const backend = new Backend(config, log);
  for (const routes of ROUTES) await app.register(routes, { backend });
}
