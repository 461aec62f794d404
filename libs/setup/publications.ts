import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/config.ts';
import type { PublicationConfig } from '../config/publication.ts';
import { reshapingField } from '../control/schema-rules.ts';
import { FIRST_SNAPSHOT, snapshotRequest } from '../control/send-queues.ts';
import { placeOf } from '../destinations/destinations.ts';
import { definerOf } from '../model/owners.ts';
import { describeDestination, FORMAT_CODES } from '../model/publication.ts';
import { loggedColumns, type Table } from '../model/table.ts';
import { secrecyOf } from '../reshape/renames.ts';
import type { CapturedQueue } from './captured-queue.ts';
import type { SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import { publishedTables } from './published-tables.ts';
import type { SourceSurvey } from './survey.ts';

export async function surveyPublication(
  plan: Plan,
  source: SourceSurvey,
  publication: PublicationConfig,
  { refresh }: SetupOptions,
  config: Config,
): Promise<CapturedQueue> {
  const { name, queue, settings, maxMessageKb, snapshot } = publication;

  const sent = source.queues.find((candidate) => candidate.queue === queue);
  const stored = new Map(sent?.subscriptions.map((subscription) => [subscription.name, subscription]));
  const tables = await publishedTables(
    plan,
    source.control.session,
    publication,
    source.tables,
    [...stored.values()].map((one) => one.source),
    config,
  );
  return {
    name,
    queue,
    owner: definerOf(publication),
    sent,
    fields: {
      message_format: FORMAT_CODES[settings.format],
      trans_batch_sz: 1,
      max_message_size: maxMessageKb,
      options: JSON.stringify(settings),
    },
    isCurrent: sent?.maxMessageKb === maxMessageKb && isDeepStrictEqual(sent.publication, settings),
    tables: tables.map(({ published, layout, reshaping, ...table }) => {
      const earlier = stored.get(table.name);
      const isAsked = refresh !== undefined && !refresh.keepRows;
      const again = { snapshot: isAsked ? (earlier?.snapshot ?? snapshotRequest()) : undefined };
      const isVouched = isAsked || secrecyOf(reshaping) !== secrecyOf(earlier?.reshaping ?? {});
      if (reshaping.mask ?? reshaping.excludeColumns)
        reshaping.columnOrders = columnOrders(earlier?.reshaping.columnOrders, isVouched, table.capture.table);
      const first = { layout: JSON.stringify(layout), snapshot: snapshot ? FIRST_SNAPSHOT : null };
      return {
        ...table,
        fields: {
          has_loadphase: snapshot ? 'I' : 'N',
          options: JSON.stringify(published),
          reshaping: reshapingField(reshaping),
          ...(earlier ? again : first),
        },
        isCurrent:
          isDeepStrictEqual(earlier?.published, published) &&
          reshapingField(earlier!.reshaping) === reshapingField(reshaping),
      };
    }),
  };
}

/** The earlier ones stay, since the log may still hold rows that were written under them. */
function columnOrders(earlier: string[][] | undefined, isVouched: boolean, table: Table): string[][] {
  const today = loggedColumns(table).map(({ name }) => name);
  if (earlier && !isVouched) return earlier;
  return [...(earlier ?? []).filter((order) => !isDeepStrictEqual(order, today)), today];
}

export async function planDestination(
  plan: Plan,
  config: Config,
  { name, settings: { destination } }: PublicationConfig,
): Promise<void> {
  await plan.consult(name, async () => {
    const place = await placeOf(config, name, destination);
    const what = destination.kind === 'files' ? `folder ${destination.directory}` : describeDestination(destination);
    if (!(await place.exists())) plan.does(name, `Create the ${what}`, () => place.create());
  });
}
