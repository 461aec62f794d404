import { databaseOf, type QueueMapConfig } from '../config/config.ts';
import { type SubscriptionRule, subscriptionSchema } from '../config/schema.ts';
import { chooserOf, exactPattern, parseTablePattern, renameTable } from '../config/table-pattern.ts';
import type { Connections } from '../control/connections.ts';
import type { Control } from '../control/control.ts';
import { findInstallation, type Installation } from '../control/installations.ts';
import { hasControlTables } from '../control/migrate.ts';
import { type ReceiveQueue, readReceiveQueue } from '../control/receive-queues.ts';
import type { SendQueue } from '../control/send-queues.ts';
import { readSubscriptions, type StoredSubscription } from '../control/targets.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import { definerOf, FILE_OWNER } from '../model/owners.ts';
import { type Reshaping, reshapingOf } from '../model/reshaping.ts';
import { keyOf, sameName, type Table, type TableName } from '../model/table.ts';
import type { ReshapedTable } from '../reshape/reshaped-table.ts';
import { sharedKey } from '../schema/compatibility.ts';
import { inspectSendQueues } from '../schema/drift.ts';
import { hasGivenName, listUserTables, resolveTables } from '../schema/resolve-tables.ts';
import { targetNameOf } from '../schema/target-name.ts';
import type { SetupOptions } from './options.ts';
import type { Plan } from './plan.ts';

// What stands at the databases now, beside what the configuration asks for.

export interface SourceSurvey {
  name: string;
  control: Control<Database>;
  installation?: Installation;
  queues: SendQueue[];
  tables: ListedTable[];
}

export interface TargetSurvey {
  control: Control<Database>;
  isSetUp: boolean;
  queue?: ReceiveQueue;
  subscriptions: StoredSubscription[];
}

export interface WantedTable {
  name: string;
  rule: SubscriptionRule;
  /** The front end that the rule comes from. */
  owner: string;
  sourceName: TableName;
  targetName: TableName;
  /** Absent when that side is out of reach. The target may also not exist yet. */
  source?: Table;
  target?: Table;
  /** Undefined if the two tables share none. */
  key: string[] | undefined;
  stored?: StoredSubscription;
  reshaping: Reshaping;
  /** Where the target's columns are not the source's: the table that its rows would fit. */
  reshaped?: ReshapedTable;
  /** Its rule has been refused. */
  isMisfit?: boolean;
  /** A change that has come through one of these is not sent. */
  echoNodes: string[];
}

export interface MapSurvey {
  map: QueueMapConfig;
  tables: WantedTable[];
  sent?: SendQueue;
  target?: TargetSurvey;
}

/** Undefined where only the target is being set up and the source's URL is not at hand. */
export async function surveySource(
  connections: Connections,
  name: string,
  { side }: SetupOptions,
): Promise<SourceSurvey | undefined> {
  const { config } = connections;
  if (side === 'target' && !databaseOf(config, name).hasUrl) return undefined;
  const control = await connections.control(name);
  const installation = await findInstallation(control, config.installation);
  const queues = installation ? await inspectSendQueues(control, installation, false) : [];
  return { name, control, installation, queues, tables: await listUserTables(control.session, config.controlSchema) };
}

export async function surveyMap(
  connections: Connections,
  plan: Plan,
  map: QueueMapConfig,
  source: SourceSurvey | undefined,
  { side, define, refresh }: SetupOptions,
): Promise<MapSurvey> {
  const target = side === 'source' ? undefined : await surveyTarget(await connections.control(map.target), map);
  const sent = source?.queues.find(({ queue }) => queue === map.queue);
  const targetTables = target ? await listUserTables(target.control.session, target.control.schema) : [];
  const { defaultSchema } = (source ?? target)!.control.session.dialect;
  const known = (sent?.subscriptions ?? []).map((subscription) => subscription.source);
  const candidates = source?.tables ?? presumedSourceTables(plan, map, targetTables, defaultSchema);
  const others = refresh ? (target?.subscriptions ?? []).filter(({ definedBy }) => definedBy !== FILE_OWNER) : [];
  const rules = define?.rules ?? [...others.map(ruleOf), ...map.subscriptions];
  const { matches, problems, notices } = resolveTables(rules, candidates, known, defaultSchema);
  plan.refuse(map.name, ...problems);
  plan.notices.push(...notices);

  const sides = { from: (source ?? target)!.control.session.dialect, to: (target ?? source)!.control.session.dialect };
  const targetNames = matches.map(({ table, rule }) => targetNameOf(table, rule.target, sides, targetTables));
  const sources = await source?.control.session.describe(matches.map(({ table }) => table));
  const targets = await target?.control.session.describe(targetNames);
  const stored = new Map(target?.subscriptions.map((subscription) => [subscription.name, subscription]));
  const tables = matches.map(({ name, table, rule }, i): WantedTable => {
    const [from, to, earlier] = [sources?.[i], targets?.[i], stored.get(name)];
    // A table that setup created has no key until it is loaded.
    const key = from ? (sharedKey(from, to) ?? earlier?.key) : (earlier?.key ?? (to && keyOf(to)));
    return {
      name,
      // A table that is not complete starts empty.
      rule: {
        ...rule,
        ...(rule.ccd?.complete === false && { load: 'none' }),
        ...(comparesRows(rule) && { conflictRule: 'A' }),
      },
      owner: define?.owner ?? others.find((other) => other.name === name)?.definedBy ?? definerOf(rule),
      sourceName: table,
      targetName: targetNames[i]!,
      source: from,
      target: to,
      key,
      stored: earlier,
      reshaping: reshapingOf(rule),
      echoNodes: map.forward ? [] : ['*'],
    };
  });
  return { map, tables, sent, target };
}

/** The rule that would define this subscription, and no other. */
export function ruleOf(stored: StoredSubscription): SubscriptionRule {
  const { name, key, source, target, reshaping, ...rules } = stored;
  const names = { table: exactPattern(source), target: exactPattern(target), ...(hasGivenName(stored) && { name }) };
  return subscriptionSchema.strip().parse({ ...rules, ...reshapingOf(reshaping), ...names });
}

export async function surveyTarget(control: Control<Database>, { queue }: QueueMapConfig): Promise<TargetSurvey> {
  if (!(await hasControlTables(control, 'target'))) return { control, isSetUp: false, subscriptions: [] };
  return {
    control,
    isSetUp: true,
    queue: await readReceiveQueue(control, queue),
    subscriptions: await readSubscriptions(control, queue),
  };
}

/** With no source to ask, its tables are taken to be those that the rules name, and those that the target has. */
function presumedSourceTables(
  plan: Plan,
  map: QueueMapConfig,
  targetTables: ListedTable[],
  defaultSchema: string,
): ListedTable[] {
  const renamed = map.subscriptions
    .filter((rule) => rule.target)
    .map((rule) => ({ rule, pattern: parseTablePattern(rule.match === 'regex' ? '*' : rule.table)! }));
  for (const { rule } of renamed.filter(({ rule }) => chooserOf(rule)!.isWild)) {
    plan.refuse(map.name, {
      problem: `"${rule.table}" is renamed, so only the source can tell what it matches.`,
      remedy: `Give setup the URL of ${map.source}.`,
    });
  }
  const named = renamed.map(({ pattern }) => renameTable(pattern, { schema: defaultSchema, name: '' }, targetTables));
  return [...targetTables.filter((table) => !named.some((one) => sameName(one, table))), ...named];
}

/** Under rule K, two changes to one row would not be seen to conflict. */
const comparesRows = ({ conflictRule, resolve, delta }: SubscriptionRule) =>
  conflictRule === 'K' && (resolve ?? delta) !== undefined;
