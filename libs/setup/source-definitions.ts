import { type Fields, stateFields } from '../control/control.ts';
import { changeDefinitions, type Installation } from '../control/installations.ts';
import { SEND_QUEUES, type SendQueue, SUBS } from '../control/send-queues.ts';
import type { CapturedTable } from '../engines/source.ts';
import { formatPosition, START } from '../model/position.ts';
import { LOAD_CODES } from '../model/subscription.ts';
import type { TableName } from '../model/table.ts';
import { FILE_OWNER, isRefreshed, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import type { MapSurvey, SourceSurvey, WantedTable } from './survey.ts';

/** What the source should hold for one queue map or publication. `isCurrent` says that it holds those fields already. */
export interface CapturedQueue {
  name: string;
  queue: string;
  sent?: SendQueue;
  fields: Fields;
  isCurrent: boolean;
  tables: { name: string; sourceName: TableName; capture: CapturedTable; fields: Fields; isCurrent: boolean }[];
}

export function capturedQueueOf({ map, sent, tables }: MapSurvey): CapturedQueue {
  return {
    name: map.name,
    queue: map.queue,
    sent,
    fields: { message_format: 'C', trans_batch_sz: map.pack, max_message_size: map.maxMessageKb },
    isCurrent: sent?.pack === map.pack && sent.maxMessageKb === map.maxMessageKb,
    tables: tables.map((table) => ({
      ...table,
      capture: toCapture(table),
      fields: {
        target_owner: table.targetName.schema,
        target_name: table.targetName.name,
        has_loadphase: LOAD_CODES[table.rule.load],
      },
      isCurrent: true,
    })),
  };
}

function toCapture({ source, key, rule }: WantedTable): CapturedTable {
  const table = source!;
  let beforeImages: string | undefined;
  if (rule.conflictRule !== 'K') beforeImages = `rule ${rule.conflictRule} compares old values`;
  else if (rule.conflictAction === 'force' && table.columns.some(({ large, name }) => large && !key?.includes(name))) {
    beforeImages = 'forcing an update of a missing row takes its unchanged large values too';
  }
  return { table, key: key ?? [], beforeImages };
}

/** Plans the rows that make capture send a queue's tables. */
export function planSourceDefinitions(
  plan: Plan,
  source: SourceSurvey,
  installation: Installation,
  wanted: CapturedQueue,
  options: SetupOptions,
) {
  const { name, queue, sent, tables } = wanted;
  if (sent && sent.definedBy !== FILE_OWNER) return;
  if (sent && (sent.publication === undefined) !== (wanted.fields.options === undefined)) {
    plan.refuse(name, {
      problem: `The queue ${queue} holds messages of another kind, from ${sent.name}.`,
      remedy: 'Give it another queue.',
    });
  }
  const known = new Set(sent?.subscriptions.map((subscription) => subscription.name));
  const added = tables.filter((table) => !known.has(table.name));
  const renewed = tables.filter((table) => known.has(table.name) && isRefreshed(options, name, table.name));
  const altered = tables.filter((table) => known.has(table.name) && !table.isCurrent);
  const fresh = [...added, ...renewed];
  if (wanted.isCurrent && sent?.name === name && fresh.length + altered.length === 0) return;

  const what = fresh.length === 1 ? fresh[0]!.name : `${fresh.length} tables`;
  plan.does(
    source.name,
    fresh.length === 0 ? `Update the settings of ${name}` : `Capture ${what} for ${name}`,
    async () => {
      const now = formatPosition(await source.control.session.source.currentPosition());
      const row = { sendq: queue };
      const settings = { pubqmapname: name, ...wanted.fields };
      await changeDefinitions(source.control, installation, async (control) => {
        const first = {
          installation: installation.id,
          state: 'A',
          confirmed_lsn: formatPosition(START),
          restart_lsn: now,
          defined_by: FILE_OWNER,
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
            defined_by: options.define?.owner ?? FILE_OWNER,
          })),
        );
        for (const table of altered) await control.update(SUBS, table.fields, { ...row, subname: table.name });
        for (const table of renewed) await control.update(SUBS, freshFields(table), { ...row, subname: table.name });
      });
    },
  );
}

function freshFields({ capture: { table }, sourceName, fields }: CapturedQueue['tables'][number]): Fields {
  return {
    source_owner: sourceName.schema,
    source_name: sourceName.name,
    source_id: table.id,
    partition_ids: JSON.stringify(table.partitionIds),
    ...fields,
    ...stateFields('N'),
  };
}
