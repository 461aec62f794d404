import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/config.ts';
import { command } from '../control/advice.ts';
import { RECEIVE_QUEUES } from '../control/receive-queues.ts';
import { isRefusal } from '../engines/engine.ts';
import type { Problem } from '../model/errors.ts';
import { findByName } from '../model/names.ts';
import { mergesOnLoad, type Reshaping, reshapes, rowSettingsOf, sharesTable, spreads } from '../model/reshaping.ts';
import { formatTableName, keyOf, sameName, type Table } from '../model/table.ts';
import type { ReshapedTable } from '../reshape/reshaped-table.ts';
import { hasOwnRows } from '../reshape/shared-tables.ts';
import { columnProblems, sharedKey } from '../schema/compatibility.ts';
import { isRefreshed, isReloaded, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import type { MapSurvey, SourceSurvey, WantedTable } from './survey.ts';
import { checkWriters, type Writers } from './writers.ts';

export interface TargetContext {
  plan: Plan;
  config: Config;
  options: SetupOptions;
  source?: SourceSurvey;
  /** The subscriptions that write to each table, by database and name. */
  writers: Writers;
}

export async function checkTarget(context: TargetContext, survey: MapSurvey): Promise<void> {
  const { plan, config, source } = context;
  const { map, tables } = survey;
  const { control, isSetUp, queue } = survey.target!;
  const db = control.session;
  const missing = tables
    .filter(({ target, reshaping }) => !target && reshaping.type !== 'procedure')
    .map(({ targetName }) => targetName);
  plan.refuse(map.target, ...(await db.target.check(tables.flatMap(({ target }) => target ?? []))));
  plan.refuse(
    map.target,
    ...(await db.checkCreation([...missing, ...(isSetUp ? [] : [control.tableName(RECEIVE_QUEUES)])])),
  );
  if (source && queue?.installation && queue.installation !== source.installation?.id) {
    plan.refuse(map.name, {
      problem: `The target's ${queue.name} follows another source (installation ${queue.installation}).`,
      remedy: `Give this map another name, or start over with: ${command(config, 'teardown')}`,
    });
  }
  await checkWriters(context, survey);
  for (const table of tables.filter(({ isMisfit }) => !isMisfit)) {
    checkContinuity(context, survey, table);
    // A running subscription reports its own faults when it meets them, and must not keep the others from starting.
    if (!table.stored || isRefreshed(context.options, map.name, table.name)) await checkFit(context, survey, table);
  }
}

/** Whether the rule can go on from what the subscription has been so far. */
function checkContinuity(
  { plan, config, options, source }: TargetContext,
  { map, sent }: MapSurvey,
  table: WantedTable,
) {
  const { name, stored, rule } = table;
  const refuse = (problem: string, remedy: string) => plan.refuse(map.name, { problem, remedy });
  if (rule.refreshOnly && rule.load !== 'auto')
    refuse(`${name} is refresh-only, so it needs \`load: auto\`.`, 'Remove one of the two.');
  if (!stored) return;
  const refreshed = isRefreshed(options, map.name, name);
  const refresh = command(config, 'refresh', `${map.name}/${name}`);
  if (!sameName(stored.target, table.targetName)) {
    refuse(
      `${name} is replicated to ${formatTableName(stored.target)}, not ${formatTableName(table.targetName)}.`,
      'Take it out of the file, run `qrelay setup --prune`, then add it again.',
    );
  }
  const isUncaptured = source?.installation && !sent?.subscriptions.some((subscription) => subscription.name === name);
  if (isUncaptured && stored.load !== 'none' && stored.loadPosition !== null && !refreshed)
    refuse(`${name} was loaded, but the source has stopped capturing it.`, `Run: ${refresh}`);
  if (stored.refreshOnly && !rule.refreshOnly && !isReloaded(options, map.name, name))
    refuse(
      `${name} has been refresh-only, so its changes since its last load are missing.`,
      `To stream it, run: ${refresh}`,
    );
  const changed = changedSetting(stored.reshaping, table.reshaping);
  if (changed && !refreshed) {
    refuse(
      `The \`${changed}\` of ${name} has changed, and its rows were made under the old one.`,
      `To load them again: ${refresh} ; to leave them as they are, add --keep-rows.`,
    );
  }
}

/** Whether the target table can take the rows. */
async function checkFit({ plan, options }: TargetContext, survey: MapSurvey, table: WantedTable) {
  const { map } = survey;
  const { name, target, stored, rule, reshaping, reshaped } = table;
  const source = reshaped?.table ?? table.source;
  const key = reshapes(reshaping) && source ? sharedKey(source, spreads(reshaping) ? undefined : target) : table.key;
  const refuse = (problem: string, remedy: string) => plan.refuse(map.name, { problem, remedy });
  const targetName = formatTableName(table.targetName);
  const willBeAltered = isReloaded(options, map.name, name);
  if (reshaping.type === 'procedure') return plan.refuse(map.name, ...(await procedureProblems(survey, table)));
  if (
    !target &&
    spreads(reshaping) &&
    !survey.tables.some((other) => !spreads(other.reshaping) && formatTableName(other.targetName) === targetName)
  )
    refuse(`${targetName} does not exist, and ${name} only updates rows.`, 'Subscribe the table that brings them too.');
  if (!target) {
    if (!source)
      refuse(`${targetName} does not exist.`, `Create it, or give setup the URL of ${map.source} to copy it from.`);
    return;
  }
  if (source && !willBeAltered)
    plan.refuse(map.name, ...columnProblems(source, target, reshaping.type === 'consolidate'));
  if (source && reshaping.type === 'consolidate') plan.refuse(map.name, ...unclearable(reshaped!, target));
  if (!key && !(willBeAltered && !sharesTable(reshaping)))
    refuse(
      `${targetName} has no key to find the source's rows by.`,
      `Add a primary key on (${keyOf(source!).join(', ')}).`,
    );
  if (key?.length === 0 && rule.load === 'external') {
    refuse(
      `${name} has no key, so changes made during an external load cannot be told from loaded rows.`,
      'Use `load: auto`.',
    );
  }
  if (!stored && rule.load === 'auto' && !options.replaceRows && (await holdsRows(survey, table))) {
    refuse(
      `${targetName} already holds rows.`,
      'To replace them, add --replace-rows. To keep them and apply only new changes, use `load: none`.',
    );
  }
}

/** A table that cannot be read has its problem reported already. */
async function holdsRows({ target }: MapSurvey, table: WantedTable): Promise<boolean> {
  const db = target!.control.session;
  return (
    !mergesOnLoad(table.reshaping) &&
    (table.reshaping.origin ? hasOwnRows(db, table.target!, table.reshaping) : db.target.hasRows(table.target!)).catch(
      (error) => (isRefusal(error) ? false : Promise.reject(error)),
    )
  );
}

function unclearable({ mapping }: ReshapedTable, target: Table): Problem[] {
  return mapping.columns
    .filter(({ name }) => !mapping.key.includes(name) && findByName(target.columns, name)?.nullable === false)
    .map(({ name }) => ({
      problem: `${formatTableName(target)}.${name} is cleared when its row goes at the source, but is NOT NULL.`,
      remedy: 'Let it be NULL.',
    }));
}

function changedSetting(stored: Reshaping, wanted: Reshaping): string | undefined {
  const [was, is] = [stored, wanted].map((one) => JSON.parse(JSON.stringify(rowSettingsOf(one))));
  return Object.keys({ ...was, ...is })
    .find((key) => !isDeepStrictEqual(was[key], is[key]))
    ?.replace(/Id$/, '');
}

async function procedureProblems({ target }: MapSurvey, { targetName, reshaped }: WantedTable): Promise<Problem[]> {
  const db = target!.control.session;
  const { columns, key } = reshaped!.mapping;
  const parameters = columns.flatMap(({ name }) =>
    key.length === 0 || key.includes(name) ? [`x${name}`, name] : name,
  );
  const wanted = ['operation', 'suppression_ind', 'src_commit_lsn', 'src_trans_time', ...parameters];
  if ((await db.dialect.routines.countParameters(db, targetName)).includes(wanted.length)) return [];
  return [
    {
      problem: `There is no procedure ${formatTableName(targetName)} with ${wanted.length} parameters.`,
      remedy: `Create it with these, the first as INOUT: ${wanted.join(', ')}.`,
    },
  ];
}
