import { type Fields, stateFields } from '../control/control.ts';
import { changeDefinitions, type Installation } from '../control/installations.ts';
import { SEND_QUEUES, SUBS } from '../control/send-queues.ts';
import { storeTableVersion } from '../control/table-versions.ts';
import type { TableDefinition } from '../model/definition.ts';
import { formatPosition, START } from '../model/position.ts';
import { TABLE_DROPPED } from '../model/schema-change.ts';
import { definitionByNames, readDefinitions, startFollowing } from '../schema/followed.ts';
import { hasGivenName } from '../schema/resolve-tables.ts';
import type { CapturedQueue } from './captured-queue.ts';
import { isRefreshed, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import type { SourceSurvey } from './survey.ts';

/** Whether capture is to follow the table afresh, from its present definition. */
function startsAfresh(
  { name, sent, fields }: CapturedQueue,
  table: CapturedQueue['tables'][number],
  options: SetupOptions,
) {
  const earlier = sent?.subscriptions.find((subscription) => subscription.name === table.name);
  if (fields.options !== undefined || !earlier) return fields.options === undefined;
  return (
    isRefreshed(options, name, table.name) &&
    (!options.refresh?.keepRows ||
      sent?.detached !== undefined ||
      earlier.tableId !== table.capture.table.id ||
      earlier.outOfSync === TABLE_DROPPED)
  );
}

/** By table id. */
export async function readBaselines({ control }: SourceSurvey, queues: CapturedQueue[], options: SetupOptions) {
  const tables = queues.flatMap((queue) => queue.tables.filter((table) => startsAfresh(queue, table, options)));
  const found = await readDefinitions(
    control.session,
    tables.map(({ capture: { table } }) => ({ tableId: table.id, table })),
  );
  return new Map(tables.map(({ capture: { table } }, i) => [table.id, found[i] ?? definitionByNames(table)]));
}

/** Plans the rows that make capture send a queue's tables. */
export function planSourceDefinitions(
  plan: Plan,
  source: SourceSurvey,
  installation: Installation,
  wanted: CapturedQueue,
  baselines: Map<string, TableDefinition>,
  options: SetupOptions,
) {
  const { name, queue, sent, tables } = wanted;
  if (sent && sent.definedBy !== wanted.owner) return;
  if (sent && (sent.publication === undefined) !== (wanted.fields.options === undefined)) {
    plan.refuse(name, {
      problem: `The queue ${queue} holds messages of another kind, from ${sent.name}.`,
      remedy: 'Give it another queue.',
    });
  }
  const reattaches = sent?.detached !== undefined && options.refresh !== undefined;
  if (reattaches && !isRefreshed(options, name))
    plan.refuse(name, {
      problem: 'It is detached, so all its tables have missed changes.',
      remedy: `Refresh ${name} as a whole.`,
    });
  const known = new Set(sent?.subscriptions.map((subscription) => subscription.name));
  const added = tables.filter((table) => !known.has(table.name));
  const renewed = tables.filter((table) => known.has(table.name) && isRefreshed(options, name, table.name));
  const altered = tables.filter((table) => known.has(table.name) && !table.isCurrent);
  const fresh = [...added, ...renewed];
  if (wanted.isCurrent && sent?.name === name && fresh.length + altered.length === 0) return;

  const what =
    fresh.length === 1 ? fresh[0]!.name : `${fresh.length} ${fresh.some(hasGivenName) ? 'subscriptions' : 'tables'}`;
  plan.does(
    source.name,
    fresh.length === 0 ? `Update the settings of ${name}` : `Capture ${what} for ${name}`,
    async () => {
      const position = await source.control.session.source.currentPosition();
      const now = formatPosition(position);
      const row = { sendq: queue };
      const settings = { pubqmapname: name, ...wanted.fields, detached: reattaches ? null : undefined };
      await changeDefinitions(source.control, installation, async (control) => {
        const first = {
          installation: installation.id,
          state: 'A',
          confirmed_lsn: formatPosition(START),
          restart_lsn: now,
          defined_by: wanted.owner,
        };
        if (sent) await control.update(SEND_QUEUES, settings, row);
        else await control.insert(SEND_QUEUES, [{ ...row, ...settings, ...first }]);
        await control.insert(
          SUBS,
          added.map((table) => ({
            ...row,
            subname: table.name,
            ...freshFields(table),
            start_lsn: now,
            defined_by: table.owner,
          })),
        );
        for (const table of altered) await control.update(SUBS, table.fields, { ...row, subname: table.name });
        for (const table of renewed)
          await control.update(SUBS, { ...freshFields(table), mended_lsn: now }, { ...row, subname: table.name });
        for (const table of fresh.filter((one) => startsAfresh(wanted, one, options))) {
          const { id } = table.capture.table;
          await control.update(SUBS, { start_lsn: now, snapshot: null }, { ...row, subname: table.name });
          await storeTableVersion(control, queue, table.name, {
            ordinal: 0,
            position,
            followed: startFollowing(id, baselines.get(id)!, table.capture.key),
          });
        }
      });
    },
  );
}

export function freshFields({
  capture: { table },
  sourceName,
  fields,
}: Pick<CapturedQueue['tables'][number], 'capture' | 'sourceName' | 'fields'>): Fields {
  return {
    source_owner: sourceName.schema,
    source_name: sourceName.name,
    source_id: table.id,
    partition_ids: JSON.stringify(table.partitionIds),
    ...fields,
    ...stateFields('N'),
  };
}
