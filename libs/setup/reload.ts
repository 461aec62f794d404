import { stateFields } from '../control/control.ts';
import { awaitApply } from '../control/lookup.ts';
import { revise } from '../control/receive-queues.ts';
import { changeState } from '../control/subscription-states.ts';
import { buildPendingIndexes, TARGETS } from '../control/targets.ts';
import { formatPosition } from '../model/position.ts';
import { sharesTable } from '../model/reshaping.ts';
import { outOfSyncReason, STATE_CODES } from '../model/subscription.ts';
import { formatTableName, keyOf } from '../model/table.ts';
import { alignTable, planAlignment, type Twin } from '../schema/align.ts';
import { definitionByNames, readDefinitions } from '../schema/followed.ts';
import { isRefreshed } from './options.ts';
import type { MapSurvey, WantedTable } from './survey.ts';
import type { TargetContext } from './target-checks.ts';
import { addMissingColumns, blueprintOf } from './twins.ts';

// A refresh takes three moves, so that no row meets a table of another layout, and no load starts before capture is
// bound to send what follows it: the target stops applying and is altered, the source starts afresh, the load begins.

export const HELD = 'A refresh of it was begun and not finished.';

const refreshedOf = ({ options }: TargetContext, { map, tables }: MapSurvey) =>
  tables.filter(({ name, stored }) => stored && isRefreshed(options, map.name, name));

export async function planHold(context: TargetContext, survey: MapSurvey): Promise<void> {
  const { plan, source, options } = context;
  const { map } = survey;
  const { control } = survey.target!;
  const tables = options.refresh?.keepRows ? [] : refreshedOf(context, survey);
  if (!source || tables.length === 0) return;
  const alignments = [];
  for (const table of tables) alignments.push(await planAlign(context, survey, table));
  plan.does(map.target, '', async () => {
    const held = { ...stateFields(STATE_CODES.stopped, HELD), load_replaces: 'Y', load_id: null };
    const definedAt = formatPosition(await source.control.session.source.currentPosition());
    await control.transaction(async (inside) => {
      await revise(inside, map.queue);
      for (const { name } of tables)
        await inside.update(TARGETS, { ...held, defined_lsn: definedAt }, { recvq: map.queue, subname: name });
    });
    await awaitApply(control, map.queue);
  });
  plan.add(map.target, ...alignments);
}

async function planAlign({ source }: TargetContext, { map, target, sent }: MapSurvey, table: WantedTable) {
  if (!table.source || !table.target) return undefined;
  const from = source!.control.session;
  const { control } = target!;
  const db = control.session;
  if (sharesTable(table.reshaping))
    return { summary: '', sql: [], run: () => addMissingColumns(source!, db, table, table.target!) };
  const blueprint = await blueprintOf(source!, table, db.dialect);
  const key = table.reshaped ? keyOf(blueprint.table) : table.key!;
  const [definition] = table.reshaped
    ? [definitionByNames(blueprint.table)]
    : await readDefinitions(from, [{ tableId: table.source.id, table: table.source }]);
  const twin: Twin = {
    definition: definition!,
    blueprint,
    naming: { ...from.dialect, engine: blueprint.engine },
    others: source!.tables.filter(({ unlisted }) => unlisted === undefined).map(({ name }) => name),
    exact:
      !table.reshaped &&
      (Boolean(sent?.subscriptions.find(({ name }) => name === table.name)?.outOfSync) || isOutOfSync(table)),
  };
  const row = { recvq: map.queue, subname: table.name };
  const [{ pending_indexes: pending } = {}] = await control.select(TARGETS, row, { columns: 'pending_indexes' });
  const sql = await planAlignment(db, table.target, twin, pending && !twin.exact ? [] : key);
  const run = async () => {
    await control.transaction(async (inside) => {
      await buildPendingIndexes(inside, map.queue, table.name);
      await inside.update(TARGETS, { pending_indexes: null }, row);
    });
    await alignTable(db, (await db.describe([table.target!]))[0]!, twin, key);
  };
  return sql.length > 0
    ? { summary: `Alter ${formatTableName(table.target)} to match ${table.name}`, sql, run }
    : undefined;
}

const isOutOfSync = ({ stored }: WantedTable) => outOfSyncReason(stored?.stateInfo) !== undefined;

/** With the rows kept, a table that was stopped as out of sync takes the changes that have waited. */
export function planResumption(context: TargetContext, survey: MapSurvey): void {
  const { plan, options } = context;
  const { map } = survey;
  const { control } = survey.target!;
  const keepsRows = options.refresh?.keepRows;
  const tables = refreshedOf(context, survey).filter((table) => !keepsRows || isOutOfSync(table));
  if (tables.length === 0) return;
  plan.does(map.target, keepsRows ? `Start ${tables.map(({ name }) => name).join(', ')}` : '', async () => {
    await control.transaction(async (inside) => {
      for (const { name } of tables)
        await changeState(inside, map.queue, { name, state: 'stopped' }, keepsRows ? 'draining' : 'loading');
    });
    await awaitApply(control, map.queue);
  });
}
