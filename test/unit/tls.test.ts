import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../libs/model/errors.ts';
import { splitTls } from '../../libs/runtime/tls.ts';

const VERIFIED = { rejectUnauthorized: true };

test.for([
  ['postgres://h/db', 'postgres://h/db', undefined],
  ['postgres://u@/db?host=/run/postgresql', 'postgres://u@/db?host=/run/postgresql', undefined],
  ['postgres://h/db?sslmode=disable', 'postgres://h/db', false],
  ['postgres://h/db?sslmode=require', 'postgres://h/db', VERIFIED],
  ['postgres://h/db?ssl=true', 'postgres://h/db', VERIFIED],
  ['mysql://h/db?ssl=true', 'mysql://h/db', VERIFIED],
  ['mysql://h/db?ssl=no-verify', 'mysql://h/db', { rejectUnauthorized: false }],
  ['postgres://h/db?ssl=0&sslrootcert=system', 'postgres://h/db', VERIFIED],
  ['mysql://h/db?sslmode=no-verify', 'mysql://h/db', { rejectUnauthorized: false }],
  ['AMQPS://h?heartbeat=9', 'AMQPS://h?heartbeat=9', VERIFIED],
  ['rediss://h/2', 'rediss://h/2', VERIFIED],
] as const)('%s', ([given, url, tls]) => {
  expect(splitTls(given)).toEqual({ url, tls });
});

test.for([
  ['amqp://u:s3cret@h?sslrootcert=system', /amqps:/],
  ['rediss://u:s3cret@h?sslmode=disable', /contradict/],
  ['mysql://u:s3cret@h/db?ssl-mode=REQUIRED', /"ssl-mode".*would not turn TLS on/],
  ['mysql://u:s3cret@h/db?useSSL=true', /"useSSL".*would not turn TLS on/],
  ['mysql://u:s3cret@h/db?ssl={"rejectUnauthorized":true}', /Use one of/],
  ['redis://u:s3cret@h?tls=true', /would not turn TLS on/],
  ['postgres://u:s3cret@h/db?sslmode=verify', /Use one of: verify-full/],
  ['postgres://u:s3cret@h/db?sslmode=verify-ca', /would accept anyone/],
  ['postgres://u:s3cret@h/db?sslkey=s3cret', /Cannot read sslkey: ENOENT/],
  ['postgres://u:s3cret@h/db?sslrootcert=.', /not a file/],
  ['postgres://u:s3cret@h/db?sslrootcert=package.json', /PEM file/],
  ['postgres://u:s3cret@h/db?sslkey=package.json', /go together/],
] as const)('%s is refused', ([url, reason]) => {
  expect(() => splitTls(url)).toThrow(UsageError);
  expect(() => splitTls(url)).toThrow(reason);
  expect(() => splitTls(url)).not.toThrow(/s3cret/);
});

test('the rest of a URL is left byte for byte', () => {
  const pair = fc.string().map((value) => `options=${encodeURIComponent(value)}`);
  fc.assert(
    fc.property(fc.array(pair, { minLength: 1 }), fc.nat(), (pairs, at) => {
      const query = pairs.toSpliced(at % (pairs.length + 1), 0, 'sslmode=verify-full').join('&');
      expect(splitTls(`postgres://u:p%3F@h/db?${query}`).url).toBe(`postgres://u:p%3F@h/db?${pairs.join('&')}`);
    }),
    { seed: 1 },
  );
});
