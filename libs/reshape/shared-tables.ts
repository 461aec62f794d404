import { raw } from 'sql-template-tag';
import type { Dialect } from '../engines/dialect.ts';
import type { SqlSession } from '../engines/engine.ts';
import { findByName } from '../model/names.ts';
import { onlyAppends, type Reshaping, spreads } from '../model/reshaping.ts';
import type { Table } from '../model/table.ts';

/** SQL that holds for the rows of a shared table that are this subscription's. */
export function ownRows({ origin }: Reshaping, table: Table, { quote, literal }: Dialect): string | undefined {
  if (!origin) return undefined;
  const column = quote(findByName(table.columns, origin.column)?.name ?? origin.column);
  return 'value' in origin
    ? `${column} = ${literal(origin.value)}`
    : `${column} BETWEEN ${BigInt(origin.from)} AND ${BigInt(origin.to)}`;
}

/** Whether no row can be of both. Values that differ only in letter case may be equal at the target. */
function areApart({ origin: a }: Reshaping, { origin: b }: Reshaping): boolean {
  if (!a || !b || a.column.toLowerCase() !== b.column.toLowerCase()) return false;
  if ('value' in a || 'value' in b)
    return 'value' in a && 'value' in b && a.value.trim().toLowerCase() !== b.value.trim().toLowerCase();
  return BigInt(a.to) < BigInt(b.from) || BigInt(b.to) < BigInt(a.from);
}

export async function hasOwnRows(session: SqlSession, table: Table, rule: Reshaping): Promise<boolean> {
  const { dialect } = session;
  const own = ownRows(rule, table, dialect) ?? '1 = 1';
  return (
    (await session.query(raw(`SELECT 1 AS found FROM ${dialect.table(table)} WHERE ${own} ${dialect.limit(1)}`)))
      .length > 0
  );
}

/** Whether loading, emptying or repairing for one leaves the other's rows and columns alone. */
export function canShare(a: Reshaping, b: Reshaping): boolean {
  return (
    areApart(a, b) ||
    spreads(a) ||
    spreads(b) ||
    (a.type === 'consolidate' && b.type === 'consolidate') ||
    (onlyAppends(a) && onlyAppends(b)) ||
    (a.peer !== undefined && a.peer.group === b.peer?.group) ||
    // The hub that several spokes write back to, none of which is ever loaded into it.
    (a.twoWay !== undefined && b.twoWay !== undefined)
  );
}
