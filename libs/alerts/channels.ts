import { unescape as percentDecode } from 'node:querystring';
import type { AlertSettings } from '../config/alerts.ts';
import type { Config } from '../config/config.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { VERSION } from '../runtime/version.ts';
import type { Message } from './notice.ts';

const TIMEOUT_MS = 15_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface Channel {
  name: string;
  /** Throws if nobody got the message. Returns the recipients that were refused while others were not. */
  send(message: Message): Promise<string[]>;
}

/** Throws if a secret is missing or malformed. */
export function openChannels(config: Config, { email, webhook = [] }: AlertSettings): Channel[] {
  return [...(email ? [emailChannel(config, email)] : []), ...webhook.map((one, i) => webhookChannel(config, one, i))];
}

function emailChannel(config: Config, { smtp, from, to }: NonNullable<AlertSettings['email']>): Channel {
  const url = new URL(config.secret(['alerts', 'email', 'smtp'], smtp, ['smtp', 'smtps']));
  const defaults = {
    // Left to itself, the client would log in over plain text to a server that offers nothing better.
    requireTLS: url.password !== '' && !LOOPBACK.test(url.hostname),
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
  };
  for (const [key, value] of Object.entries(defaults))
    if (!url.searchParams.has(key)) url.searchParams.set(key, String(value));
  return {
    name: 'email',
    async send({ title, text }) {
      const { createTransport } = await import('nodemailer');
      const headers = { 'Auto-Submitted': 'auto-generated' };
      const { rejected } = await createTransport(url.href).sendMail({ from, to, subject: title, text, headers });
      return rejected.map(String);
    },
  };
}

function webhookChannel(config: Config, given: { url: string; token?: string }, index: number): Channel {
  const path = ['alerts', 'webhook', index];
  const url = new URL(config.secret([...path, 'url'], given.url, ['http', 'https']));
  const headers: Record<string, string> = { 'content-type': 'application/json', 'user-agent': `qrelay/${VERSION}` };
  if (given.token !== undefined) {
    const token = config.secret([...path, 'token'], given.token);
    // The HTTP client would quote it in its complaint.
    if (!/^[ -~]+$/.test(token)) throw new UsageError("A webhook's token must be one line of ASCII text.");
    headers.authorization = `Bearer ${token}`;
  } else if (url.username || url.password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64')}`;
  }
  Object.assign(url, { username: '', password: '' });
  return {
    name: index === 0 ? 'webhook' : `webhook ${index + 1}`,
    // Its path is often the secret, so errors name only the host.
    async send(message) {
      const body = JSON.stringify(message);
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(
        (error) => {
          throw new Error(`No answer from ${url.host}: ${messageOf(error.cause ?? error)}`);
        },
      );
      await response.body?.cancel();
      if (!response.ok) throw new Error(`${url.host} answered with status ${response.status}`);
      return [];
    },
  };
}
