import { UsageError } from '../model/errors.ts';
import type { Group } from './groups.ts';
import type { PublicationConfig } from './publication.ts';
import type { ConfigFile } from './schema.ts';

export type QueueMapConfig = ConfigFile['queueMaps'][string] & { name: string; queue: string; group?: Group };

export interface DatabaseConfig {
  name: string;
  /** Read on demand, so that a process needs only the URLs that it uses. Throws if a variable is not set. */
  url(): string;
  hasUrl: boolean;
  /** A publication that a DBA made. */
  publication?: string;
}

export interface Config extends Omit<ConfigFile, 'broker' | 'redis' | 'databases' | 'queueMaps' | 'publications'> {
  /** Names the log reader at each source. Those with different names share nothing but the control tables. */
  installation: string;
  /** What must follow a command for it to find this configuration. */
  commandSuffix: string;
  broker?: () => string;
  redis?: () => string;
  /** Fills in a secret's variables. With `schemes`, it must be such a URL. Throws if it cannot be used. */
  secret(path: PropertyKey[], text: string, schemes?: string[]): string;
  databases: Map<string, DatabaseConfig>;
  queueMaps: QueueMapConfig[];
  publications: PublicationConfig[];
}

export function databaseOf(config: Config, name: string): DatabaseConfig {
  return config.databases.get(name)!;
}

export function sourceNames(config: Config): string[] {
  return [...new Set(sendersOf(config).map(({ source }) => source))];
}

/** Everything that capture sends to. */
export function sendersOf(config: Config): { name: string; source: string; queue: string }[] {
  return [...config.queueMaps, ...config.publications];
}

export function findQueueMap(config: Config, name: string): QueueMapConfig {
  const map = config.queueMaps.find((candidate) => candidate.name === name);
  if (map) return map;
  const known = config.queueMaps.map((candidate) => candidate.name).join(', ');
  throw new UsageError(`There is no queue map "${name}".`, `The configuration has: ${known}.`);
}

type Hop = { source: string; target: string };

/** Each map comes after those that write to its source, as far as loops allow. */
export function upstreamFirst<Map extends Hop>(maps: Map[]): Map[] {
  const isAbove = (other: Hop, map: Hop) =>
    other.target === map.source &&
    (other.source === other.target ? map.source !== map.target : !leadsTo(maps, map.source, other.source));
  const first = maps.filter((map) => !maps.some((other) => isAbove(other, map)));
  return maps.length === 0 ? [] : [...first, ...upstreamFirst(maps.filter((map) => !first.includes(map)))];
}

/** Whether changes can get from the one database to the other, or it is the same. */
export function leadsTo(maps: Hop[], from: string, to: string): boolean {
  const reached = new Set([from]);
  for (const at of reached) for (const { source, target } of maps) if (source === at) reached.add(target);
  return reached.has(to);
}

/** Those whose target has a way back to their source. */
export const loopingMaps = <Map extends Hop>(maps: Map[]) =>
  maps.filter(({ source, target }) => source !== target && leadsTo(maps, target, source));
