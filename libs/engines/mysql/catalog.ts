import sql, { join, type Sql } from 'sql-template-tag';
import { type Column, type Equality, formatTableName, type Table, type TableName } from '../../model/table.ts';
import { groupRows } from '../common/group-rows.ts';
import type { ListedTable, SqlRow, SqlSession } from '../engine.ts';
import { columnType } from './types.ts';

export interface MyColumn extends Column {
  /** As the catalog writes it, with display widths and the like. */
  declared: string;
  dataType: string;
  charset: string | null;
  collation: string | null;
  labels: string[];
  /** It takes the present time when an update does not set it. */
  stampsItself: boolean;
  autoIncrement: boolean;
}

export interface MyIndex {
  name: string;
  columns: string[];
  unique: boolean;
  /** A B-tree over whole columns. */
  plain: boolean;
}

export interface MyTable extends Table {
  columns: MyColumn[];
  indexes: MyIndex[];
  storageEngine: string;
  systemVersioned: boolean;
  /** Those that would act on replicated rows. */
  triggers: string[];
}

/** A trigger that tests this variable is taken to stay out of replication's way. */
export const APPLY_VARIABLE = '@qrelay_apply';

export async function listTables(session: SqlSession): Promise<ListedTable[]> {
  const rows = await session.query(sql`
    SELECT table_schema, table_name FROM information_schema.tables
    WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
      AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
    ORDER BY table_schema, table_name`);
  return rows.map((row) => ({
    schema: row.table_schema!,
    name: row.table_name!,
    elsewhere: row.table_schema !== session.dialect.defaultSchema,
  }));
}

type MySession = SqlSession & { version: number };

/** MariaDB 11.8 leaves them out of the updates and deletes in its log. 10.11 does not, and those between are taken to. */
const logsGenerated = ({ dialect, version }: MySession) => dialect.engine === 'mysql' || version < 110000;

export async function describeTables(session: MySession, names: TableName[]): Promise<(MyTable | undefined)[]> {
  const found = new Map<string, MyTable>();
  for (const schema of new Set(names.map((table) => table.schema))) {
    const own = names.filter((table) => table.schema === schema).map((table) => table.name);
    for (const table of await describeIn(session, schema, own)) found.set(table.id, table);
  }
  return names.map((name) => found.get(formatTableName(name)));
}

async function describeIn(session: MySession, schema: string, names: string[]): Promise<MyTable[]> {
  const among = sql`table_schema = ${schema} AND table_name IN (${join(names)})`;
  const byTable = async (query: Sql) => {
    const rows = groupRows(await session.query(query), 'table_name');
    return (name: string) => rows.get(name) ?? [];
  };
  const tables = await session.query(sql`
    SELECT table_schema, table_name, engine, table_type FROM information_schema.tables
    WHERE ${among} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')`);
  if (tables.length === 0) return [];
  const columns = await byTable(sql`
    SELECT table_name, column_name, data_type, column_type, is_nullable, column_default IS NOT NULL AS has_default, extra,
      character_maximum_length, numeric_precision, numeric_scale, datetime_precision, character_set_name, collation_name
    FROM information_schema.columns WHERE ${among} ORDER BY ordinal_position`);
  const indexes = await byTable(sql`
    SELECT table_name, index_name, non_unique, column_name, sub_part, index_type
    FROM information_schema.statistics WHERE ${among} ORDER BY seq_in_index`);
  const triggers = await byTable(sql`
    SELECT event_object_table AS table_name, trigger_name, action_statement FROM information_schema.triggers
    WHERE event_object_schema = ${schema} AND event_object_table IN (${join(names)})`);
  // MariaDB's JSON is long text with this check on it.
  const jsonChecks =
    session.dialect.engine === 'mariadb' &&
    (await byTable(sql`
    SELECT table_name, constraint_name FROM information_schema.check_constraints
    WHERE constraint_schema = ${schema} AND table_name IN (${join(names)}) AND level = 'Column' AND check_clause LIKE 'json_valid(%'`));

  return tables.map((row) => {
    const name = { schema: row.table_schema!, name: row.table_name! };
    const json = jsonChecks ? jsonChecks(name.name).map((check) => check.constraint_name) : [];
    const own = columns(name.name).map((column) =>
      toColumn(column, json.includes(column.column_name), logsGenerated(session)),
    );
    const ownIndexes = toIndexes(indexes(name.name));
    const acting = triggers(name.name).filter(({ action_statement }) => !action_statement?.includes(APPLY_VARIABLE));
    const canIdentify = (wanted: string) =>
      own.some((column) => column.name === wanted && !column.nullable && !column.generated);
    return {
      ...name,
      id: formatTableName(name),
      partitionIds: [],
      columns: own,
      indexes: ownIndexes,
      uniqueKeys: ownIndexes
        .filter(({ unique }) => unique)
        .map(({ plain, columns }) => ({
          columns: plain ? columns : [],
          identifies: plain && columns.every(canIdentify),
        })),
      storageEngine: row.engine ?? '',
      systemVersioned: row.table_type === 'SYSTEM VERSIONED',
      triggers: acting.map((trigger) => trigger.trigger_name!),
      hasSideEffects: acting.length > 0,
    };
  });
}

/** The primary key comes first, then the narrowest. */
function toIndexes(rows: SqlRow[]): MyIndex[] {
  const indexes = new Map<string, MyIndex>();
  for (const { index_name, non_unique, column_name, sub_part, index_type } of rows) {
    const index = indexes.get(index_name!) ?? {
      name: index_name!,
      columns: [],
      unique: non_unique === '0',
      plain: true,
    };
    index.columns.push(column_name ?? '');
    index.plain &&= column_name !== null && sub_part === null && index_type === 'BTREE';
    indexes.set(index.name, index);
  }
  const rank = ({ name, columns }: MyIndex) => (name === 'PRIMARY' ? 0 : columns.length);
  return [...indexes.values()].sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
}

function toColumn(row: SqlRow, isCheckedJson: boolean, isLoggedIfGenerated: boolean): MyColumn {
  const number = (text?: string | null) => (text === null || text === undefined ? undefined : Number(text));
  const declared = String(row.column_type);
  const dataType = String(row.data_type);
  const extra = row.extra ?? '';
  const labels = dataType === 'enum' || dataType === 'set' ? parseLabels(declared) : [];
  const type = columnType({
    name: isCheckedJson && dataType === 'longtext' ? 'json' : dataType,
    unsigned: labels.length === 0 && declared.includes('unsigned'),
    length: number(row.character_maximum_length ?? row.numeric_precision),
    scale: number(row.datetime_precision ?? row.numeric_scale),
    labels,
  });
  const generated = /(VIRTUAL|STORED) GENERATED/.test(extra);
  const autoIncrement = extra.includes('auto_increment');
  return {
    ...type,
    name: row.column_name!,
    // MySQL's own JSON is stored parsed.
    baseType: dataType === 'json' ? 'jsonb' : type.type,
    nullable: row.is_nullable === 'YES',
    hasDefault: row.has_default === '1' || autoIncrement || generated,
    generated,
    alsoLogged: generated && isLoggedIfGenerated,
    checked: true,
    immutable: false,
    large: false,
    equality: equalityOf(type.kind, row.collation_name ?? null),
    declared,
    dataType,
    charset: row.character_set_name ?? null,
    collation: row.collation_name ?? null,
    labels,
    stampsItself: /on update/i.test(extra),
    autoIncrement,
  };
}

/** Those of one language may call two ASCII letters equal, or a pair of them one. */
const PLAIN_COLLATIONS = /^[a-z\d]+_(bin|(general|swedish|unicode|unicode_520|0900|uca1400)(_nopad)?(_a[is])?_c[is])$/;

/** Most collations call "a", "A" and "a " equal, and even the older binary ones ignore trailing blanks. */
function equalityOf(kind: Column['kind'], collation: string | null): Equality {
  if (kind === 'text' && /(_nopad_bin|_0900_bin)$/.test(collation ?? '')) return 'bytes';
  if (kind === 'text') return PLAIN_COLLATIONS.test(collation ?? '') ? 'caseless' : 'opaque';
  return kind === 'float' || kind === 'json' || kind === 'other' ? 'opaque' : 'bytes';
}

const UNESCAPED: Record<string, string> = { n: '\n', r: '\r', 0: '\0' };

function parseLabels(declared: string): string[] {
  return [...declared.matchAll(/'((?:[^'\\]|''|\\.)*)'/gs)].map(([, label]) =>
    label!.replace(/''|\\(.)/gs, (_match, letter?: string) =>
      letter === undefined ? "'" : (UNESCAPED[letter] ?? letter),
    ),
  );
}
