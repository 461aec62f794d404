import type { Config } from '../config/config.ts';
import { RECEIVE_QUEUES } from '../control/receive-queues.ts';
import { TARGETS } from '../control/targets.ts';
import { formatTableName, keyOf } from '../model/table.ts';
import { command } from '../operations/advice.ts';
import { columnProblems } from './compatibility.ts';
import { isRefreshed, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import type { MapSurvey, SourceSurvey, WantedTable } from './survey.ts';

export interface TargetContext {
  plan: Plan;
  config: Config;
  options: SetupOptions;
  source?: SourceSurvey;
  /** The subscription that writes to each table, by database and name. */
  writers: Map<string, string>;
}

export async function checkTarget(context: TargetContext, survey: MapSurvey): Promise<void> {
  const { plan, config, source } = context;
  const { map, tables } = survey;
  const { control, isSetUp, queue } = survey.target!;
  const db = control.session;
  const missing = tables.filter(({ target }) => !target).map(({ targetName }) => targetName);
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
  for (const table of tables) await checkTable(context, survey, table);
}

/** A load empties its table, so a table can have only one writer, and cannot be read and written by one map. */
async function checkWriters(
  { plan, source, writers, options, config }: TargetContext,
  { map, tables, target }: MapSurvey,
): Promise<void> {
  const { control, isSetUp } = target!;
  const identity = await control.session.identity();
  for (const row of isSetUp ? await control.select(TARGETS, {}) : []) {
    const beingPruned =
      options.prune &&
      (row.recvq === map.queue
        ? !tables.some(({ name }) => name === row.subname)
        : !config.queueMaps.some(({ queue }) => queue === row.recvq));
    if (!beingPruned)
      writers.set(
        `${identity} ${formatTableName({ schema: row.target_owner!, name: row.target_name! })}`,
        `${row.subname} on ${row.recvq}`,
      );
  }
  const sameDatabase = identity === (await source?.control.session.identity());
  const read = new Set(tables.map(({ sourceName }) => formatTableName(sourceName)));
  for (const { name, targetName } of tables) {
    const table = formatTableName(targetName);
    const self = `${name} on ${map.queue}`;
    const writer = writers.get(`${identity} ${table}`) ?? self;
    writers.set(`${identity} ${table}`, writer);
    if (sameDatabase && read.has(table)) {
      plan.refuse(map.name, {
        problem: `${table} would be both a source and a target.`,
        remedy: 'Check the two URLs, or rename it with `target:`.',
      });
    } else if (writer !== self) {
      plan.refuse(map.name, {
        problem: `${name} would write to ${table}, as ${writer} does.`,
        remedy: 'Give each subscription its own target table.',
      });
    } else if (targetName.schema === control.storedSchema) {
      plan.refuse(map.name, { problem: `${table} is in the control schema.`, remedy: 'Rename it with `target:`.' });
    }
  }
}

async function checkTable(
  { plan, config, options, source: sourceSide }: TargetContext,
  survey: MapSurvey,
  table: WantedTable,
) {
  const { map, sent } = survey;
  const { name, source, target, stored, key, rule } = table;
  const refuse = (problem: string, remedy: string) => plan.refuse(map.name, { problem, remedy });
  const targetName = formatTableName(table.targetName);
  const refreshed = isRefreshed(options, map.name, name);
  if (stored && formatTableName(stored.target) !== targetName) {
    refuse(
      `${name} is replicated to ${formatTableName(stored.target)}, not ${targetName}.`,
      'Take it out of the file, run `qrelay setup --prune`, then add it again.',
    );
  }
  const uncaptured = sourceSide && !sent?.subscriptions.some((subscription) => subscription.name === name);
  if (
    stored &&
    stored.load !== 'none' &&
    stored.loadPosition !== null &&
    uncaptured &&
    sourceSide.installation &&
    !refreshed
  ) {
    refuse(
      `${name} was loaded, but the source has stopped capturing it.`,
      `Run: ${command(config, 'refresh', `${map.name}/${name}`)}`,
    );
  }
  const isReloaded = refreshed && !options.refresh?.keepRows;
  if (rule.refreshOnly && rule.load !== 'auto')
    refuse(`${name} is refresh-only, so it needs \`load: auto\`.`, 'Remove one of the two.');
  if (stored?.refreshOnly && !rule.refreshOnly && !isReloaded) {
    refuse(
      `${name} has been refresh-only, so its changes since its last load are missing.`,
      `To stream it, run: ${command(config, 'refresh', `${map.name}/${name}`)}`,
    );
  }
  // A running subscription reports its own faults when it meets them, and must not keep the others from starting.
  if (stored && !refreshed) return;
  if (!target) {
    if (!source)
      refuse(`${targetName} does not exist.`, `Create it, or give setup the URL of ${map.source} to copy it from.`);
    return;
  }
  // A refresh alters the target to fit.
  if (source && !isReloaded) plan.refuse(map.name, ...columnProblems(source, target));
  if (!key)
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
function holdsRows({ target }: MapSurvey, table: WantedTable): Promise<boolean> {
  return target!.control.session.target.hasRows(table.target!).catch(() => false);
}
