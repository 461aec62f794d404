import type { QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import { changeDefinitions } from '../control/installations.ts';
import { SUBS } from '../control/send-queues.ts';
import { removeSubscriptions, type StoredSubscription } from '../control/targets.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { formatTableName } from '../model/table.ts';
import { FILE_OWNER } from '../setup/options.ts';
import { Plan } from '../setup/plan.ts';
import { planRelease } from '../setup/prune.ts';
import { listUserTables, resolveTables } from '../setup/resolve-tables.ts';
import { lockDatabases, planSetup } from '../setup/setup.ts';
import { ruleOf, surveySource } from '../setup/survey.ts';
import type { Connections } from './connections.ts';
import { openTarget } from './lookup.ts';
import { findInMap, listSourceTables, versionOf } from './subscriptions.ts';

// Each of these looks and plans under setup's lock, which holds until the connections close. So of two editors, the
// second always sees what the first has done.

export const CONSOLE_OWNER = 'console';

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
  await lockDatabases(connections, [map.source, map.target]);
  const { session, schema } = await connections.control(map.source);
  const { matches } = resolveTables(rules, await listUserTables(session, schema), [], session.dialect.defaultSchema);
  const wanted = new Set(matches.map(({ name }) => name));
  for (const { name, owner } of await listSourceTables(connections, map)) {
    if (!owner || !wanted.has(name)) continue;
    throw owner === CONSOLE_OWNER
      ? new QrelayError(`${name} is subscribed already.`, 'Edit that subscription instead.')
      : ownedElsewhere(name, owner);
  }
  return planDefinition(connections, map, rules, replaceRows);
}

export async function planChange(connections: Connections, edit: Edit, rule: SubscriptionRule): Promise<Plan> {
  const stored = await lockForEdit(connections, edit);
  const { table, target } = ruleOf(stored);
  if (
    ![table, stored.name].includes(rule.table) ||
    ![undefined, target, formatTableName(stored.target)].includes(rule.target)
  )
    throw new UsageError(`The tables of ${stored.name} cannot be changed.`, 'Remove it, and add it again.');
  return planDefinition(connections, edit.map, [{ ...rule, table, target }], false);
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
  await planRelease(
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
  replaceRows: boolean,
) {
  // One map makes one plan.
  const plans = planSetup(connections, { define: { map: map.name, owner: CONSOLE_OWNER, rules }, replaceRows });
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
