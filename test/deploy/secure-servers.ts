import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import mysql from 'mysql2/promise';
import { makeCertificates } from '../servers/certificates.ts';
import { MariaDbServer, mysqlUrl, UNSYNCED } from '../servers/mariadb.ts';
import { PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';
import { ProcessRunner, startAndProbe, temporaryFolder } from '../servers/runner.ts';
import { TestDatabase } from '../support/database.ts';

export type SecureServers = Awaited<ReturnType<typeof startSecureServers>>;

/** PostgreSQL, MariaDB, RabbitMQ and Redis that admit the user qrelay only over TLS, and only with a client certificate. */
export async function startSecureServers() {
  const folder = makeCertificates();
  const file = (name: string) => join(folder, name);
  const [ca, cert, key] = ['ca.crt', 'server.crt', 'server.key'].map(file);
  const [amqpsPort, redissPort, redisPort] = [await getPort(), await getPort(), await getPort()];

  writeFileSync(file('pg_hba.conf'), 'hostnossl all postgres all trust\nhostssl all qrelay all cert\n');
  const redisFlags = {
    bind: '127.0.0.1',
    port: redisPort,
    'tls-port': redissPort,
    'tls-ca-cert-file': ca,
    'tls-cert-file': cert,
    'tls-key-file': key,
  };
  const redis = new ProcessRunner(temporaryFolder(), [
    'redis-server',
    ...Object.entries(redisFlags).flatMap(([name, value]) => [`--${name}`, String(value)]),
  ]);
  const [mariadb, postgres, rabbit] = await Promise.all([
    MariaDbServer.start({ ...UNSYNCED, ssl_ca: ca, ssl_cert: cert, ssl_key: key }),
    PostgresServer.start({
      fsync: 'off',
      ssl: 'on',
      ssl_ca_file: ca,
      ssl_cert_file: cert,
      ssl_key_file: key,
      hba_file: file('pg_hba.conf'),
    }),
    RabbitServer.start(
      [
        `listeners.ssl.1 = 127.0.0.1:${amqpsPort}`,
        `ssl_options.cacertfile = ${ca}`,
        `ssl_options.certfile = ${cert}`,
        `ssl_options.keyfile = ${key}`,
        'ssl_options.verify = verify_peer',
        'ssl_options.fail_if_no_peer_cert = true',
        'auth_mechanisms.1 = PLAIN',
        'auth_mechanisms.2 = EXTERNAL',
        'ssl_cert_login_from = common_name',
      ],
      ['rabbitmq_auth_mechanism_ssl'],
    ),
    startAndProbe(redis, async () => execFileSync('redis-cli', ['-p', String(redisPort), 'ping'], { stdio: 'pipe' })),
  ]);
  const superuser = new TestDatabase(postgres.address);
  await superuser.query('CREATE ROLE qrelay SUPERUSER LOGIN');
  await superuser.close();
  const root = await mysql.createConnection(mysqlUrl(mariadb.port));
  await root.query('CREATE USER qrelay@localhost REQUIRE X509');
  await root.query('GRANT ALL ON *.* TO qrelay@localhost');
  await root.end();

  return {
    file,
    postgres: postgres.address,
    /** With no TLS parameters yet. */
    databaseUrl: (name: string) => `postgres://qrelay@localhost:${postgres.address.port}/${name}`,
    mariadbUrl: `mysql://qrelay@localhost:${mariadb.port}/mysql`,
    brokerUrl: `amqps://localhost:${amqpsPort}`,
    redisUrl: `rediss://localhost:${redissPort}`,
    plainRedisPort: redisPort,
    async stop() {
      await Promise.all([mariadb.stop(), postgres.stop(), rabbit.stop(), redis.remove()]);
      rmSync(folder, { recursive: true });
    },
  };
}
