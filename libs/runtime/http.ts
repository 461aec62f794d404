import { type FastifyInstance, fastify } from 'fastify';
import { messageOf, UsageError } from '../model/errors.ts';
import type { ServiceContext } from './service.ts';

/** What a process serves beside its probes, which its hooks do not reach. */
export interface Site {
  routes(app: FastifyInstance): Promise<void>;
  listening(url: string): void;
}

export async function serveProbes(
  { metrics, readiness, log }: ServiceContext,
  address: { host: string; port: number },
  site?: Site,
): Promise<{ close(): Promise<void> }> {
  // A table's name can be part of a path.
  const app = fastify({ forceCloseConnections: true, routerOptions: { maxParamLength: 2000 } });
  // Liveness ignores the databases and the broker: restarting this process would not mend them.
  app.get('/healthz', () => ({ alive: true }));
  app.get('/readyz', (_request, reply) =>
    reply.code(readiness.ready ? 200 : 503).send({ ready: readiness.ready, parts: readiness.report() }),
  );
  app.get('/metrics', async (_request, reply) => reply.type(metrics.contentType).send(await metrics.metrics()));
  if (site) await app.register(site.routes);
  const url = await app.listen(address).catch((error) => {
    throw new UsageError(`Cannot serve HTTP: ${messageOf(error)}.`, 'Choose another --port, or 0 for any free one.');
  });
  log.info({ url, port: Number(new URL(url).port) }, 'serving /healthz, /readyz and /metrics');
  site?.listening(url);
  return app;
}
