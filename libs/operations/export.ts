import { isDeepStrictEqual } from 'node:util';
import { databaseOf, sourceNames } from '../config/config.ts';
import { configWith, entryOf, type Rule, writtenWith } from '../config/definitions.ts';
import { type Settings, validate, type WrittenConfig } from '../config/read-file.ts';
import { selectionSettings } from '../config/reshaping.ts';
import { subscriptionSchema } from '../config/schema.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { findInstallation } from '../control/installations.ts';
import { findReceiveQueues } from '../control/receive-queues.ts';
import { readScripted } from '../control/script-definitions.ts';
import { readSendQueues, type SendQueue, SUBS } from '../control/send-queues.ts';
import { readSubscriptions, type StoredSubscription } from '../control/targets.ts';
import type { Database } from '../engines/engine.ts';
import { QrelayError } from '../model/errors.ts';
import { CONSOLE_OWNER } from '../model/owners.ts';
import type { Destination } from '../model/publication.ts';
import { formatTableName } from '../model/table.ts';
import { hasGivenName, resolveTables } from '../schema/resolve-tables.ts';
import { ruleOf } from '../setup/survey.ts';

type Entries = Record<string, Settings>;

/** The file's settings, with the queue maps and publications that the control tables hold in place of its own. */
export async function exportSettings(connections: Connections, given: WrittenConfig) {
  const { definitions, stored, unanswered } = await readScripted(connections);
  const config = configWith({ ...given, origin: { ...given.origin, mayBeEmpty: true } }, definitions);
  // Part of the truth would pass for all of it, and `setup --prune` would remove the rest.
  for (const error of unanswered.values()) throw error;
  const used = [...sourceNames(config), ...config.queueMaps.map(({ target }) => target)];
  for (const name of stored.size > 0 ? used : config.databases.keys()) databaseOf(config, name).url();
  const unasked = [...config.databases.keys()].filter((name) => !stored.has(name));
  const { queueMaps, publications, ...rest } = writtenWith(given, definitions);
  const known = { queueMaps: queueMaps as Entries, publications: publications as Entries };
  const found: Record<keyof typeof known, Entries> = { queueMaps: {}, publications: {} };
  for (const source of [...config.databases.keys()].filter((name) => stored.has(name))) {
    const control = await connections.control(source);
    const installation = await findInstallation(control, config.installation);
    for (const sent of installation ? await readSendQueues(control, installation.id) : []) {
      const { name, publication } = sent;
      const section = publication ? 'publications' : 'queueMaps';
      const written = entryOf(known, { section, name });
      // A group's queue maps are written as the group.
      if (config.queueMaps.some((map) => map.group && map.name === name)) continue;
      // Two names may lead to one database.
      if (Object.hasOwn(found[section], name) && written?.source !== source) continue;
      const entry = publication
        ? await publicationOf(control, sent, written)
        : await queueMapOf(connections, control, sent, written);
      found[section][name] = withoutDefaults(section, { source, ...entry });
    }
  }
  const missing = [...Object.keys(known.queueMaps ?? {}), ...Object.keys(known.publications ?? {})].filter(
    (name) => !found.queueMaps[name] && !found.publications[name],
  );
  return {
    settings: {
      ...rest,
      ...Object.fromEntries(Object.entries(found).filter(([, entries]) => Object.keys(entries).length > 0)),
    },
    notices: [
      ...unasked.map((name) => `${name} was not asked, since its URL is not set.`),
      ...missing.map((name) => `${name} is left out, since it is not set up.`),
      ...definitions
        .filter(({ rules }) => !rules)
        .map(({ name }) => `${name} is left out, since it has no table of its own.`),
    ],
  };
}

async function queueMapOf(
  connections: Connections,
  source: Control<Database>,
  sent: SendQueue,
  written: Settings = {},
) {
  const { name, queue, pack, maxMessageKb, rules } = sent;
  const names = [...connections.config.databases.values()].flatMap(({ name, hasUrl }) => (hasUrl ? name : []));
  for (const target of written.target ? [String(written.target), ...names] : names) {
    const control = await connections.control(target);
    const [received] = await findReceiveQueues(control, { recvq: queue });
    if (!received) continue;
    const { defaultSchema } = source.session.dialect;
    const isRuled = (one: StoredSubscription) =>
      resolveTables(rules, [one.source], [], defaultSchema).matches.some((match) =>
        hasGivenName(one) ? match.name === one.name : !hasGivenName(match),
      );
    // The others are the console's, or two-way, or have left the file and are not pruned yet.
    const unruled = (await readSubscriptions(control, queue)).filter(
      (one) => one.definedBy === CONSOLE_OWNER || !isRuled(one),
    );
    const defaults = subscriptionSchema.parse({ table: '*' });
    const subscriptions = [...unruled.map(ruleOf), ...rules].map(({ table, ...rule }) => ({
      table,
      ...omit(rule, (key, value) => key === 'definedBy' || isDeepStrictEqual(value, (defaults as Settings)[key])),
    }));
    const own = queue === `qrelay.${name}` ? undefined : queue;
    return { target, queue: own, forward: written.forward, agents: received.agents, pack, maxMessageKb, subscriptions };
  }
  throw new QrelayError(
    `None of the databases holds the target's side of ${name}.`,
    'Add its target under `databases:`, or set that side up.',
  );
}

async function publicationOf(control: Control, sent: SendQueue, written: Settings = {}) {
  const { destination, ...settings } = sent.publication!;
  const loads = await control.select(SUBS, { sendq: sent.queue, has_loadphase: 'I' }, { columns: 'subname' });
  const tables = sent.subscriptions.map(({ name, source, published, reshaping }): Rule => {
    const table = formatTableName(source);
    const selection = omit(reshaping, (key) => !(key in selectionSettings));
    return {
      table,
      name: hasGivenName({ name }) ? name : undefined,
      columns: published?.columns ?? undefined,
      ...selection,
    };
  });
  return {
    ...destinationKeys(destination, written),
    ...settings,
    snapshot: loads.length > 0,
    maxMessageKb: sent.maxMessageKb,
    tables,
  };
}

function destinationKeys(destination: Destination, written: Settings): Settings {
  if (destination.kind === 'stdout') return { stdout: true };
  // Kafka's address is not stored.
  if (destination.kind === 'kafka') return { kafka: written.kafka ?? `\${KAFKA_URL}`, topic: destination.topic };
  const { kind, ...rest } = destination;
  return { [kind]: 'name' in rest ? rest.name : rest };
}

function withoutDefaults(section: 'queueMaps' | 'publications', entry: Settings): Settings {
  const bare = section === 'queueMaps' ? { source: 'a', target: 'b', subscriptions: [] } : { source: 'a', tables: [] };
  const defaults: Settings = validate({ databases: {}, [section]: { bare } }, { locate: String })[section].bare!;
  return omit(entry, (key, value) => !(key in bare) && isDeepStrictEqual(value, defaults[key]));
}

const omit = (settings: object, isLeftOut: (key: string, value: unknown) => boolean) =>
  Object.fromEntries(Object.entries(settings).filter(([key, value]) => !isLeftOut(key, value)));
