import { isDeepStrictEqual } from 'node:util';
import { command } from '../control/advice.ts';
import { type Control, type Fields, stateFields } from '../control/control.ts';
import { retryBlockingExceptions } from '../control/exceptions.ts';
import { awaitApply } from '../control/lookup.ts';
import { planMigration } from '../control/migrate.ts';
import { CHECKPOINTS, RECEIVE_QUEUES, readReceiveQueue, revise, startQueue } from '../control/receive-queues.ts';
import { ruleFields, TARGETS } from '../control/targets.ts';
import { runDefinitions } from '../engines/definitions.ts';
import type { TablePlan } from '../engines/target.ts';
import { definerOf } from '../model/owners.ts';
import { formatPosition, type Position, START } from '../model/position.ts';
import { mergesOnLoad, sharesTable, spreads } from '../model/reshaping.ts';
import { LOAD_CODES, STATE_CODES } from '../model/subscription.ts';
import { formatTableName } from '../model/table.ts';
import { isReloaded } from './options.ts';
import { HELD } from './reload.ts';
import { refuseRivalLoads } from './rival-loads.ts';
import type { MapSurvey, WantedTable } from './survey.ts';
import type { TargetContext } from './target-checks.ts';
import { addMissingColumns, blueprintOf } from './twins.ts';

const FIRST_STATES = { auto: STATE_CODES.loading, external: STATE_CODES['external-load'], none: STATE_CODES.active };

/** Plans a map's target tables, and the rows that make apply write to them. */
export async function planTargetDefinitions(
  context: TargetContext,
  survey: MapSurvey,
  installation: string | undefined,
): Promise<void> {
  const { plan, options, source } = context;
  const { map, tables } = survey;
  const { control, queue } = survey.target!;
  if (queue && queue.definedBy !== definerOf(map)) return;
  await refuseRivalLoads(context, survey);
  const planned = plan.steps.length;
  const migration = await planMigration(control, 'target');
  if (!plan.steps.some(({ place, summary }) => place === map.target && summary === migration?.summary))
    plan.add(map.target, migration);
  planReceiveQueue(context, survey, installation);

  const isRenewed = ({ name, stored }: WantedTable) => !stored || isReloaded(options, map.name, name);
  const missing = tables.filter(
    (table) =>
      isRenewed(table) &&
      !table.target &&
      table.source &&
      !table.isMisfit &&
      table.reshaping.type !== 'procedure' &&
      !spreads(table.reshaping),
  );
  // Tables that are made or checked from here on have every schema change so far.
  // A source with unmet prerequisites may have no position to give.
  const definedAt = source && !plan.isRefused ? await source.control.session.source.currentPosition() : START;
  const blueprints = [];
  for (const table of missing)
    blueprints.push({
      blueprint: await blueprintOf(source!, table, control.session.dialect),
      name: table.targetName,
    });
  const creations = await control.session.target.planTables(blueprints);
  // One that only updates rows comes after the one that creates their table.
  for (const table of tables.toSorted((a, b) => Number(spreads(a.reshaping)) - Number(spreads(b.reshaping)))) {
    if (table.stored && table.stored.definedBy !== table.owner) continue;
    if (isRenewed(table)) planSubscription(context, survey, table, definedAt, creations[missing.indexOf(table)]);
    else planRules(context, survey, table);
  }
  if ((queue?.stop || survey.sent?.detached) && isReloaded(options, map.name)) planRestart(context, survey);
  if (plan.steps.length === planned) return;
  plan.does(map.target, '', async () => {
    const retired = (await readReceiveQueue(control, map.queue))!.retired.filter(
      (name) => !tables.some((table) => table.name === name),
    );
    await revise(control, map.queue, { retired: JSON.stringify(retired) });
    await awaitApply(control, map.queue);
  });
}

function planReceiveQueue(
  { plan, source }: TargetContext,
  { map, target, sent, tables }: MapSurvey,
  installation: string | undefined,
): void {
  const { control, queue } = target!;
  const settings = { repqmapname: map.name, num_apply_agents: map.agents };
  if (queue) {
    if (queue.name === map.name && queue.agents === map.agents) return;
    plan.does(map.target, `Update the settings of ${map.name}`, () =>
      control.update(RECEIVE_QUEUES, settings, { recvq: map.queue }),
    );
    return;
  }
  plan.does(map.target, `Define the queue map ${map.name}`, async () => {
    // A new target for an old queue: where every table is to be loaded, what was sent before is not needed.
    const skipsAhead = sent && tables.every(({ rule }) => rule.load === 'auto');
    const position = skipsAhead ? await source!.control.session.source.currentPosition() : START;
    await control.transaction(async (inside) => {
      await inside.insert(RECEIVE_QUEUES, [
        { recvq: map.queue, sendq: map.queue, ...settings, installation, state: 'A', defined_by: definerOf(map) },
      ]);
      await inside.insert(CHECKPOINTS, [{ recvq: map.queue, src_commit_lsn: formatPosition(position) }]);
    });
  });
}

/** The table and its row are made together, so that no table is ever left without the indexes that it is owed. */
function planSubscription(
  { plan, config, options, source }: TargetContext,
  { map, target, sent }: MapSurvey,
  table: WantedTable,
  definedAt: Position,
  creation?: TablePlan,
) {
  const { name, rule, stored, sourceName, targetName } = table;
  const load = stored ? 'auto' : rule.load;
  const isShared = sharesTable(table.reshaping);
  // A table needs its key at once if its load finds rows by it, or if it feeds another map.
  const defersIndexes =
    load === 'auto' &&
    !isShared &&
    table.reshaping.type === undefined &&
    !config.queueMaps.some((other) => other.source === map.target);
  const { create = [], indexes = [], notices = [] } = creation ?? {};
  plan.notices.push(...notices);
  const row = { recvq: map.queue, subname: name };
  const run = async (control: Control, start: bigint, isCreated: boolean) => {
    if (!isCreated) await runDefinitions(control.session, defersIndexes ? create : [...create, ...indexes]);
    const fields: Fields = {
      ...definitionFields(table),
      ...(stored ? stateFields(STATE_CODES.stopped, HELD) : stateFields(FIRST_STATES[load])),
      load_id: null,
      load_lsn: load === 'none' ? formatPosition(start) : null,
      load_replaces: stored || (options.replaceRows && load === 'auto' && !mergesOnLoad(table.reshaping)) ? 'Y' : 'N',
      ...(creation && { pending_indexes: defersIndexes ? JSON.stringify(indexes) : null }),
    };
    const names = {
      source_owner: sourceName.schema,
      source_name: sourceName.name,
      target_owner: targetName.schema,
      target_name: targetName.name,
    };
    if (stored) await control.update(TARGETS, { ...names, ...fields }, row);
    else
      await control.insert(TARGETS, [
        { ...row, ...names, ...fields, defined_lsn: formatPosition(definedAt), defined_by: table.owner },
      ]);
  };
  plan.add(map.target, {
    summary: summaryOf(table, creation !== undefined),
    sql: [...create, ...indexes],
    async run() {
      const captured = sent?.subscriptions.find((subscription) => subscription.name === name);
      const start = captured?.start ?? (await source?.control.session.source.currentPosition()) ?? START;
      // Another subscription of this plan may have made a table that they share.
      const [made] = isShared ? await target!.control.session.describe([targetName]) : [];
      if (made && table.reshaping.type === 'consolidate')
        await addMissingColumns(source!, target!.control.session, table, made);
      await target!.control.transaction((control) => run(control, start, isShared && made !== undefined));
    },
  });
}

function summaryOf({ name, targetName, stored, reshaping }: WantedTable, isCreated: boolean): string {
  const into = formatTableName(targetName);
  if (isCreated) return `Create ${into} for ${name}`;
  if (!stored) return `Subscribe ${into} to ${name}`;
  if (mergesOnLoad(reshaping)) return `Load ${name} into ${into} again`;
  return reshaping.origin ? `Replace the rows of ${name} in ${into}` : `Empty ${into} and load it again`;
}

function planRules({ plan }: TargetContext, { map, target }: MapSurvey, table: WantedTable): void {
  const { name, stored } = table;
  const fields = definitionFields(table);
  if (isDeepStrictEqual(fields, { ...ruleFields(stored!), has_loadphase: LOAD_CODES[stored!.load] })) return;
  plan.does(map.target, `Update the rules of ${name}`, () =>
    target!.control.update(TARGETS, fields, { recvq: map.queue, subname: name }),
  );
}

function definitionFields({ rule, key = [], reshaping }: WantedTable): Fields {
  return { ...ruleFields({ ...rule, key, reshaping }), has_loadphase: LOAD_CODES[rule.load] };
}

/** Once every table is to be loaded again, nothing that is queued or missing matters any more. */
function planRestart({ plan, source, config }: TargetContext, { map, target, tables }: MapSurvey): void {
  const left = target!.subscriptions.find(({ name }) => !tables.some((table) => table.name === name));
  if (left) {
    plan.refuse(map.name, {
      problem: `${left.name} is subscribed but not configured, so it cannot be loaded again.`,
      remedy: `Run: ${command(config, 'setup', '--prune')}`,
    });
  }
  plan.does(map.target, `Start ${map.name} from the source's present position`, async () => {
    const position = formatPosition(await source!.control.session.source.currentPosition());
    await target!.control.transaction(async (control) => {
      await startQueue(control, map.queue);
      await control.update(CHECKPOINTS, { src_commit_lsn: position, src_trans_time: null }, { recvq: map.queue });
      await retryBlockingExceptions(control, map.queue);
    });
  });
}
