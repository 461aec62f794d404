import type { Config, DatabaseConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { EXCEPTIONS, MOST_COUNTED } from '../control/exceptions.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { redact } from '../runtime/redact.ts';
import { listUserTables } from '../schema/resolve-tables.ts';
import { shapesOf } from './shapes.ts';

/** How the configuration joins its databases. It asks none of them, and tells no credentials. */
export function describeTopology(config: Config) {
  return {
    broker: config.broker !== undefined,
    databases: [...config.databases.values()].map(describeDatabase),
    queueMaps: config.queueMaps.map(({ name, source, target, queue, agents, group }) => ({
      name,
      source,
      target,
      queue,
      agents,
      group: group?.name ?? null,
    })),
    shapes: shapesOf(config.queueMaps),
    publications: config.publications.map(({ name, source, settings }) => ({ name, source, format: settings.format })),
  };
}

function describeDatabase({ name, hasUrl, url }: DatabaseConfig) {
  const parts = hasUrl ? URL.parse(url()) : null;
  // An "@" after the host is the end of a password that was not percent-encoded.
  const isClean = parts && !`${parts.pathname}${parts.search}${parts.hash}`.includes('@');
  return {
    name,
    engine: parts?.protocol.slice(0, -1) ?? null,
    place: isClean ? `${parts.host}${parts.pathname}` : null,
  };
}

/** Takes a name and never a URL, so that the API cannot be made to reach any other host. */
export async function testConnection(connections: Connections, database: string) {
  const { databases } = connections.config;
  if (!databases.has(database))
    throw new UsageError(
      `There is no database "${database}".`,
      `The configuration has: ${[...databases.keys()].join(', ')}.`,
    );
  try {
    const startedAt = performance.now();
    const { session, schema } = await connections.control(database);
    const connectMs = Math.round(performance.now() - startedAt);
    return { reachable: true as const, connectMs, tables: (await listUserTables(session, schema)).length };
  } catch (error) {
    return { reachable: false as const, problem: redact(messageOf(error)) };
  }
}

/** Conflicts whose rows are still to be compared with the other end's, up to MOST_COUNTED. */
export async function countUnsettled(control: Control, queue: string): Promise<number> {
  const match = { recvq: queue, unsettled: 'Y' };
  return (await control.select(EXCEPTIONS, match, { columns: 'unsettled', limit: MOST_COUNTED })).length;
}
