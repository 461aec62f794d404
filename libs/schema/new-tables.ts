import type { SubscriptionRule } from '../config/schema.ts';
import type { Control } from '../control/control.ts';
import type { SendQueue } from '../control/send-queues.ts';
import type { Database, ListedTable } from '../engines/engine.ts';
import { formatTableName, type Table, type TableName } from '../model/table.ts';
import { listUserTables, resolveTables } from '../setup/resolve-tables.ts';
import { targetNameOf } from '../setup/target-name.ts';
import { freeName } from './table-editor.ts';

export interface NewTable {
  /** For its subscription. */
  name: string;
  table: Table;
  rule: SubscriptionRule;
}

export function ruleFor(rules: SubscriptionRule[], { schema, name }: TableName, defaultSchema: string) {
  return resolveTables(rules, [{ schema, name }], [], defaultSchema).matches[0]?.rule;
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
  const subscribed = new Set(subscriptions.map(({ source }) => formatTableName(source)));
  const { matches } = resolveTables(rules, listed, [], dialect.defaultSchema);
  // Where source and target are one database, a copy that matches a pattern must not be copied in turn.
  const sides = { from: dialect, to: dialect };
  const copies = new Set(
    matches.flatMap(({ name, table, rule }) => {
      const copy = rule.target && formatTableName(targetNameOf(table, rule.target, sides, []));
      return copy && copy !== name ? [copy] : [];
    }),
  );
  const candidates = matches.filter(({ name }) => !subscribed.has(name) && !copies.has(name));
  const tables = candidates.length > 0 ? await db.describe(candidates.map(({ table }) => table)) : [];
  const ids = new Set(subscriptions.flatMap(({ tableId, partitionIds }) => [tableId, ...partitionIds]));
  return candidates.flatMap(({ rule }, i): NewTable[] => {
    const table = tables[i];
    return table && !ids.has(table.id) ? [{ name: subscriptionName(table, subscriptions), table, rule }] : [];
  });
}
