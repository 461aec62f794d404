import { UsageError } from '../../model/errors.ts';
import { splitTls } from '../../runtime/tls.ts';
import { decodeUrl } from '../common/url.ts';

const FORM = 'Write it as db2://user:password@host:port/database.';
const PARAMETERS = ['captureSchema', 'currentSchema'];

export interface Address {
  connectionString: string;
  user: string;
  /** Where a table lies whose name has no schema. */
  currentSchema: string;
  /** Where the control tables of IBM's Capture program are. */
  captureSchema: string;
}

export function parseUrl(given: string): Address {
  const { url, tls } = splitTls(given);
  const { hostname, port, database, username, password, searchParams } = decodeUrl(url, FORM);
  if (!hostname || !username || !database) throw new UsageError('A db2:// URL lacks its user, host or database.', FORM);
  if ([...searchParams.keys()].some((name) => !PARAMETERS.includes(name))) {
    throw new UsageError(
      'A db2:// URL has a parameter that is not known.',
      `It takes ${PARAMETERS.join(', ')}, sslmode and sslrootcert.`,
    );
  }
  if (tls && (tls.cert || !tls.rejectUnauthorized)) {
    throw new UsageError(
      "Db2's client always checks the server's certificate, and takes none of its own in PEM form.",
      'Use sslmode=verify-full or verify-ca, without sslcert.',
    );
  }
  const authority = tls ? tls.ca && new URL(given).searchParams.get('sslrootcert') : undefined;
  const keywords = Object.entries({
    DATABASE: database,
    HOSTNAME: hostname,
    PORT: port || '50000',
    PROTOCOL: 'TCPIP',
    UID: username,
    PWD: password,
    ConnectTimeout: '15',
    ...(tls && { Security: 'SSL', SSLClientHostnameValidation: tls.checkServerIdentity ? 'OFF' : 'BASIC' }),
    ...(authority && { SSLServerCertificate: authority }),
  });
  if (keywords.some(([, value]) => /[;\0]/.test(value))) {
    throw new UsageError(
      "Db2's client cannot take a semicolon in any part of a URL.",
      'Choose a password or name without one.',
    );
  }
  return {
    connectionString: keywords.map(([keyword, value]) => `${keyword}=${value};`).join(''),
    user: username.toUpperCase(),
    currentSchema: (searchParams.get('currentSchema') || username).toUpperCase(),
    captureSchema: (searchParams.get('captureSchema') || 'ASN').toUpperCase(),
  };
}
