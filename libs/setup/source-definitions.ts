import { type Control, type Fields, stateFields } from '../control/control.ts';
import { changeDefinitions, type Installation } from '../control/installations.ts';
import { SEND_QUEUES, SUBS } from '../control/send-queues.ts';
import { formatPosition, START } from '../model/position.ts';
import { LOAD_CODES } from '../model/subscription.ts';
import { FILE_OWNER, isRefreshed, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import type { MapSurvey, SourceSurvey, WantedTable } from './survey.ts';

/** Plans the rows that make capture send a map's tables. */
export function planSourceDefinitions(
  plan: Plan,
  source: SourceSurvey,
  installation: Installation,
  survey: MapSurvey,
  options: SetupOptions,
) {
  const { map, sent, tables } = survey;
  if (sent && sent.definedBy !== FILE_OWNER) return;
  const known = new Set(sent?.subscriptions.map(({ name }) => name));
  const added = tables.filter(({ name }) => !known.has(name));
  const renewed = tables.filter(({ name }) => known.has(name) && isRefreshed(options, map.name, name));
  const settings = { pubqmapname: map.name, trans_batch_sz: map.pack, max_message_size: map.maxMessageKb };
  const same = sent?.name === map.name && sent.pack === map.pack && sent.maxMessageKb === map.maxMessageKb;
  if (same && added.length + renewed.length === 0) return;

  const count = added.length + renewed.length;
  const summary =
    count === 0
      ? `Update the settings of ${map.name}`
      : `Capture ${count === 1 ? (added[0] ?? renewed[0])!.name : `${count} tables`} for ${map.name}`;
  plan.does(source.name, summary, async () => {
    const now = formatPosition(await source.control.session.source.currentPosition());
    const row = { sendq: map.queue };
    await changeDefinitions(source.control, installation, async (control: Control) => {
      if (sent) await control.update(SEND_QUEUES, settings, row);
      else {
        const positions = { confirmed_lsn: formatPosition(START), restart_lsn: now };
        await control.insert(SEND_QUEUES, [
          {
            ...row,
            ...settings,
            ...positions,
            installation: installation.id,
            message_format: 'C',
            state: 'A',
            defined_by: FILE_OWNER,
          },
        ]);
      }
      await control.insert(
        SUBS,
        added.map((table) => ({
          ...row,
          subname: table.name,
          ...subscriptionFields(table),
          start_lsn: now,
          defined_by: FILE_OWNER,
        })),
      );
      for (const table of renewed)
        await control.update(SUBS, subscriptionFields(table), { ...row, subname: table.name });
    });
  });
}

function subscriptionFields({ source, sourceName, targetName, rule }: WantedTable): Fields {
  return {
    source_owner: sourceName.schema,
    source_name: sourceName.name,
    target_owner: targetName.schema,
    target_name: targetName.name,
    has_loadphase: LOAD_CODES[rule.load],
    source_id: source!.id,
    partition_ids: JSON.stringify(source!.partitionIds),
    ...stateFields('N'),
  };
}
