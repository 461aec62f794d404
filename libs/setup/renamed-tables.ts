import type { QueueMapConfig } from '../config/config.ts';
import { chooserOf, exactPattern, parseTablePattern } from '../config/table-pattern.ts';
import type { Connections } from '../control/connections.ts';
import type { SourceSubscription } from '../control/send-queues.ts';
import { isConfigured } from '../model/owners.ts';
import { formatTableName, keyOf, sameName, type TableName } from '../model/table.ts';
import { sharedKey } from '../schema/compatibility.ts';
import { readDefinitions } from '../schema/followed.ts';
import { ruleFor, subscriptionName } from '../schema/new-tables.ts';
import { hasGivenName } from '../schema/resolve-tables.ts';
import { isReloaded, type SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';
import { type MapSurvey, type SourceSurvey, surveyMap } from './survey.ts';

/** A subscription is named after its table as that was called at first. */
function firstNameOf({ name }: SourceSubscription): TableName {
  const pattern = parseTablePattern(name.replace(/~\d+$/, ''))!;
  return { schema: pattern.schema!.text, name: pattern.name.text };
}

/**
 * Surveys a map whose tables may have been renamed or dropped since the file was written. A subscription stays with
 * its table, whether the file has the old name or the new.
 */
export async function surveyFollowedMap(
  connections: Connections,
  plan: Plan,
  map: QueueMapConfig,
  source: SourceSurvey | undefined,
  options: SetupOptions,
): Promise<MapSurvey> {
  const sent = source?.queues.find(({ queue }) => queue === map.queue);
  if (!source || !sent) return surveyMap(connections, plan, map, source, options);
  const { subscriptions } = sent;
  const db = source.control.session;
  const { defaultSchema } = db.dialect;
  const today = await readDefinitions(
    db,
    subscriptions.map(({ tableId, source }) => ({ tableId, table: source })),
  );
  const renamed = subscriptions.flatMap((subscription, i) => {
    if (hasGivenName(subscription)) return [];
    const [first, table] = [firstNameOf(subscription), today[i] ?? subscription.source];
    const isMoved = formatTableName(table) !== subscription.name;
    return isMoved && isConfigured(subscription)
      ? [{ subscription, first, table, exists: today[i] !== undefined }]
      : [];
  });
  const carried = renamed.flatMap(({ first, table, exists }) => {
    const rule = exists && ruleFor(map.subscriptions, first, defaultSchema);
    return rule ? [{ ...rule, table: exactPattern(table), match: undefined, except: undefined }] : [];
  });
  // A rule that matches nothing is a mistake, unless its table has been renamed or dropped on purpose.
  const rules = map.subscriptions.filter((rule) => {
    const { isWild, choose } = chooserOf(rule)!;
    const matches = (tables: TableName[]) => choose(tables, defaultSchema).length > 0;
    return matches(source.tables) || !((rule.dropTables && !isWild) || matches(renamed.map(({ first }) => first)));
  });
  const survey = await surveyMap(connections, plan, { ...map, subscriptions: [...rules, ...carried] }, source, options);

  const target = survey.target?.control.session;
  for (const table of survey.tables) {
    const own = subscriptions.find(
      (one, i) =>
        !hasGivenName(one) && (today[i] ? one.tableId === table.source?.id : sameName(one.source, table.sourceName)),
    );
    const name = hasGivenName(table) ? table.name : (own?.name ?? subscriptionName(table.sourceName, subscriptions));
    const stored = survey.target?.subscriptions.find((one) => one.name === name);
    if (name !== table.name) {
      Object.assign(table, {
        name,
        stored,
        targetName: stored?.target ?? table.targetName,
        owner: own?.definedBy ?? table.owner,
      });
      table.target = (await target?.describe([table.targetName]))?.[0];
      table.key = table.source && (sharedKey(table.source, table.target) ?? stored?.key);
    }
    // A refresh gives the target the source's key, if they share none.
    if (table.source && isReloaded(options, map.name, name))
      table.key = sharedKey(table.source, table.target) ?? keyOf(table.source);
  }

  // While a rename or a drop is on its way to the target, only capture can add a table in the right order with it.
  const isMoving = subscriptions.some(({ name, source, outOfSync, refreshOnly }, i) => {
    const applied = survey.target?.subscriptions.find((one) => one.name === name)?.source ?? source;
    return !outOfSync && !refreshOnly && !(today[i] && sameName(today[i], applied));
  });
  const tables = survey.tables.filter(({ name, sourceName, stored }) => {
    const own = subscriptions.find((one) => one.name === name);
    if (own) return stored !== undefined || !own.snapshot || own.outOfSync !== null;
    return !isMoving || !ruleFor(sent.rules, sourceName, defaultSchema);
  });
  return { ...survey, map, tables };
}
