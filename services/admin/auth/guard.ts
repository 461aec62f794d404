import type { FastifyRequest } from 'fastify';
import type { Role } from '../../../libs/config/admin.ts';
import { HttpError } from '../errors.ts';
import type { Accounts, User } from './accounts.ts';
import type { Sessions } from './sessions.ts';

declare module 'fastify' {
  interface FastifyRequest {
    user: User;
  }
  interface FastifyContextConfig {
    /** Unless a route says otherwise, viewers may read, and only operators may do anything else. */
    access?: Role | 'anyone';
  }
}

export function guard(accounts: Accounts, sessions: Sessions) {
  return async (request: FastifyRequest): Promise<void> => {
    const reads = request.method === 'GET' || request.method === 'HEAD';
    const { access = reads ? 'viewer' : 'operator' } = request.routeOptions.config;
    if (access === 'anyone') return;
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    const account = token ? accounts.withToken(token) : sessions.accountOf(request);
    if (!account)
      throw new HttpError(401, 'You are not signed in.', 'Sign in, or send a token as "Authorization: Bearer TOKEN".');
    // A page on another port or subdomain gets the cookie sent, but cannot add a header.
    if (!token && !reads && request.headers['x-requested-with'] !== 'qrelay')
      throw new HttpError(403, 'A session makes changes only from the console.', 'Use a token.');
    if (access === 'operator' && account.role !== 'operator')
      throw new HttpError(403, `${account.name} is a viewer, and cannot do this.`, 'Sign in as an operator.');
    request.user = { name: account.name, role: account.role };
  };
}
