import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { Column, Table, TableName, UniqueKey } from '../../model/table.ts';
import { groupRows } from '../common/group-rows.ts';
import type { ListedTable, SqlRow, SqlSession } from '../engine.ts';
import { MODULE } from './connection.ts';
import { type CatalogType, columnType, isLob } from './types.ts';

const TABLES_PER_QUERY = 500;

/** With what only this engine needs. */
export interface OracleTable extends Table {
  isPartitioned: boolean;
  /** The columns' names in the order they are stored, those that are hidden or unused too. */
  stored: string[];
  /** Columns that Oracle keeps for itself. */
  internal: string[];
  /** The columns of each index on plain columns that is not unique. */
  indexes: string[][];
  /** Those that fire for qrelay's sessions. */
  triggers: string[];
}

const TABLES = raw(`all_tables t JOIN all_objects o
  ON o.owner = t.owner AND o.object_name = t.table_name AND o.object_type = 'TABLE'`);

export async function listTables(session: SqlSession): Promise<ListedTable[]> {
  const rows = await session.query(sql`
    SELECT t.owner, t.table_name, t.temporary,
           (SELECT COUNT(*) FROM all_external_tables x WHERE x.owner = t.owner AND x.table_name = t.table_name) AS outside,
           (SELECT COUNT(*) FROM all_mviews m WHERE m.owner = t.owner AND m.container_name = t.table_name) AS derived
      FROM all_tables t JOIN all_users u ON u.username = t.owner
     WHERE u.oracle_maintained = 'N' AND t.nested = 'NO' AND t.secondary = 'N' AND t.dropped = 'NO'
       AND (t.iot_type IS NULL OR t.iot_type = 'IOT')
     ORDER BY t.owner, t.table_name`);
  return rows
    .filter((row) => row.temporary === 'N' && row.outside === '0')
    .map((row) => ({
      schema: row.owner!,
      name: row.table_name!,
      unlisted: row.derived !== '0' || /^(MLOG|RUPD)\$_/.test(row.table_name!) ? '' : undefined,
    }));
}

export async function describeTables(session: SqlSession, names: TableName[]): Promise<(OracleTable | undefined)[]> {
  const found = await describeWhere(session, names, (some) => {
    const pairs = some.map(({ schema, name }) => sql`(${schema}, ${name})`);
    return sql`(t.owner, t.table_name) IN (${join(pairs)})`;
  });
  const byName = new Map(found.map((table) => [`${table.schema}"${table.name}`, table]));
  return names.map(({ schema, name }) => byName.get(`${schema}"${name}`));
}

/** Leaves out those that have been dropped. */
export function describeByIds(session: SqlSession, ids: string[]): Promise<OracleTable[]> {
  return describeWhere(session, ids, (some) => sql`o.object_id IN (${join(some.map(BigInt))})`);
}

async function describeWhere<Key>(session: SqlSession, keys: Key[], match: (some: Key[]) => Sql) {
  const tables: OracleTable[] = [];
  for (let at = 0; at < keys.length; at += TABLES_PER_QUERY)
    tables.push(...(await describeSome(session, match(keys.slice(at, at + TABLES_PER_QUERY)))));
  return tables;
}

async function describeSome(session: SqlSession, match: Sql): Promise<OracleTable[]> {
  const columns = groupRows(
    await session.query(sql`
      SELECT o.object_id, t.owner, t.table_name, t.partitioned, c.column_name, c.data_type, c.data_length,
             c.data_precision, c.data_scale, c.char_length, c.char_used, c.nullable, c.default_length, c.virtual_column,
             c.user_generated, c.segment_column_id, c.collation
        FROM ${TABLES} JOIN all_tab_cols c ON c.owner = t.owner AND c.table_name = t.table_name
       WHERE ${match} ORDER BY o.object_id, c.column_id, c.internal_column_id`),
    'object_id',
  );
  if (columns.size === 0) return [];
  const keys = groupRows(
    await session.query(sql`
      SELECT o.object_id, k.constraint_name AS name, k.constraint_type, k.deferrable AS is_deferrable, c.column_name
        FROM ${TABLES} JOIN all_constraints k ON k.owner = t.owner AND k.table_name = t.table_name
        JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
       WHERE ${match} AND k.constraint_type IN ('P', 'U') AND k.status = 'ENABLED'
       ORDER BY k.constraint_type, k.constraint_name, c.position`),
    'object_id',
  );
  const indexes = groupRows(
    await session.query(sql`
      SELECT o.object_id, i.owner || '.' || i.index_name AS name, i.uniqueness, c.column_name
        FROM ${TABLES} JOIN all_indexes i ON i.table_owner = t.owner AND i.table_name = t.table_name
        JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name
       WHERE ${match} AND i.index_type <> 'DOMAIN' ORDER BY i.index_name, c.column_position`),
    'object_id',
  );
  const effects = groupRows(
    await session.query(sql`
      SELECT o.object_id, g.owner AS trigger_owner, g.trigger_name
        FROM ${TABLES} JOIN all_triggers g ON g.table_owner = t.owner AND g.table_name = t.table_name
       WHERE ${match} AND g.status = 'ENABLED' AND (g.when_clause IS NULL OR g.when_clause NOT LIKE ${`%'${MODULE}'%`})
      UNION ALL
      SELECT o.object_id, NULL, NULL
        FROM ${TABLES} JOIN all_constraints k ON k.owner = t.owner AND k.table_name = t.table_name
       WHERE ${match} AND k.constraint_type = 'R' AND k.status = 'ENABLED'
      UNION ALL
      SELECT o.object_id, NULL, NULL
        FROM ${TABLES} JOIN all_constraints k ON k.owner = t.owner AND k.table_name = t.table_name
        JOIN all_constraints r ON r.r_owner = k.owner AND r.r_constraint_name = k.constraint_name
       WHERE ${match} AND r.status = 'ENABLED'`),
    'object_id',
  );
  return [...columns].map(([id, rows]) => toTable(rows, keys.get(id), indexes.get(id), effects.get(id)));
}

function toTable(
  rows: SqlRow[],
  keyRows: SqlRow[] = [],
  indexRows: SqlRow[] = [],
  effects: SqlRow[] = [],
): OracleTable {
  const { object_id, owner, table_name, partitioned } = rows[0]!;
  const columns = rows.filter((row) => row.user_generated === 'YES').map(toColumn);
  const named = new Map(columns.map((column) => [column.name, column]));
  const namesOf = (group: SqlRow[]) => group.map((row) => row.column_name!);
  const indexes = [...groupRows(indexRows, 'name').values()];
  const unique = [...groupRows(keyRows, 'name').values(), ...indexes.filter(([row]) => row!.uniqueness === 'UNIQUE')];
  const uniqueKeys = new Map<string, UniqueKey>();
  for (const group of unique) {
    const names = namesOf(group);
    const isPlain = names.every((name) => named.get(name)?.generated === false);
    const identifies =
      isPlain && group[0]!.is_deferrable !== 'DEFERRABLE' && names.every((name) => !named.get(name)!.nullable);
    // An index on expressions does not say which columns they use.
    if (!uniqueKeys.has(names.join('"')))
      uniqueKeys.set(names.join('"'), { columns: isPlain ? names : [], identifies });
  }
  const stored: string[] = [];
  for (const row of rows) if (row.segment_column_id) stored[Number(row.segment_column_id) - 1] = row.column_name!;
  return {
    id: object_id!,
    schema: owner!,
    name: table_name!,
    partitionIds: [],
    columns,
    uniqueKeys: [...uniqueKeys.values()],
    hasSideEffects: effects.length > 0,
    isPartitioned: partitioned === 'YES',
    stored,
    internal: rows.map((row) => row.column_name!).filter((name) => !named.has(name)),
    indexes: indexes
      .filter((group) => !unique.includes(group))
      .map(namesOf)
      .filter((names) => names.every((name) => named.has(name))),
    triggers: effects.flatMap((row) => (row.trigger_name ? [`"${row.trigger_owner}"."${row.trigger_name}"`] : [])),
  };
}

function toColumn(row: SqlRow): Column {
  const type = columnType(row as unknown as CatalogType);
  const isCollated = !['USING_NLS_COMP', 'BINARY'].includes(row.collation ?? 'BINARY');
  const isOpaque = isCollated || type.kind === 'float' || type.kind === 'other' || type.padded;
  return {
    ...type,
    name: row.column_name!,
    nullable: row.nullable === 'Y',
    hasDefault: row.default_length !== null,
    generated: row.virtual_column === 'YES' && type.kind !== 'other',
    checked: true,
    immutable: false,
    large: isLob(type),
    equality: isOpaque ? 'opaque' : type.kind === 'decimal' && type.scale === undefined ? 'number' : 'bytes',
  };
}
