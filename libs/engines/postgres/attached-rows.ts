import sql, { raw, type Sql } from 'sql-template-tag';
import { DELETE, INSERT } from '../../model/change.ts';
import type { DefinedPartition, TableDefinition } from '../../model/definition.ts';
import type { Position } from '../../model/position.ts';
import { deferred } from '../../runtime/deferred.ts';
import { MARKERS } from '../markers.ts';
import type { LogHandler, LogReaderId } from '../source.ts';
import type { PgDatabase } from './database.ts';
import { qualified } from './dialect.ts';

/**
 * Whether it has rows from before it was attached, which were logged as another table's or not at all. No change of it
 * has been taken for the table's before the transaction at `since`.
 */
export async function arrivedFilled(
  db: PgDatabase,
  reader: LogReaderId,
  table: TableDefinition,
  { id }: DefinedPartition,
  since: Position,
): Promise<boolean> {
  // A system column's entry dates from the table's creation, whatever DDL has followed.
  const [facts] = await db.query(sql`
    SELECT i.xmin::text AS attacher, i.cmin::text AS attached_at, pg_get_partition_constraintdef(c.oid) AS bounds,
           CASE WHEN a.xmin = i.xmin THEN a.cmin::text END AS created_at
      FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attname = 'cmin' JOIN pg_inherits i ON inhrelid = c.oid
     WHERE c.oid = ${id} AND relkind = 'r'`);
  if (!facts) return false;
  const rows = sql`FROM ${raw(qualified(table))} WHERE tableoid = ${id}::oid AND (${raw(facts.bounds ?? 'true')})`;
  const has = async (condition: Sql) => (await db.execute(sql`SELECT ${rows} AND (${condition}) LIMIT 1`)) > 0;
  const attacher = sql`${facts.attacher}::xid`;
  const precedesAttach = sql`cmin::text::bigint < ${facts.attached_at}::bigint`;

  // No other transaction can have written to a table that was created by the one that attached it.
  const isBorn = facts.created_at !== null;
  if (!(await has(isBorn ? sql`${precedesAttach} AND cmin::text::bigint > ${facts.created_at}::bigint` : sql`true`)))
    return false;
  const isOlder = isBorn ? sql`false` : sql`age(xmin) > age(${attacher})`;
  if (await has(sql`${isOlder} OR (xmin = ${attacher} AND ${precedesAttach})`)) return true;

  // A younger transaction id may be a savepoint's, or that of a transaction which overtook. Only the log tells.
  const [found] = await db.query(sql`SELECT count(*) AS count, pg_current_snapshot()::text AS snapshot ${rows}`);
  return Number(found!.count) !== (await countLogged(db, reader, id, since, visibleIn(found!.snapshot!)));
}

/** The log has only the lower half of each transaction id. */
function visibleIn(snapshot: string): (id: bigint) => boolean {
  const [, next, running] = snapshot.split(':');
  const open = new Set(running!.match(/\d+/g)?.map((id) => BigInt.asUintN(32, BigInt(id))));
  return (id) => BigInt.asIntN(32, id - BigInt(next!)) < 0n && !open.has(id);
}

/** How many rows the visible transactions from `since` on have left in the partition, going by the log. */
async function countLogged(
  db: PgDatabase,
  reader: LogReaderId,
  partitionId: string,
  since: Position,
  isVisible: (id: bigint) => boolean,
): Promise<number> {
  const end = await db.source.emitMarker(reader, MARKERS.schema);
  const done = deferred();
  const tableIds = new Set([partitionId]);
  let count = 0;
  let counts = false;
  const handler: LogHandler = {
    begin({ id, position }) {
      counts = isVisible(id);
      if (position >= end) done.resolve();
    },
    change(operation, { ids }) {
      if (counts && ids[0] === partitionId) count += operation === INSERT ? 1 : operation === DELETE ? -1 : 0;
    },
    truncate(relations) {
      if (counts && relations.some(({ ids }) => ids[0] === partitionId)) count = 0;
    },
    tableIds: () => tableIds,
    unlogged() {},
    marker() {},
    commit: () => undefined,
    reached() {},
    caughtBreath: () => undefined,
  };
  const stream = await db.source.readLog(reader, { after: since - 1n, aside: true }, handler);
  await Promise.race([done.promise, stream.finished]).finally(() => stream.close());
  return count;
}
