import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { PostgresServer } from '../servers/postgres.ts';
import { TestDatabase } from '../support/database.ts';
import { Qrelay, until } from '../support/qrelay.ts';
import { keepWriting } from '../support/writer.ts';
import { SHOP, sale } from './shop.ts';
import { stay } from './stay.ts';

const { values: options } = parseArgs({ options: { stay: { type: 'boolean' } } });

const CONFIG = `monitorSeconds: 2
databases:
  shop: \${SHOP_URL}
  copy: \${COPY_URL}
queueMaps:
  shop_to_copy:
    source: shop
    target: copy
    subscriptions:
      - table: public.customers
        conflictRule: A
        conflictAction: force
      - table: public.*
`;

const say = (text: string) => console.log(`\n== ${text}`);

say('Starting two throwaway PostgreSQL servers, and filling a shop on the first');
const servers = [await PostgresServer.start(), await PostgresServer.start()];
const [shop, copy] = servers.map(({ address }) => new TestDatabase(address));
const folder = mkdtempSync(join(tmpdir(), 'qrelay-demo-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const launch = {
  cwd: folder,
  env: { SHOP_URL: shop.url, COPY_URL: copy.url, QRELAY_ADMIN_TOKEN: '', QRELAY_VIEWER_TOKEN: '' },
};

async function qrelay(...args: string[]): Promise<void> {
  const { code, output } = await new Qrelay(args, launch).result();
  console.log(`$ qrelay ${args.join(' ')}\n${output.trimEnd()}\n`);
  if (code !== 0) throw new Error(`qrelay ${args[0]} failed.`);
}

await shop.query(SHOP);
writeFileSync(join(folder, 'qrelay.yaml'), CONFIG);
say(`qrelay.yaml\n${CONFIG}`);

say('Replicating into an empty database while the shop takes orders');
const sales = keepWriting(shop, sale);
await qrelay('setup');
console.log('$ qrelay run &');
const service = new Qrelay(['run'], launch);
await qrelay('wait');

say('Someone edits a customer in the copy, and then the shop changes the same row');
await copy.query("UPDATE customers SET name = 'Edited in the copy' WHERE id = 7");
await shop.query("UPDATE customers SET email = 'new7@example.org' WHERE id = 7");
await until(() => sales.count >= 200);
await sales.stop();
await qrelay('wait');
await qrelay('exceptions', 'list');
await qrelay('exceptions', 'show', '1');
await qrelay('status');

say(`Comparing the two databases, after ${sales.count} live transactions`);
for (const table of await shop.tables()) {
  const [expected, found] = [await shop.digest(table), await copy.digest(table)];
  if (expected !== found) process.exitCode = 1;
  console.log(
    `${table.padEnd(18)}${expected.split(',')[0].padStart(12)}  ${expected === found ? 'identical' : 'DIFFERENT'}`,
  );
}

if (options.stay) {
  say('Staying up');
  await stay(shop, copy, service);
} else say('To look around in the web console: npm run demo -- --stay');

say('Cleaning up');
await service.kill('SIGTERM');
await Promise.all([shop.close(), copy.close()]);
await Promise.all(servers.map((server) => server.stop()));
