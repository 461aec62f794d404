import type { PublicationConfig } from '../config/publication.ts';
import { command } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { placeOf } from '../destinations/destinations.ts';
import { formatPosition } from '../model/position.ts';
import { describeDestination } from '../model/publication.ts';
import { openPublication, publicationObstacles } from './publications.ts';

export interface PublicationStatus {
  name: string;
  destination: string;
  state: 'active' | 'stopped' | 'held' | 'snapshot' | 'unknown';
  reason: string | null;
  /** Messages that no consumer has taken; for an exchange, those that matched no binding. */
  depth: number | null;
  /** The last transaction that the destination has confirmed. */
  position: string | null;
}

export function publicationStatus(
  { name, settings }: PublicationConfig,
  sent: SendQueue | undefined,
): PublicationStatus {
  const owesSnapshot = sent?.subscriptions.some(({ snapshot }) => snapshot);
  return {
    name,
    destination: describeDestination(settings.destination),
    state: !sent
      ? 'unknown'
      : sent.stopped
        ? 'stopped'
        : sent.stateInfo
          ? 'held'
          : owesSnapshot
            ? 'snapshot'
            : 'active',
    reason: sent?.stateInfo ?? null,
    depth: null,
    position: sent ? formatPosition(sent.confirmed) : null,
  };
}

export async function readPublication(
  connections: Connections,
  publication: PublicationConfig,
  status: PublicationStatus,
  problems: string[],
) {
  const { config } = connections;
  const { name, settings } = publication;
  const { sent } = await openPublication(connections, publication);
  problems.push(...publicationObstacles(config, sent));
  if (status.state === 'snapshot') problems.push(`${name} has a snapshot still to publish.`);
  const place = await placeOf(config, name, settings.destination);
  status.depth = (await place.depth?.()) ?? null;
  if ('name' in settings.destination && !(await place.exists()))
    problems.push(`The ${status.destination} is gone. Run: ${command(config, 'setup')}`);
}
