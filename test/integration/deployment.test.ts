import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, inject, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../libs/config/read-file.ts';
import { MyConnection } from '../../libs/engines/mysql/connection.ts';
import { closeClient, openClient } from '../../libs/engines/postgres/client.ts';
import { openJobQueue } from '../../libs/jobs/redis.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import { RabbitTransport } from '../../libs/transport/rabbitmq.ts';
import { expectSuccess, IMAGE, startContainer, startPod } from '../deploy/container.ts';
import { type SecureServers, startSecureServers } from '../deploy/secure-servers.ts';
import { exampleValues, inProject, needs, podsOf, readText, readYaml, render } from '../deploy/tools.ts';
import { findProgram } from '../servers/binaries.ts';
import { findPostgres, spawnTool } from '../servers/postgres.ts';
import { findRabbit } from '../servers/rabbitmq.ts';
import { TestDatabase } from '../support/database.ts';
import { until } from '../support/qrelay.ts';

const TOKEN = 'a-token-for-the-console';
const isLocal =
  findPostgres() &&
  findRabbit() &&
  findProgram('mariadbd', ['/usr/sbin']) &&
  findProgram('redis-server') &&
  findProgram('openssl');

let servers: SecureServers;
beforeAll(async () => {
  if (isLocal) servers = await startSecureServers();
});
afterAll(() => servers?.stop());
beforeEach(({ skip }) =>
  skip(!isLocal, 'It needs openssl, and PostgreSQL, MariaDB, RabbitMQ and Redis as local programs.'),
);

async function createDatabases(server): Promise<TestDatabase[]> {
  const databases = [await TestDatabase.create(server), await TestDatabase.create(server)];
  onTestFinished(async () => void (await Promise.all(databases.map((database) => database.drop()))));
  return databases;
}

async function expectSame(source: TestDatabase, target: TestDatabase, ...tables: string[]): Promise<void> {
  for (const table of tables) expect(await target.digest(table), table).toBe(await source.digest(table));
}

describe('TLS', () => {
  const query = (ca: string, client?: string) =>
    `?sslrootcert=${servers.file(`${ca}.crt`)}${client ? `&sslcert=${servers.file(`${client}.crt`)}&sslkey=${servers.file(`${client}.key`)}` : ''}`;
  const byAddress = (url: string) => url.replace('localhost', '127.0.0.1');

  function reachRedis(redis: string): Promise<void> {
    const config = parseConfig(readText('deploy/compose/qrelay.yaml'), 'qrelay.yaml', { REDIS_URL: redis });
    return Scope.run(
      new AbortController().signal,
      async (scope) => void (await openJobQueue(scope, config, async () => {})),
    );
  }

  const kinds = {
    PostgreSQL: [() => servers.databaseUrl('postgres'), async (url: string) => closeClient(await openClient(url))],
    MariaDB: [() => servers.mariadbUrl, async (url: string) => (await MyConnection.open(url)).close()],
    RabbitMQ: [() => servers.brokerUrl, (url: string) => new RabbitTransport(url).depth('none')],
    Redis: [() => servers.redisUrl, reachRedis],
  } as const;

  test.for(Object.keys(kinds))('%s is refused, with the remedy, when either certificate is wrong', async (kind) => {
    const [base, connect] = kinds[kind];
    await expect(connect(base() + query('other-ca', 'client'))).rejects.toThrow(/not trusted.*sslrootcert/);
    await expect(connect(byAddress(base()) + query('ca', 'client'))).rejects.toThrow(/a name that is in the server's/);
    for (const client of [undefined, 'other-client'])
      await expect(connect(base() + query('ca', client))).rejects.toThrow(/sslcert and sslkey/);
  });

  test.for(Object.keys(kinds))('%s is verified unless the URL says how much less will do', async (kind) => {
    const [base, connect] = kinds[kind];
    await expect(connect(`${base()}?sslmode=require`)).rejects.toThrow(/not trusted/);
    await expect(connect(`${base()}${query('other-ca', 'client')}&sslmode=verify-ca`)).rejects.toThrow(/not trusted/);
    await connect(`${byAddress(base())}${query('ca', 'client')}&sslmode=verify-ca`);
    await connect(`${base()}${query('other-ca', 'client')}&sslmode=no-verify`);
    const locked = base() + query('ca', 'client').replace('client.key', 'client-locked.key');
    await expect(connect(locked)).rejects.toThrow(/add sslpassword/);
    await connect(`${locked}&sslpassword=open`);
    await expect(connect(base() + query('ca', 'client').replace('client.key', 'ca.key'))).rejects.toThrow(
      /sslcert's key/,
    );
  });

  test('a URL that asks for TLS never falls back to the clear, and one that forgets to is told', async () => {
    await expect(
      openClient(`postgres://postgres@127.0.0.1:${inject('servers').source.port}?sslmode=prefer`),
    ).rejects.toThrow(/does not offer TLS/);
    await expect(openClient(servers.databaseUrl('postgres'))).rejects.toThrow(/add sslmode=verify-full/);
  });
});

test("the chart's pods replicate over TLS, fail over, and outlast an outage with their probes", async (context) => {
  needs(context, 'helm');
  const manifests = await render(exampleValues());
  const pods = podsOf(manifests);
  const [shop, ods] = await createDatabases(servers.postgres);
  await shop.query("CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (0, 'loaded')");
  const pem = (name: string) => readFileSync(servers.file(name), 'utf8');
  const certificates = { 'ca.crt': pem('ca.crt'), 'tls.crt': pem('client.crt'), 'tls.key': pem('client.key') };
  const secrets = {
    'shop-database': { uri: servers.databaseUrl(shop.name) },
    'ods-database': { uri: servers.databaseUrl(ods.name) },
    qrelay: { broker: servers.brokerUrl, redis: servers.redisUrl, 'admin-token': TOKEN },
    'shop-client': certificates,
    'ods-client': certificates,
    'queues-client': certificates,
  };
  const start = (name: string) => startPod(pods[name], manifests, secrets);

  // A hook runs before the release's own resources exist.
  const hooks = manifests.filter(({ metadata }) => metadata.annotations?.['helm.sh/hook']?.includes('pre-install'));
  await expectSuccess(startPod(pods.setup, hooks, secrets));
  const deployments = manifests.filter(({ kind }) => kind === 'Deployment');
  const running = deployments.flatMap(({ spec }) =>
    Array.from({ length: spec.replicas }, () => startPod(spec.template, manifests, secrets)),
  );
  expect(running).toHaveLength(6);
  for (const pod of running)
    await until(async () => (await pod.passes('startupProbe')) && pod.passes('readinessProbe'));
  await shop.query("INSERT INTO orders SELECT g, 'streamed' FROM generate_series(1, 20000) g");
  await expectSuccess(start('test'));
  await expectSame(shop, ods, 'orders');

  const admin = running.find(({ child }) => child.spawnargs.includes('admin'));
  const status = new URL('/api/status', (await admin.get('/')).url);
  expect((await fetch(status)).status).toBe(401);
  expect((await fetch(status, { headers: { authorization: `Bearer ${TOKEN}` } })).status).toBe(200);

  const active = running.filter(({ stderr }) => /Capturing from|Applying shop_to_ods/.test(stderr));
  const standbys = running.filter(({ stderr }) => /Standing by/.test(stderr));
  expect([active.length, standbys.length]).toEqual([2, 2]);
  for (const pod of active) expect(await pod.kill('SIGTERM')).toBe(0);
  await shop.query("UPDATE orders SET note = 'after the takeover' WHERE id < 5");
  await expectSuccess(start('test'));
  await expectSame(shop, ods, 'orders');

  const superuser = new TestDatabase(servers.postgres);
  onTestFinished(() => superuser.close());
  await superuser.each(
    'ALTER ROLE qrelay NOLOGIN',
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'qrelay'",
  );
  for (const pod of standbys) await until(async () => !(await pod.passes('readinessProbe')));
  for (const pod of running.filter((pod) => !active.includes(pod)))
    expect(await pod.passes('livenessProbe')).toBe(true);
  expect(await admin.passes('readinessProbe')).toBe(true);
  await superuser.query('ALTER ROLE qrelay LOGIN');
  for (const pod of standbys) await until(() => pod.passes('readinessProbe'));
});

test("Compose's services replicate its sample traffic", async () => {
  const { services } = readYaml('docker-compose.yml');
  const [shop, copy] = await createDatabases(servers.postgres);
  // Each URL must name its service, with the login that the service is given.
  const postgres = (name: string) =>
    `postgres://postgres:${services[name].environment.POSTGRES_PASSWORD}@${name}:5432/postgres`;
  const { RABBITMQ_DEFAULT_USER: user, RABBITMQ_DEFAULT_PASS: password } = services.rabbitmq.environment;
  const local = {
    [postgres('source')]: shop.url,
    [postgres('target')]: copy.url,
    [`amqp://${user}:${password}@rabbitmq:5672`]: inject('servers').broker,
    'redis://redis:6379': `redis://127.0.0.1:${servers.plainRedisPort}`,
  };
  const mounts = ({ volumes }) =>
    volumes.filter((volume) => volume.startsWith('./')).map((volume) => volume.split(':'));
  const start = (name: string, args = services[name].command) => {
    const env = Object.entries(services[name].environment).map(([key, url]) => [key, local[url as string]]);
    const files = mounts(services[name]).map(([from, to]) => [to, readText(from)]);
    return startContainer(args, Object.fromEntries(env), Object.fromEntries(files));
  };

  expect(services.source.command).toContain('wal_level=logical');
  await shop.query(readText(mounts(services.source)[0][0]));
  await expectSuccess(start('setup'));
  const running = Object.fromEntries(['capture', 'apply', 'jobs', 'admin'].map((name) => [name, start(name)]));
  for (const [name, service] of Object.entries(running)) {
    const env = { QRELAY_PORT: new URL((await service.get('/healthz')).url).port };
    const [, , ...args] = services[name].healthcheck.test;
    await until(async () => (await service.get('/readyz')).ok);
    await promisify(execFile)(process.execPath, args, { env });
  }

  const [program, ...args] = services.traffic.command;
  const [[script, mounted]] = mounts(services.traffic);
  expect(local[args.pop()]).toBe(shop.url);
  const briefly = args.map((arg) => arg.replace(mounted, inProject(script)).replace(/--time=\d+/, '--transactions=5'));
  expect(await once(spawnTool(shop.server, program, shop.name, briefly), 'exit')).toEqual([0, null]);
  await expectSuccess(start('admin', ['wait']));
  expect(await copy.query('SELECT count(*) FROM orders')).toEqual([{ count: '10' }]);
  await expectSame(shop, copy, 'customers', 'products', 'orders');

  // The logged link must work from the host too.
  expect(services.admin.ports).toEqual([`127.0.0.1:${IMAGE.env.QRELAY_PORT}:${IMAGE.env.QRELAY_PORT}`]);
  const [, url, token] = await running.admin.logged(/(http:[^"\s]+)\/#token=([\w-]+)/);
  expect((await fetch(`${url}/api/status`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
});
