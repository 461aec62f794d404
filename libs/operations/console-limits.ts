import { isDeepStrictEqual } from 'node:util';
import type { QueueMapConfig } from '../config/config.ts';
import type { SubscriptionRule } from '../config/schema.ts';
import type { Connections } from '../control/connections.ts';
import { QrelayError, UsageError } from '../model/errors.ts';
import { CONSOLE_OWNER } from '../model/owners.ts';
import type { Reshaping } from '../model/reshaping.ts';
import { formatTableName } from '../model/table.ts';
import { listDefinitions, matchRules } from './subscriptions.ts';

const HIDING_KEYS = ['where', 'columns', 'excludeColumns', 'mask'] as const;

/** An operator may steer replication. That must not make them the database's user, or undo what the file hides. */
export async function requireWithinLimits(connections: Connections, map: QueueMapConfig, rules: SubscriptionRule[]) {
  if (rules.some(({ sql }) => sql))
    throw new UsageError(
      '`sql` would run any statement at the target, so the console and the API do not take it.',
      'Define this subscription in the configuration file.',
    );
  const others = await listDefinitions(connections, map);
  for (const { table, rule } of await matchRules(connections, map, rules)) {
    const models = others.filter(
      (one) => one.owner !== CONSOLE_OWNER && one.table.name === table.name && one.table.schema === table.schema,
    );
    if (models.length === 0 || models.some((one) => hidesAsMuch(rule, one.rule))) continue;
    throw new QrelayError(
      `${models[0]!.name} keeps some of ${formatTableName(table)} from the target, and the console cannot undo that.`,
      `Give this rule the same ${HIDING_KEYS.join(', ')} and changeWhere, or define it in the configuration file.`,
    );
  }
}

/** Only the very same settings will do: a filter or a mask of one's own could spell out a hidden column. */
function hidesAsMuch(rule: Reshaping, model: Reshaping): boolean {
  return (
    HIDING_KEYS.every((key) => model[key] === undefined) ||
    (HIDING_KEYS.every((key) => isDeepStrictEqual(rule[key], model[key])) &&
      [undefined, model.changeWhere].includes(rule.changeWhere))
  );
}
