import type { Config } from '../config/config.ts';
import type { PublicationConfig } from '../config/publication.ts';
import { matchTables, parseTablePattern } from '../config/table-pattern.ts';
import { command, obstacles } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { stateFields } from '../control/control.ts';
import { changeDefinitions } from '../control/installations.ts';
import { openSource } from '../control/lookup.ts';
import { NotSetUp } from '../control/migrate.ts';
import { SEND_QUEUES, type SendQueue } from '../control/send-queues.ts';
import { CSV_HEADER } from '../events/csv.ts';
import { layoutOf } from '../events/layout.ts';
import { xmlTypeOf } from '../events/xml-values.ts';
import { UsageError } from '../model/errors.ts';
import { describeDestination } from '../model/publication.ts';
import { stoppedBy } from '../model/subscription.ts';
import { loggedColumns } from '../model/table.ts';
import { inspectSendQueues } from '../schema/drift.ts';
import { listUserTables } from '../schema/resolve-tables.ts';
import { Plan } from '../setup/plan.ts';
import { publishedTables } from '../setup/published-tables.ts';

/** For NAME or NAME/TABLE. Undefined if that is no publication's name. */
export function findPublication({ publications }: Config, name: string): PublicationConfig | undefined {
  return publications.find((publication) => publication.name === name.split('/')[0]);
}

export function requirePublication(config: Config, name: string): PublicationConfig {
  const publication = findPublication(config, name);
  if (publication) return publication;
  throw new UsageError(
    `There is no publication "${name}".`,
    `The configuration has: ${config.publications.map((one) => one.name).join(', ') || 'none'}.`,
  );
}

export async function openPublication(connections: Connections, { name, source, queue }: PublicationConfig) {
  const { control, installation } = await openSource(connections, source);
  const sent = (await inspectSendQueues(control, installation, false)).find((candidate) => candidate.queue === queue);
  if (!sent) throw new NotSetUp(`${name} is not set up.`, `Run: ${command(connections.config, 'setup')}`);
  return { control, installation, sent };
}

/** The subscription that NAME/TABLE means, or undefined for NAME alone. */
export async function findPublishedTable(
  connections: Connections,
  publication: PublicationConfig,
  name: string,
): Promise<string | undefined> {
  const { control, sent } = await openPublication(connections, publication);
  if (name === publication.name) return undefined;
  const pattern = parseTablePattern(name.slice(publication.name.length + 1));
  const tables = sent.subscriptions.map((subscription) => ({ ...subscription.source, subscription }));
  const found = pattern ? matchTables(pattern, tables, control.session.dialect.defaultSchema) : [];
  if (found.length === 1) return found[0]!.subscription.name;
  throw new UsageError(
    `"${name}" does not name one table.`,
    `${publication.name} has: ${sent.subscriptions.map((one) => one.name).join(', ')}.`,
  );
}

export function publicationObstacles(config: Config, sent: SendQueue): string[] {
  return obstacles(
    config,
    sent.name,
    sent.stopped ? { cause: 'operator', reason: stoppedBy('an operator') } : undefined,
    [],
    sent,
  );
}

export async function setPublicationRunning(
  connections: Connections,
  publication: PublicationConfig,
  running: boolean,
): Promise<string> {
  const { control, installation, sent } = await openPublication(connections, publication);
  if (sent.stopped !== running) return `${sent.name} is ${running ? 'running' : 'stopped'} already.`;
  await changeDefinitions(
    control,
    installation,
    async (inside) => void (await inside.update(SEND_QUEUES, stateFields(running ? 'A' : 'I'), { sendq: sent.queue })),
  );
  return running ? `${sent.name} is started.` : `${sent.name} is stopped. Its changes wait in the source's log.`;
}

/** The layouts that the source's tables have now. It needs no setup. */
export async function describePublication(connections: Connections, publication: PublicationConfig) {
  const { session: db, schema } = await connections.control(publication.source);
  const plan = new Plan();
  const tables = await publishedTables(plan, db, publication, await listUserTables(db, schema), []);
  plan.throwIfRefused();
  const sent = await openPublication(connections, publication).catch((error) =>
    error instanceof NotSetUp ? undefined : Promise.reject(error),
  );
  const { format, message, destination } = publication.settings;
  return {
    name: publication.name,
    format,
    message,
    destination: describeDestination(destination),
    ...(format === 'csv' && { header: CSV_HEADER }),
    tables: tables.map(({ name, sourceName, capture, published }) => {
      const order = sent?.sent.subscriptions.find((subscription) => subscription.name === name)?.layout ?? [];
      const { version, columns } = layoutOf(name, sourceName, loggedColumns(capture.table), published, order);
      return {
        name,
        schemaVersion: version,
        columns: columns.map((column, i) => ({
          name: column.name,
          type: column.type,
          key: column.isKey,
          ...(format === 'xml' && { element: xmlTypeOf(column).element }),
          ...(format === 'csv' && {
            beforeField: CSV_HEADER.length + i + 1,
            afterField: CSV_HEADER.length + columns.length + i + 1,
          }),
        })),
      };
    }),
  };
}
