import type { SubscriptionRule } from '../config/schema.ts';
import type { Control } from '../control/control.ts';
import type { SendQueue } from '../control/send-queues.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import { freeName } from '../model/names.ts';
import { formatTableName, type Table, type TableName } from '../model/table.ts';
import { hasGivenName, listUserTables, resolveTables } from './resolve-tables.ts';
import { targetNameOf } from './target-name.ts';

export interface NewTable {
  /** For its subscription. */
  name: string;
  table: Table;
  rule: SubscriptionRule;
}

/** The rule that gives the table a subscription with that name or, by default, the one that is called after it. */
export function ruleFor(
  rules: SubscriptionRule[],
  { schema, name }: TableName,
  defaultSchema: string,
  subscription = '.',
) {
  const isGiven = hasGivenName({ name: subscription });
  const { matches } = resolveTables(rules, [{ schema, name }], [], defaultSchema);
  return matches.find((match) => (isGiven ? match.name === subscription : !hasGivenName(match)))?.rule;
}

/** A subscription keeps its name when its table is renamed, so the table that takes that name needs another. */
export const subscriptionName = (table: TableName, taken: { name: string }[]) =>
  freeName(formatTableName(table), (name) => taken.some((other) => other.name === name), '~');

/** For each queue, the tables that match the rules which setup stored, and that it does not have. */
export async function findNewTables(
  { session: db, schema }: Control<Database>,
  queues: SendQueue[],
): Promise<NewTable[][]> {
  const listed = queues.some(({ rules }) => rules.length > 0) ? await listUserTables(db, schema) : [];
  const found: NewTable[][] = [];
  for (const queue of queues) found.push(await newTablesOf(db, queue, listed));
  return found;
}

async function newTablesOf(db: Database, { rules, subscriptions }: SendQueue, listed: ListedTable[]) {
  const { dialect } = db;
  const subscribed = new Set(subscriptions.map((one) => (hasGivenName(one) ? one.name : formatTableName(one.source))));
  const { matches } = resolveTables(rules, listed, [], dialect.defaultSchema);
  // Where source and target are one database, a copy that matches a pattern must not be copied in turn.
  const sides = { from: dialect, to: dialect };
  const copies = new Set(
    matches.flatMap(({ table, rule }) => {
      const copy = rule.target && formatTableName(targetNameOf(table, rule.target, sides, []));
      return copy && copy !== formatTableName(table) ? [copy] : [];
    }),
  );
  const candidates = matches.filter(({ name, table }) => !subscribed.has(name) && !copies.has(formatTableName(table)));
  const tables = candidates.length > 0 ? await db.describe(candidates.map(({ table }) => table)) : [];
  const ids = new Set(
    subscriptions.flatMap((one) => [...(hasGivenName(one) ? [] : [one.tableId]), ...one.partitionIds]),
  );
  return candidates.flatMap(({ name, rule }, i): NewTable[] => {
    const table = tables[i];
    if (table && rule.name)
      return subscriptions.some((one) => hasGivenName(one) && one.partitionIds.includes(table.id))
        ? []
        : [{ name, table, rule }];

    return table && !ids.has(table.id) ? [{ name: subscriptionName(table, subscriptions), table, rule }] : [];
  });
}
