import { setTimeout } from 'node:timers/promises';
import sql, { raw } from 'sql-template-tag';
import type { DefinedColumn, TableDefinition } from '../../model/definition.ts';
import type { Transaction } from '../../wire/records.ts';
import { boundsOf, treeOf } from './catalog.ts';
import type { PgSession } from './client.ts';
import { collationClause } from './dependencies.ts';
import { type BaseType, baseTypeOf, columnType } from './types.ts';

// Only a superuser may make an event trigger, so DDL is read from what it leaves in the catalog: a row's xmin changes
// when DDL touches it, and a table's file when its rows are written anew.

/** A subquery for the oid of the enum or composite type that lies beneath any domains and arrays. */
export const innerTypeOf = (type: string) =>
  raw(`(WITH RECURSIVE inner_type(oid) AS (
          SELECT ${type}
          UNION ALL
          SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END
            FROM inner_type, LATERAL (SELECT * FROM pg_type WHERE oid = inner_type.oid LIMIT 1) t
           WHERE typtype = 'd' OR typcategory = 'A')
        SELECT t.oid FROM inner_type, LATERAL (SELECT * FROM pg_type WHERE oid = inner_type.oid LIMIT 1) t
         WHERE typtype IN ('e', 'c'))`);

const namesIn = (table: string) =>
  raw(
    `ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = ${table} AND attnum > 0 AND NOT attisdropped ORDER BY attnum)`,
  );

const INDEXED = raw('(indkey::int2[])[:indnkeyatts - 1]');

/** A constant default is kept beside the column, in each partition that has rows older than it. */
const COLUMNS = sql`ARRAY(
  SELECT jsonb_strip_nulls(jsonb_build_object(
      'id', a.attnum::text, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
      'typeId', a.atttypid || ' ' || a.atttypmod, 'base', ${baseTypeOf('a.atttypid', 'a.atttypmod')},
      'nullable', NOT a.attnotnull, 'generated', a.attgenerated <> '', 'stamp', a.xmin::text,
      'expression', (SELECT CASE WHEN a.attgenerated = '' THEN md5(adbin::text) ELSE pg_get_expr(adbin, adrelid) END
                       FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
      'clause', ${collationClause('a')},
      'labels', (SELECT jsonb_build_object('type', format_type(enumtypid, NULL), 'values',
                          jsonb_agg(jsonb_build_object('id', oid, 'text', enumlabel) ORDER BY enumsortorder))
                   FROM pg_enum WHERE enumtypid = own.oid GROUP BY enumtypid),
      'fields', (SELECT string_agg(f.attnum || ':' || f.atttypid, ' ' ORDER BY f.attnum)
                   FROM pg_type t JOIN pg_attribute f ON f.attrelid = t.typrelid
                  WHERE t.oid = own.oid AND f.attnum > 0 AND NOT f.attisdropped),
      'constants', ARRAY(SELECT DISTINCT array_to_string(m.attmissingval, '') FROM pg_attribute m
                          WHERE m.attrelid = ANY (tree.ids) AND m.attname = a.attname AND m.atthasmissing)))
    FROM pg_attribute a, LATERAL (SELECT CASE WHEN a.atttypid >= 16384 THEN ${innerTypeOf('a.atttypid')} END AS oid) own
   WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)`;

const CONSTRAINTS = sql`ARRAY(
  SELECT json_strip_nulls(json_build_object('name', name, 'rule', rule, 'unique', columns)) FROM (
    SELECT x.relname AS name,
           md5(concat(ARRAY(SELECT unnest(${INDEXED}) ORDER BY 1), ' ', regexp_replace(concat(indexprs, indpred), ':location -?\\d+', '', 'g'))) AS rule,
           CASE WHEN indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion THEN ${INDEXED}::text[] END AS columns
      FROM pg_index JOIN pg_class x ON x.oid = indexrelid
     WHERE indrelid = c.oid AND indisvalid AND (indisunique OR indisexclusion)
    UNION ALL
    SELECT conname, md5(regexp_replace(conbin::text, ':location -?\\d+', '', 'g')), NULL
      FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c') rules ORDER BY name)`;

const PARTITIONS = sql`ARRAY(
  SELECT json_build_object(
      'id', p.oid, 'schema', s.nspname, 'name', p.relname, 'stamp', i.xmin::text, 'bounds', ${boundsOf('p.oid')},
      'parentBounds', CASE WHEN inhparent <> c.oid THEN ${boundsOf('inhparent')} END,
      'clause', concat(pg_get_expr(p.relpartbound, 0), ' PARTITION BY ' || pg_get_partkeydef(p.oid)),
      'reordered', ${namesIn('p.oid')} <> ${namesIn('c.oid')})
    FROM pg_class p JOIN pg_namespace s ON s.oid = p.relnamespace JOIN pg_inherits i ON inhrelid = p.oid
   WHERE p.oid = ANY (tree.ids) AND p.oid <> c.oid
   ORDER BY (SELECT count(*) FROM pg_partition_ancestors(p.oid)), p.oid)`;

type Found = Omit<TableDefinition, 'columns'> & {
  id: string;
  columns: (DefinedColumn & { base: BaseType; constants: string[] })[];
};

export async function defineTables(session: PgSession, ids: string[]) {
  const found = await session.json<Found>(sql`
    SELECT json_build_object(
      'id', c.oid, 'schema', nspname, 'name', relname, 'slots', relnatts,
      'columns', ${COLUMNS}, 'constraints', ${CONSTRAINTS}, 'partitions', ${PARTITIONS},
      'keys', ARRAY(SELECT to_json(${INDEXED}::text[]) FROM pg_index
                     WHERE indrelid = c.oid AND indisunique AND indisvalid AND indimmediate
                       AND indexprs IS NULL AND indpred IS NULL AND NOT EXISTS (
                         SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (${INDEXED}) AND NOT attnotnull)
                     ORDER BY indisreplident DESC, indisprimary DESC, indkey::text),
      'stores', (SELECT coalesce(json_object_agg(oid, json_build_object('file', relfilenode, 'stamp', xmin::text)), '{}')
                   FROM pg_class WHERE oid = ANY (tree.ids) AND relkind = 'r'))
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
           LATERAL (SELECT ARRAY(SELECT oid FROM ${treeOf('c.oid')} members) AS ids) tree
     WHERE c.oid = ANY (${ids}::oid[]) AND relkind IN ('r', 'p')`);
  const byId = new Map(
    found.map(({ id, columns, ...table }): [string, TableDefinition] => [
      id,
      {
        ...table,
        columns: columns.map(({ base, constants, ...column }) => ({
          ...column,
          ...columnType(column.type, base),
          oldRows: constants.length > 1 ? undefined : (constants[0] ?? null),
        })),
      },
    ]),
  );
  return ids.map((id) => byId.get(id));
}

/** A commit is in the log a moment before others can see it, and for longer with a synchronous standby. */
export async function awaitVisible(session: PgSession, { id }: Transaction): Promise<void> {
  const running = sql`SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid::text = ${String(id)}`;
  while ((await session.execute(running)) > 0) await setTimeout(10);
}
