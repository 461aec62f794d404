import { randomUUID, scryptSync } from 'node:crypto';
import { Signer } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Account, Accounts } from './accounts.ts';

const SESSION_SECONDS = 12 * 3600;

/**
 * Sessions are signed cookies. Their key comes from the accounts, so replicas agree on it, and a change to any
 * account ends them all.
 */
export class Sessions {
  private keys?: { signer: Signer; cookie: string };
  private readonly ended = new Set<string>();

  constructor(private readonly accounts: Accounts) {}

  begin(request: FastifyRequest, reply: FastifyReply, { name }: Account): void {
    const { signer, cookie } = this.derived();
    reply.setCookie(cookie, signer.sign(`${name}:${Date.now() + SESSION_SECONDS * 1000}:${randomUUID()}`), {
      path: '/api',
      httpOnly: true,
      sameSite: 'strict',
      // The browser knows whether a proxy ends TLS in front of us.
      secure: request.headers.origin?.startsWith('https:') ?? false,
      maxAge: SESSION_SECONDS,
    });
  }

  accountOf(request: FastifyRequest): Account | undefined {
    const session = this.sessionOf(request);
    return session && this.accounts.named(session.name);
  }

  end(request: FastifyRequest, reply: FastifyReply): void {
    const session = this.sessionOf(request);
    if (!session) return;
    this.ended.add(session.id);
    setTimeout(() => this.ended.delete(session.id), SESSION_SECONDS * 1000).unref();
    reply.clearCookie(this.derived().cookie, { path: '/api' });
  }

  private sessionOf(request: FastifyRequest) {
    const { signer, cookie } = this.derived();
    const [name, expires, id = ''] = signer.unsign(request.cookies[cookie] ?? '').value?.split(':') ?? [];
    return Number(expires) > Date.now() && !this.ended.has(id) ? { name, id } : undefined;
  }

  /** Slow, so that a cookie is no short cut to a password, and therefore left until someone comes. */
  private derived() {
    if (!this.keys) {
      const key = scryptSync(JSON.stringify(this.accounts.all), 'qrelay sessions', 34);
      // Cookies ignore ports, so two consoles on one host need two names.
      this.keys = { signer: new Signer(key.subarray(2)), cookie: `qrelay_${key.toString('hex', 0, 2)}` };
    }
    return this.keys;
  }
}
