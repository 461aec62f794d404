import sql, { raw } from 'sql-template-tag';
import type { Column, Table, TableName, UniqueKey } from '../../model/table.ts';
import type { ListedTable, SqlSession } from '../engine.ts';
import type { PgSession } from './client.ts';
import { qualified } from './dialect.ts';
import { type BaseType, baseTypeOf, columnType, equalityOf } from './types.ts';

const BTREE = raw('403');

export interface PgColumn extends Column {
  base: BaseType;
  /** The equality that an index on this column serves, if it has one. */
  indexedEquals: string | null;
}

export interface PgTable extends Table {
  columns: PgColumn[];
  partitioned: boolean;
  /** COPY would pass over its rules. */
  hasRules: boolean;
  /** By their bounds. */
  partitions: Record<string, TableName>;
}

/** Names the table's own rows, without those of tables that inherit from it. */
export function rowsOf(table: Table): string {
  return `${(table as PgTable).partitioned ? '' : 'ONLY '}${qualified(table)}`;
}

/** The rows that a partition holds, with the oid taken out that hash bounds mention. */
export const boundsOf = (oid: string) =>
  raw(`coalesce(regexp_replace(pg_get_partition_constraintdef(${oid}), '''\\d+''::oid', '', 'g'), '')`);

/** The table and, if it is partitioned, every table below it. */
export const treeOf = (oid: string) =>
  raw(`LATERAL (SELECT ${oid} AS oid UNION SELECT relid::oid FROM pg_partition_tree(${oid}))`);

/** The names of the columns that an index is keyed on. */
export const indexColumns = (index: string) =>
  raw(`ARRAY(SELECT a.attname FROM unnest(${index}.indkey[:${index}.indnkeyatts - 1]) WITH ORDINALITY k(attnum, n)
             JOIN pg_attribute a ON a.attrelid = ${index}.indrelid AND a.attnum = k.attnum ORDER BY n)`);

export async function hasSchema(session: SqlSession, schema: string): Promise<boolean> {
  return (await session.execute(sql`SELECT FROM pg_namespace WHERE nspname = ${schema}`)) > 0;
}

/** Tables, indexes, sequences and views share their names. */
export async function hasRelation(session: SqlSession, { schema, name }: TableName): Promise<boolean> {
  const found = await session.execute(sql`
    SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ${schema} AND relname = ${name}`);
  return found > 0;
}

export function listTables(session: PgSession): Promise<ListedTable[]> {
  return session.json(sql`
    SELECT json_strip_nulls(json_build_object('schema', nspname, 'name', relname, 'unlisted', CASE
        WHEN relispartition THEN ''
        WHEN EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
          THEN 'it belongs to an extension'
        WHEN relpersistence = 'u' THEN 'it is unlogged' END))
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'
     ORDER BY nspname, relname`);
}

type Described = Omit<PgTable, 'columns'> & {
  ordinal: number;
  columns: (Omit<PgColumn, 'kind' | 'equality' | 'large'> & { deterministic: boolean })[];
  uniqueKeys: UniqueKey[];
};

export async function describeTables(session: PgSession, names: TableName[]): Promise<(PgTable | undefined)[]> {
  const firing = raw(`('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)`);
  const found = await session.json<Described>(sql`
    SELECT json_build_object(
      'ordinal', wanted.ordinal, 'id', c.oid, 'schema', nspname, 'name', relname,
      'partitioned', relkind = 'p', 'hasRules', relhasrules,
      'partitionIds', ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE isleaf AND level > 0 ORDER BY 1),
      'partitions', (
        SELECT coalesce(json_object_agg(${boundsOf('p.oid')}, json_build_object('schema', s.nspname, 'name', p.relname)), '{}')
          FROM pg_partition_tree(c.oid) JOIN pg_class p ON p.oid = relid JOIN pg_namespace s ON s.oid = p.relnamespace
         WHERE isleaf AND level > 0),
      'hasSideEffects', EXISTS (
        SELECT FROM ${treeOf('c.oid')} tree
         WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tree.oid AND tgenabled IN ${firing}
                          AND tgfoid <> 'unique_key_recheck'::regproc)
            OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = tree.oid AND ev_enabled IN ${firing})),
      'columns', ARRAY(
        SELECT json_build_object(
          'name', attname, 'type', format_type(atttypid, atttypmod), 'base', ${baseTypeOf('atttypid', 'atttypmod')},
          'nullable', NOT attnotnull, 'hasDefault', atthasdef OR attidentity <> '',
          'generated', attgenerated <> '', 'immutable', attidentity = 'a',
          'deterministic', coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation), true),
          'indexedEquals', (
            SELECT (SELECT format('OPERATOR(%s.=)', opcnamespace::regnamespace) FROM pg_opclass
                     WHERE oid = i.indclass[array_position(i.indkey::int2[], a.attnum)] AND opcmethod = ${BTREE} AND opcdefault)
              FROM pg_index i WHERE i.indrelid = c.oid AND a.attnum = ANY (i.indkey) ORDER BY 1 LIMIT 1))
          FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
      'uniqueKeys', ARRAY(
        SELECT json_build_object(
          'columns', CASE WHEN plain THEN ${indexColumns('i')} ELSE '{}' END,
          'identifies', plain AND indimmediate AND indisvalid AND indpred IS NULL AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey[:indnkeyatts - 1])
               AND (NOT attnotnull OR attgenerated <> '')))
          FROM pg_index i, LATERAL (SELECT indexprs IS NULL AND NOT indisexclusion AS plain) p
         WHERE indrelid = c.oid AND (indisunique OR indisexclusion)
         ORDER BY indisreplident DESC, indisprimary DESC, indnkeyatts, indexrelid))
    FROM unnest(${names.map((table) => table.schema)}::text[], ${names.map((table) => table.name)}::text[])
         WITH ORDINALITY wanted(schema, name, ordinal)
    JOIN pg_namespace n ON nspname = wanted.schema
    JOIN pg_class c ON relnamespace = n.oid AND relname = wanted.name AND relkind IN ('r', 'p')`);

  const tables = names.map((): PgTable | undefined => undefined);
  for (const { ordinal, columns, ...table } of found) {
    tables[ordinal - 1] = {
      ...table,
      columns: columns.map(({ deterministic, ...column }) => {
        const type = columnType(column.type, column.base);
        // Short values stay in the row, and so in the log.
        const large = column.base.toastable && !(type.kind === 'decimal' && (type.size ?? 1000) <= 38);
        return {
          ...column,
          ...type,
          baseType: column.base.withModifier,
          large,
          equality: equalityOf(type, column.base, deterministic),
        };
      }),
    };
  }
  return tables;
}
