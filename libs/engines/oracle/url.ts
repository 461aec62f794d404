import type { ConnectionAttributes } from 'oracledb';
import { UsageError } from '../../model/errors.ts';
import { splitTls } from '../../runtime/tls.ts';

const DEFAULT_PORT = 1521;
const FORM = 'Write it as oracle://user:password@host:port/service, with "#" in a name or password as %23.';

export function connectionAttributes(given: string): ConnectionAttributes {
  const split = splitTls(given);
  const tls = split.tls || undefined;
  const { hostname, port, pathname, username, password, search, hash } = parse(split.url);
  if (hash || !hostname || !username || !/^\/[\w.$-]+$/.test(pathname))
    throw new UsageError('An oracle:// URL needs a user, a host and a service name.', FORM);
  if (search) throw new UsageError('An oracle:// URL takes no parameters but those for TLS.', FORM);
  if (tls && !tls.rejectUnauthorized)
    throw new UsageError("Oracle's driver always verifies the server.", 'Use sslmode=verify-full.');
  if (tls?.ca && !tls.key) {
    throw new UsageError(
      "Oracle's driver takes sslrootcert only together with sslcert and sslkey.",
      'Name the file in the environment variable NODE_EXTRA_CA_CERTS instead.',
    );
  }
  const wallet = tls ? [tls.key, tls.cert, tls.ca].filter(Boolean).join('\n') : '';
  return {
    user: decode(username),
    password: decode(password),
    connectString: `${tls ? 'tcps' : 'tcp'}://${hostname}:${port || DEFAULT_PORT}${pathname}`,
    // In minutes: probes find a connection that died in silence.
    expireTime: 1,
    ...(tls && { sslServerDNMatch: !tls.checkServerIdentity }),
    ...(tls && wallet && { walletContent: wallet, walletPassword: tls.passphrase }),
  };
}

function parse(url: string): URL {
  if (!URL.canParse(url)) throw new UsageError('An oracle:// URL cannot be read.', FORM);
  return new URL(url);
}

/** A "%" that starts no escape stands for itself. */
const decode = (text: string) => new URLSearchParams(`v=${text.replace(/[+&]/g, encodeURIComponent)}`).get('v')!;
