import { isIP } from 'node:net';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { UsageError } from '../../model/errors.ts';
import { splitTls } from '../../runtime/tls.ts';
import { decodeUrl } from '../common/url.ts';

const DEFAULT_PORT = 3306;
const FORM = 'Write it as mysql://user:password@host:port/database.';

/** `place` is for messages. */
export function parseUrl(given: string): { options: ConnectionOptions; place: string } {
  const { url, tls } = splitTls(given);
  // A URL for a Unix socket may have a user and no host.
  const withHost = url.replace(/^(\w+:\/\/[^/?#]*@)\//, '$1localhost/');
  const { hostname, port, database, username, password, searchParams } = decodeUrl(withHost, FORM);
  if (!database) throw new UsageError('The MySQL URL names no database.', 'End it with /NAME.');
  // Were another client's word for the socket passed over, this would reach whichever server has the port.
  if ([...searchParams.keys()].some((name) => name !== 'socket'))
    throw new UsageError('A MySQL URL has a parameter that is not known.', 'It takes socket, and those for TLS.');
  const host = hostname.replace(/^\[|\]$/g, '');
  // The driver would compare the certificate with "localhost", whatever the address.
  if (tls && isIP(host) && tls.rejectUnauthorized && !tls.checkServerIdentity)
    throw new UsageError(
      "A MySQL server's certificate cannot be checked against an IP address.",
      "Connect by a name that is in the server's certificate, or use sslmode=verify-ca.",
    );
  const socketPath = searchParams.get('socket') ?? undefined;
  return {
    options: {
      host,
      port: Number(port || DEFAULT_PORT),
      socketPath,
      user: username,
      password,
      database,
      ssl: tls ? { ...(tls as SslOptions), verifyIdentity: !tls.checkServerIdentity } : undefined,
    },
    place: socketPath ? `${database} at ${socketPath}` : `${hostname}:${port || DEFAULT_PORT}/${database}`,
  };
}
