import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import type { Logger } from '../../../libs/runtime/log.ts';
import type { Accounts } from '../auth/accounts.ts';
import type { Sessions } from '../auth/sessions.ts';
import { HttpError } from '../errors.ts';
import { answers, outcome } from '../schemas/common.ts';
import { credentials, user } from '../schemas/session.ts';

const tags = ['Session'];

export const sessionRoutes: FastifyPluginAsyncZod<{ accounts: Accounts; sessions: Sessions; log: Logger }> = async (
  app,
  { accounts, sessions, log },
) => {
  const nameIn = (body: unknown) => accounts.named((body as { user?: string }).user)?.name;

  app.post(
    '/session',
    {
      config: {
        access: 'anyone',
        rateLimit: {
          max: 10,
          timeWindow: '1 minute',
          hook: 'preHandler',
          // By name too: behind a proxy everyone has one address, and one person's slips must not lock out the rest.
          keyGenerator: (request) => `${request.ip} ${nameIn(request.body) ?? ''}`,
          errorResponseBuilder: (_request, { after }) =>
            new HttpError(429, 'Too many attempts.', `Try again in ${after}.`),
        },
      },
      schema: { tags, summary: 'Sign in, for a cookie', security: [], body: credentials, response: answers(user) },
    },
    (request, reply) => {
      const { body, ip: address } = request;
      const account =
        'token' in body ? accounts.withToken(body.token.trim()) : accounts.withPassword(body.user, body.password);
      if (!account) {
        log.warn({ user: nameIn(body), address }, 'a sign-in was refused');
        throw new HttpError(
          401,
          'token' in body ? 'That token is not valid.' : 'The name or the password is wrong.',
          '',
        );
      }
      log.info({ user: account.name, address }, 'signed in');
      sessions.begin(request, reply, account);
      return { name: account.name, role: account.role };
    },
  );

  app.get(
    '/session',
    { schema: { tags, summary: 'Who is asking', response: answers(user) } },
    (request) => request.user,
  );

  app.delete(
    '/session',
    { config: { access: 'viewer' }, schema: { tags, summary: 'Sign out', response: answers(outcome) } },
    (request, reply) => {
      sessions.end(request, reply);
      return { message: 'You are signed out.' };
    },
  );
};
