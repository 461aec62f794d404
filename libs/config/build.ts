import { resolve } from 'node:path';
import { engineSchemes } from '../engines/registry.ts';
import { UsageError } from '../model/errors.ts';
import type { Config, DatabaseConfig, QueueMapConfig } from './config.ts';
import { type Environment, substitute, unsetVariables } from './environment.ts';
import { expandGroups } from './groups.ts';
import { buildPublication, type PublicationConfig, publicationFaults } from './publication.ts';
import { allRuleFaults } from './rule-faults.ts';
import { scheduleFaults } from './schedules.ts';
import type { ConfigFile } from './schema.ts';

export type Path = PropertyKey[];

export interface Fault {
  path: Path;
  message: string;
}

export interface Origin {
  installation: string;
  commandSuffix: string;
  /** What the paths of exits are relative to. */
  folder?: string;
  /** Absent when values are to be taken as they are. */
  environment?: Environment;
  /** Queue maps and publications may yet come from ASNCLP scripts. */
  mayBeEmpty?: boolean;
  /** Says where a setting stands, for error messages. */
  locate(path: Path): string;
}

export function refuse(faults: Fault[], origin: Pick<Origin, 'locate'>): UsageError {
  return new UsageError(faults.map(({ path, message }) => `${origin.locate(path)}: ${message}`).join('\n'));
}

/** Checks what the schema cannot: how the settings fit together. */
export function buildConfig(file: ConfigFile, origin: Origin): Config {
  const faults: Fault[] = [];
  const url = (path: Path, text: string, schemes?: string[]) => {
    const { environment } = origin;
    const unset = environment ? unsetVariables(text, environment) : [];
    const value = (environment ? substitute(text, environment) : text).trim();
    const message =
      unset.length > 0
        ? `the environment variable ${unset.join(', ')} is not set. Export it first.`
        : schemes && urlFault(value, schemes);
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
  const redis = file.redis === undefined ? undefined : url(['redis'], file.redis, ['redis', 'rediss']).url;
  const secret: Config['secret'] = (...setting) => url(...setting).url();
  const queueMaps = [
    ...Object.entries(file.queueMaps).map(([name, map]) => ({ ...map, name, queue: map.queue ?? `qrelay.${name}` })),
    ...expandGroups(file, faults),
  ];
  const publications = Object.entries(file.publications).map(([name, given]) => {
    const publication = buildPublication(name, given);
    const path = ['publications', name];
    for (const [key, message] of publicationFaults(given, publication.settings, broker !== undefined))
      faults.push({ path: [...path, key], message });
    return {
      ...publication,
      kafka: given.kafka === undefined ? undefined : url([...path, 'kafka'], given.kafka, ['kafka', 'kafkas']).url,
    };
  });
  if (queueMaps.length + publications.length + faults.length === 0 && !origin.mayBeEmpty)
    faults.push({
      path: [],
      message: 'there is nothing to do. Add something under queueMaps or publications, or run `qrelay asnclp`.',
    });
  faults.push(...senderFaults(queueMaps, publications, [...databases.keys()]));
  faults.push(...scheduleFaults(file), ...allRuleFaults(file));
  if (faults.length > 0) throw refuse(faults, origin);
  const { installation, commandSuffix } = origin;
  const exits = Object.fromEntries(
    Object.entries(file.exits).map(([name, path]) => [name, resolve(origin.folder ?? '', path)]),
  );
  return { ...file, exits, installation, commandSuffix, broker, redis, secret, databases, queueMaps, publications };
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

function senderFaults(maps: QueueMapConfig[], publications: PublicationConfig[], databases: string[]): Fault[] {
  const all = [...maps, ...publications];

  return all.flatMap((sender) => {
    const faults: Fault[] = [];
    const isMap = 'target' in sender;
    const fault = (key: string, message: string) =>
      faults.push({ path: [isMap ? 'queueMaps' : 'publications', sender.name, key], message });
    for (const [side, name] of Object.entries({ source: sender.source, ...(isMap && { target: sender.target }) })) {
      if (!databases.includes(name))
        fault(side, `"${name}" is not under databases. Use one of: ${databases.join(', ')}.`);
    }
    const first = all.find((other) => other.queue === sender.queue || other.name === sender.name)!;
    if (first !== sender)
      fault('queue', `${first.name} has the same ${first.name === sender.name ? 'name' : 'queue'}. Give each its own.`);
    return faults;
  });
}
