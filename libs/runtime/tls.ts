import { X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { messageOf, UsageError } from '../model/errors.ts';

// Every kind of server's URL asks for TLS with the same parameters, under libpq's names.

const PARAMETERS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'sslpassword'];
/** libpq's `prefer` and `require` check nothing. Here only `no-verify` does that, and says so. */
const MODES = ['verify-full', 'require', 'prefer', 'verify-ca', 'no-verify', 'disable'];
/** What `ssl=` means to the drivers that take it. */
const SHORT_MODES = new Map<string | undefined, string>([
  ['true', 'verify-full'],
  ['1', 'verify-full'],
  ['false', 'disable'],
  ['0', 'disable'],
]);
const SECURE_SCHEMES: Record<string, string> = { amqp: 'amqps', amqps: 'amqps', redis: 'rediss', rediss: 'rediss' };
const MAX_FILE_BYTES = 1024 * 1024;

export type TlsOptions = Pick<ConnectionOptions, 'checkServerIdentity'> & {
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
  rejectUnauthorized: boolean;
};

/**
 * Takes the TLS parameters out of a URL. `tls` is false where the URL turns TLS off, and undefined where it does not
 * say. Call it for each connection, so that renewed certificates are used without a restart.
 */
export function splitTls(given: string): { url: string; tls: TlsOptions | false | undefined } {
  // Not through `URL`, which refuses a Unix socket's address and rewrites others.
  const [base = '', query = ''] = given.split(/\?(.*)/s);
  const settings = new URLSearchParams(query);
  const mode = modeOf(base.split(':')[0]!.toLowerCase(), settings);
  if (mode === undefined) return { url: given, tls: undefined };
  const others = query.split('&').filter((pair) => pair && ![...PARAMETERS, 'ssl'].includes(pair.split('=')[0]!));
  const url = others.length > 0 ? `${base}?${others.join('&')}` : base;
  return { url, tls: mode !== 'disable' && optionsOf(mode, settings) };
}

function modeOf(scheme: string, settings: URLSearchParams): string | undefined {
  const secureScheme = SECURE_SCHEMES[scheme];
  const implied =
    scheme === secureScheme ||
    PARAMETERS.some((name) => settings.has(name)) ||
    settings.get('sslnegotiation') === 'direct';
  const short = settings.get('ssl') ?? undefined;
  const mode = settings.get('sslmode') ?? (implied ? 'verify-full' : (SHORT_MODES.get(short) ?? short));
  if (mode === undefined) {
    // Whoever wrote it believes that the connection is encrypted.
    const misspelt = [...settings.keys()].find((name) =>
      /^(use|require)?(ssl|tls)([-_]?(mode|root|ca|cert|key)|$)/i.test(name),
    );
    if (!misspelt) return undefined;
    throw new UsageError(`"${misspelt}" in a ${scheme}:// URL would not turn TLS on.`, `Use ${PARAMETERS.join(', ')}.`);
  }
  if (!MODES.includes(mode))
    throw new UsageError(`The sslmode of a ${scheme}:// URL is not known.`, `Use one of: ${MODES.join(', ')}.`);
  if (secureScheme && (scheme === secureScheme) === (mode === 'disable'))
    throw new UsageError(
      `The TLS parameters of a URL contradict its ${scheme}://.`,
      `Start it with ${secureScheme}:// if it is to use TLS, and not otherwise.`,
    );
  return mode;
}

function optionsOf(mode: string, settings: URLSearchParams): TlsOptions {
  const ca = settings.get('sslrootcert') === 'system' ? undefined : readPem(settings, 'sslrootcert');
  const [cert, key] = [readPem(settings, 'sslcert'), readPem(settings, 'sslkey')];
  const passphrase = settings.get('sslpassword') ?? undefined;
  if (mode === 'verify-ca' && !ca)
    throw new UsageError(
      'sslmode=verify-ca with the public authorities would accept anyone.',
      'Add sslrootcert, or use verify-full.',
    );
  if (!cert !== !key) throw new UsageError('sslcert and sslkey go together.', 'Give both, or neither.');
  try {
    if (key) createSecureContext({ cert, key, passphrase });
  } catch (error) {
    throw new UsageError(
      `Cannot use sslkey: ${messageOf(error)}.`,
      "It must be sslcert's key, in PEM form. If it is encrypted, add sslpassword.",
    );
  }
  const anyName = mode === 'verify-ca' && { checkServerIdentity: () => undefined };
  return { ca, cert, key, passphrase, rejectUnauthorized: mode !== 'no-verify', ...anyName };
}

function readPem(settings: URLSearchParams, name: string): string | undefined {
  const path = settings.get(name);
  if (path === null) return undefined;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error('it is not a file of up to 1 MB');
    const text = readFileSync(path, 'utf8');
    // Node would take a file with no certificate as trusting nobody, and blame the server.
    if (name !== 'sslkey') new X509Certificate(text);
    return text;
  } catch (error) {
    // The path is left out, in case the key itself was pasted in its place.
    const reason = (error as { code?: string }).code ?? messageOf(error);
    throw new UsageError(`Cannot read ${name}: ${reason}.`, 'Give the path of a PEM file that this process may read.');
  }
}

/** By OpenSSL's and the servers' words, since some drivers replace the codes. */
const TLS_REMEDIES: [RegExp, string][] = [
  [/does not match certificate/, "Connect by a name that is in the server's certificate."],
  [/^certificate (has expired|is not yet valid)/, "Renew the server's certificate, or set this machine's clock."],
  [
    /self.signed certificate|unable to (verify|get).* certificate|certificate signature failure/,
    "The server's certificate is not trusted: name its authority's with sslrootcert in the URL.",
  ],
  [
    /alert [\w ]*(certificate|unknown ca|handshake failure)|client certificate/,
    'The server wants a client certificate that it trusts: give one with sslcert and sslkey in the URL.',
  ],
  [/wrong version number|does not support (SSL|secure)/, 'The server does not offer TLS on that port.'],
  [/no encryption|SSL off|insecure transport/, 'If the server insists on TLS, add sslmode=verify-full to the URL.'],
  [
    /^Access denied for user .*using password/,
    'Check the user and password. An account that requires TLS also needs sslmode, or sslcert and sslkey.',
  ],
  // The reset can overtake the alert that gives its reason.
  [
    /ECONNRESET|EPIPE/,
    'Check the URL and that the server is up. It may also want TLS, or a client certificate in sslcert and sslkey.',
  ],
];

/** What to do about a failed connection, if TLS is why it failed. */
export function tlsRemedy(error: unknown): string | undefined {
  return TLS_REMEDIES.find(([pattern]) => pattern.test(messageOf(error)))?.[1];
}
