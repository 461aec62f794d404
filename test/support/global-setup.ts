import type { TestProject } from 'vitest/node';
import { type PostgresAddress, PostgresServer } from '../servers/postgres.ts';
import { RabbitServer } from '../servers/rabbitmq.ts';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { source: PostgresAddress; target: PostgresAddress; broker: string };
  }
}

/** Tests crash processes, never the machine, so nothing needs to reach the disk. */
export const TEST_SETTINGS = { fsync: 'off', track_commit_timestamp: 'on' };

export default async function startSharedServers(project: TestProject) {
  const servers = await Promise.all([
    PostgresServer.start(TEST_SETTINGS),
    PostgresServer.start(TEST_SETTINGS),
    RabbitServer.start(),
  ]);
  const [source, target, broker] = servers;
  project.provide('servers', { source: source.address, target: target.address, broker: broker.url });
  return async () => void (await Promise.all(servers.map((server) => server.stop())));
}
