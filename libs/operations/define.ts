import type { QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import type { Connections } from '../control/connections.ts';
import { changeDefinitions } from '../control/installations.ts';
import { openTarget } from '../control/lookup.ts';
import { SUBS } from '../control/send-queues.ts';
import { removeSubscriptions } from '../control/target-removal.ts';
import type { StoredSubscription } from '../control/targets.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { CONSOLE_OWNER, FILE_OWNER } from '../model/owners.ts';
import { formatTableName } from '../model/table.ts';
import type { SetupOptions } from '../setup/options.ts';
import { Plan } from '../setup/plan.ts';
import { planTableRelease } from '../setup/prune.ts';
import { lockDatabases, planSetup } from '../setup/setup.ts';
import { ruleOf, surveySource } from '../setup/survey.ts';
import { requireWithinLimits } from './console-limits.ts';
import { findInMap, listDefinitions, matchRules, versionOf } from './subscriptions.ts';

// Each of these looks and plans under setup's lock, which holds until the connections close. So of two editors, the
// second always sees what the first has done.

export interface Edit {
  map: QueueMapConfig;
  name: string;
  /** As the editor last saw it. */
  version: string;
}

export async function planAddition(
  connections: Connections,
  map: QueueMapConfig,
  rules: SubscriptionRule[],
  replaceRows: boolean,
): Promise<Plan> {
  if (map.group)
    throw new QrelayError(
      `${map.name} is one direction of ${map.group.name}, whose tables must flow in all.`,
      `Add them under ${map.group.kind}.${map.group.name} in the configuration file.`,
    );
  await lockDatabases(connections, [map.source, map.target]);
  const wanted = new Set((await matchRules(connections, map, rules)).map(({ name }) => name));
  for (const { name, owner } of await listDefinitions(connections, map)) {
    if (!wanted.has(name)) continue;
    throw owner === CONSOLE_OWNER
      ? new QrelayError(`${name} is subscribed already.`, 'Edit that subscription, or give this one its own `name`.')
      : ownedElsewhere(name, owner);
  }
  return planDefinition(connections, map, rules, { replaceRows });
}

/** `existingRows` counts only if the change cannot be made without a refresh. */
export async function planChange(
  connections: Connections,
  edit: Edit,
  rule: SubscriptionRule,
  existingRows?: 'refresh' | 'keep',
): Promise<Plan> {
  const stored = await lockForEdit(connections, edit);
  const { table, target, name } = ruleOf(stored);
  if (
    ![table, formatTableName(stored.source)].includes(rule.table) ||
    ![undefined, target, formatTableName(stored.target)].includes(rule.target) ||
    ![undefined, name].includes(rule.name)
  )
    throw new UsageError(`The name and tables of ${stored.name} cannot be changed.`, 'Remove it, and add it again.');
  const rules = [{ ...rule, table, target, name, match: undefined, except: undefined }];
  const plain = await planDefinition(connections, edit.map, rules, {});
  if (!plain.isRefused) return plain;
  const refresh = { map: edit.map.name, subscription: stored.name, keepRows: existingRows === 'keep' };
  const refreshing = await planDefinition(connections, edit.map, rules, { refresh });
  if (existingRows || refreshing.isRefused) return refreshing;
  throw new QrelayError(
    `The rows of ${stored.name} were made under the old settings.`,
    'Set `existingRows` to "refresh" to load them again, or to "keep" to leave them as they are.',
  );
}

/** The target goes first: it drops what is still sent, whereas it would show a table that is not sent as active. */
export async function planRemoval(connections: Connections, edit: Edit): Promise<Plan> {
  const { map, name } = edit;
  const stored = await lockForEdit(connections, edit);
  const { control } = await openTarget(connections, map);
  const source = (await surveySource(connections, map.source, {}))!;
  const plan = new Plan();
  plan.does(map.target, `Stop applying ${name}; its table stays`, () =>
    removeSubscriptions(control, map.queue, [stored]),
  );
  const { installation } = source;
  if (!installation) return plan;
  plan.does(map.source, `Stop capturing ${name} for ${map.name}`, () =>
    changeDefinitions(source.control, installation, async (inside) => {
      await inside.delete(SUBS, { sendq: map.queue, subname: name });
    }),
  );
  const others = source.queues.flatMap(({ queue, subscriptions }) =>
    subscriptions.filter((subscription) => queue !== map.queue || subscription.name !== name),
  );
  await planTableRelease(
    plan,
    source,
    others.map(({ tableId }) => tableId),
  );
  return plan;
}

async function planDefinition(
  connections: Connections,
  map: QueueMapConfig,
  rules: SubscriptionRule[],
  options: SetupOptions,
) {
  await requireWithinLimits(connections, map, rules);
  // One map makes one plan.
  const plans = planSetup(connections, { define: { map: map.name, owner: CONSOLE_OWNER, rules }, ...options });
  return (await plans.next()).value as Plan;
}

async function lockForEdit(connections: Connections, { map, name, version }: Edit): Promise<StoredSubscription> {
  await lockDatabases(connections, [map.source, map.target]);
  const stored = (await findInMap(connections, map, name)).subscription!;
  if (stored.definedBy !== CONSOLE_OWNER) throw ownedElsewhere(name, stored.definedBy);
  if (versionOf(stored) !== version)
    throw new QrelayError(`Someone has changed ${name} since you read it.`, 'Open it again to see their change.');
  return stored;
}

function ownedElsewhere(name: string, owner: string): QrelayError {
  return owner === FILE_OWNER
    ? new QrelayError(`${name} is defined by the configuration file.`, 'Change it there, and run `qrelay setup`.')
    : new QrelayError(`${name} is defined by an ASNCLP script.`, 'Change it with ALTER QSUB or DROP QSUB.');
}
