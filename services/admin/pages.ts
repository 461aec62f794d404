import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import staticFiles from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const BUILT = fileURLToPath(new URL('../../console', import.meta.url));

/** The console's own files. They hold no data, and show the sign-in form, so they are open to all. */
export async function pages(app: FastifyInstance): Promise<void> {
  if (!existsSync(BUILT)) {
    app.get('/', (_request, reply) => reply.code(503).send('The console is not built. Run: npm run build'));
    return;
  }
  await app.register(staticFiles, { root: BUILT, wildcard: false });
  // The console routes by path, so any address that a browser goes to is its page.
  app.setNotFoundHandler((request, reply) =>
    request.method === 'GET' && request.headers.accept?.includes('text/html')
      ? reply.sendFile('index.html')
      : reply.code(404).send('Not found'),
  );
}
