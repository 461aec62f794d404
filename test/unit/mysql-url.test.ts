import { expect, test } from 'vitest';
import { parseUrl } from '../../libs/engines/mysql/url.ts';
import { UsageError } from '../../libs/model/errors.ts';

test.for([
  ['mysql://app:p%40ss@[::1]:3307/my%20shop', { host: '::1', port: 3307, password: 'p@ss', database: 'my shop' }],
  ['mariadb://app@/shop?socket=/run/db.sock', { user: 'app', database: 'shop', socketPath: '/run/db.sock' }],
  ['mysql://app@db/shop?sslmode=no-verify', { port: 3306, ssl: { rejectUnauthorized: false } }],
] as const)('%s', ([url, options]) => {
  expect(parseUrl(url).options).toMatchObject(options);
});

test.for(['%@db/shop', '@db:port/shop', '@db', '@db/shop?socketPath=/run/db.sock'])(
  'a URL that ends in %s is refused without its password',
  (rest) => {
    const parse = () => parseUrl(`mysql://app:secret${rest}`);
    expect(parse).toThrow(UsageError);
    expect(parse).toThrow(/^(?!.*secret).*URL/s);
  },
);
