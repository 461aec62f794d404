import { engineSchemes } from '../engines/registry.ts';
import { UsageError } from '../model/errors.ts';
import { type Config, type DatabaseConfig, type QueueMapConfig, upstreamFirst } from './config.ts';
import { type Environment, substitute, unsetVariables } from './environment.ts';
import type { ConfigFile } from './schema.ts';

export type Path = PropertyKey[];

export interface Fault {
  path: Path;
  message: string;
}

export interface Origin {
  installation: string;
  commandSuffix: string;
  /** Absent when values are to be taken as they are. */
  environment?: Environment;
  /** Says where a setting stands, for error messages. */
  locate(path: Path): string;
}

export function refuse(faults: Fault[], origin: Pick<Origin, 'locate'>): UsageError {
  return new UsageError(faults.map(({ path, message }) => `${origin.locate(path)}: ${message}`).join('\n'));
}

/** Checks what the schema cannot: how the settings fit together. */
export function buildConfig(file: ConfigFile, origin: Origin): Config {
  const faults: Fault[] = [];
  const url = (path: Path, text: string, schemes: string[]) => {
    const { environment } = origin;
    const unset = environment ? unsetVariables(text, environment) : [];
    const value = (environment ? substitute(text, environment) : text).trim();
    const message =
      unset.length > 0
        ? `the environment variable ${unset.join(', ')} is not set. Export it first.`
        : urlFault(value, schemes);
    if (message && unset.length === 0) faults.push({ path, message });
    return {
      hasUrl: unset.length === 0,
      url(): string {
        if (message) throw refuse([{ path, message }], origin);
        return value;
      },
    };
  };

  const databases = new Map<string, DatabaseConfig>();
  for (const [name, database] of Object.entries(file.databases)) {
    databases.set(name, { ...database, name, ...url(['databases', name], database.url, engineSchemes) });
  }
  const broker = file.broker === undefined ? undefined : url(['broker'], file.broker, ['amqp', 'amqps']).url;
  const queueMaps = Object.entries(file.queueMaps).map(([name, map]) => ({
    ...map,
    name,
    queue: map.queue ?? `qrelay.${name}`,
  }));
  faults.push(...mapFaults(queueMaps, [...databases.keys()]));
  if (faults.length > 0) throw refuse(faults, origin);
  const { installation, commandSuffix } = origin;
  return { ...file, installation, commandSuffix, broker, databases, queueMaps };
}

/** Never quotes the URL, which may hold a password. */
function urlFault(url: string, schemes: string[]): string | undefined {
  if (!schemes.includes(/^(\w+):\/\//.exec(url)?.[1]?.toLowerCase() ?? '')) {
    return `expected a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}.`;
  }
  // A URL for a Unix socket has a user and no host, which only the driver's parser takes.
  if (!URL.canParse(url.replace('@/', '@localhost/'))) {
    return 'the URL is malformed. Percent-encode any of "/ ? # %" in the user name or password.';
  }
  return undefined;
}

function mapFaults(maps: QueueMapConfig[], databases: string[]): Fault[] {
  if (maps.length === 0) return [{ path: [], message: 'there is nothing to replicate. Add a map under queueMaps.' }];
  const ordered = upstreamFirst(maps);
  return maps.flatMap((map) => {
    const faults: Fault[] = [];
    const fault = (key: string, message: string) => faults.push({ path: ['queueMaps', map.name, key], message });
    for (const side of ['source', 'target'] as const) {
      if (!databases.includes(map[side]))
        fault(side, `"${map[side]}" is not under databases. Use one of: ${databases.join(', ')}.`);
    }
    const first = maps.find((other) => other.queue === map.queue)!;
    if (first !== map) fault('queue', `${first.name} uses the queue "${map.queue}" too. Give each map its own.`);
    if (!ordered.includes(map))
      fault('target', 'the queue maps form a loop, around which changes would echo. Remove one direction.');
    return faults;
  });
}
