import type { H2Connection } from '../h2/client.js';
import { parseType } from './adapt.ts';

export interface StandInColumn extends ReturnType<typeof parseType> {
  column: string;
}

/** A row as the trigger reports it. */
export type Values = (string | null)[];

export interface StandInTable {
  id: number;
  schema: string;
  name: string;
  /** A new array after each ALTER TABLE, which is how the redo knows that it is of an older version. */
  columns: StandInColumn[];
  key: number[];
  logsWholeRows: boolean;
  noLogging: boolean;
  alteredAt: bigint;
  /** The committed changes since then, beginning with the rows that it had. */
  history: { scn: bigint; before: Values | null; after: Values | null }[];
}

const VIEWS = {
  all_users: 'username, oracle_maintained, common',
  dba_users: 'username, authentication_type',
  all_objects: 'owner, object_name, object_type, object_id#',
  all_tables:
    'owner, table_name, temporary, nested, secondary, dropped, iot_type, partitioned, logging, num_rows#, avg_row_len#',
  all_tab_cols: `owner, table_name, column_name, data_type, data_length#, data_precision#, data_scale#, char_length#, char_used,
    nullable, default_length#, virtual_column, user_generated, segment_column_id#, column_id#, internal_column_id#, collation,
    default_on_null, data_default`,
  all_constraints:
    'owner, table_name, constraint_name, constraint_type, status, deferrable, r_owner, r_constraint_name, generated, search_condition, delete_rule, deferred, validated',
  all_cons_columns: 'owner, constraint_name, column_name, position#, table_name',
  all_sequences:
    'sequence_owner, sequence_name, min_value#, max_value#, increment_by#, cycle_flag, cache_size#, last_number#',
  all_indexes: 'owner, index_name, table_owner, table_name, uniqueness, index_type',
  all_ind_columns: 'index_owner, index_name, column_name, column_position#',
  all_tab_identity_cols: 'owner, table_name, column_name, generation_type',
  all_triggers: 'owner, trigger_name, table_owner, table_name, status, when_clause',
  dba_log_groups: 'owner, table_name, log_group_type',
  all_tab_partitions: 'table_owner, table_name, logging',
  all_external_tables: 'owner, table_name',
  all_mviews: 'owner, container_name',
  all_tab_privs: 'grantee, table_schema, table_name, privilege',
};

const USERS_OWN = "NOT IN ('INFORMATION_SCHEMA', 'PUBLIC', 'FLASHBACK')";

/** Oracle's dictionary views, as tables that are filled from H2's catalog. */
export class Dictionary {
  readonly tables = new Map<number, StandInTable>();
  /** Rows that H2's catalog cannot supply, by view. */
  readonly extra: Partial<Record<keyof typeof VIEWS, unknown[][]>> = {};
  isStale = true;
  private nextId = 70_000;
  private readonly filled = new Map<string, string>();

  constructor(
    private readonly h2: H2Connection,
    private readonly user: string,
  ) {}

  /** A name that ends in # is of a number. */
  async create(): Promise<void> {
    for (const [view, columns] of Object.entries(VIEWS)) {
      const typed = columns
        .split(/,\s*/)
        .map((name) => (name.endsWith('#') ? `${name.slice(0, -1)} NUMERIC(20)` : `${name} VARCHAR`));
      await this.h2.execute(`CREATE TABLE ${view} (${typed})`);
    }
    for (const view of ['all_tab_cols', 'all_constraints'])
      await this.h2.execute(`CREATE INDEX ON ${view} (table_name)`);
    await this.h2.execute('CREATE INDEX ON all_objects (object_name)');
  }

  find(schema: string, name: string): StandInTable | undefined {
    return [...this.tables.values()].find((table) => table.schema === schema && table.name === name);
  }

  async add(schema: string, name: string): Promise<StandInTable> {
    const table = {
      id: this.nextId++,
      schema,
      name,
      columns: [],
      key: [],
      logsWholeRows: false,
      noLogging: false,
      alteredAt: 0n,
      history: [],
    };
    this.tables.set(table.id, table);
    await this.h2.execute(
      `CREATE TRIGGER "${schema}".redo_${table.id} AFTER INSERT, UPDATE, DELETE ON "${schema}"."${name}" FOR EACH ROW CALL 'OracleStandIn'`,
    );
    return table;
  }

  async readColumns(table: StandInTable): Promise<void> {
    const own = [table.schema, table.name];
    const columns = await this.h2.query(
      'SELECT column_name, domain_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position',
      own,
    );
    table.columns = columns.map(({ column_name, domain_name }) => ({
      ...parseType(domain_name.slice(4)),
      column: column_name,
    }));
    const key = await this.h2.query(
      "SELECT column_name FROM information_schema.index_columns WHERE table_schema = ? AND table_name = ? AND index_name LIKE '%PRIMARY_KEY%'",
      own,
    );
    table.key = key.map(({ column_name }) => table.columns.findIndex(({ column }) => column === column_name));
  }

  async refresh(): Promise<void> {
    if (!this.isStale) return;
    this.isStale = false;
    const { h2, user } = this;
    const select = async (sql: string) => (await h2.execute(sql)).rows;
    const tables = [...this.tables.values()];
    const schemas = (
      await select(`SELECT schema_name FROM information_schema.schemata WHERE schema_name ${USERS_OWN}`)
    ).flat();
    const columns =
      await h2.query(`SELECT table_schema, table_name, column_name, domain_name, is_nullable, ordinal_position,
      column_default, identity_generation, is_generated FROM information_schema.columns WHERE table_schema ${USERS_OWN}`);
    const rows = {
      all_users: schemas.map((name) => [name, 'N', name === user ? 'YES' : 'NO']),
      dba_users: schemas.map((name) => [name, name === user ? 'PASSWORD' : 'NONE']),
      all_objects: tables.map(({ schema, name, id }) => [schema, name, 'TABLE', id]),
      all_tables: tables.map(({ schema, name, noLogging }) => [
        schema,
        name,
        'N',
        'NO',
        'N',
        'NO',
        null,
        'NO',
        noLogging ? 'NO' : 'YES',
        null,
        null,
      ]),
      all_tab_cols: columns.map(columnRow),
      all_constraints: await select(`
        SELECT table_schema, table_name, c.constraint_name, REPLACE(LEFT(constraint_type, 1), 'F', 'R'), 'ENABLED', 'NOT DEFERRABLE',
               unique_constraint_schema, unique_constraint_name, 'GENERATED NAME', NULL, REPLACE(delete_rule, 'RESTRICT', 'NO ACTION'), 'IMMEDIATE', 'VALIDATED'
          FROM information_schema.table_constraints c LEFT JOIN information_schema.referential_constraints r
            ON r.constraint_schema = c.constraint_schema AND r.constraint_name = c.constraint_name`),
      all_cons_columns: await select(
        'SELECT constraint_schema, constraint_name, column_name, ordinal_position, table_name FROM information_schema.key_column_usage',
      ),
      all_sequences: await select(`
        SELECT sequence_schema, sequence_name, minimum_value, maximum_value, increment, LEFT(cycle_option, 1), cache, base_value
          FROM information_schema.sequences
        UNION ALL SELECT table_schema, 'ISEQ$$_' || table_name, identity_minimum, identity_maximum, identity_increment,
               LEFT(identity_cycle, 1), identity_cache, identity_base FROM information_schema.columns WHERE is_identity = 'YES'`),
      all_indexes: await select(`
        SELECT index_schema, index_name, table_schema, table_name, CASE index_type_name WHEN 'INDEX' THEN 'NONUNIQUE' ELSE 'UNIQUE' END, 'NORMAL'
          FROM information_schema.indexes WHERE NOT is_generated AND table_schema ${USERS_OWN}`),
      all_ind_columns: await select(
        `SELECT index_schema, index_name, column_name, ordinal_position FROM information_schema.index_columns WHERE table_schema ${USERS_OWN}`,
      ),
      all_tab_identity_cols: columns
        .filter((c) => c.identity_generation)
        .map((c) => [c.table_schema, c.table_name, c.column_name, c.identity_generation]),
      dba_log_groups: tables
        .filter((table) => table.logsWholeRows)
        .map(({ schema, name }) => [schema, name, 'ALL COLUMN LOGGING']),
      ...this.extra,
    };
    await h2.execute('BEGIN');
    for (const [view, all] of Object.entries(rows)) {
      if (this.filled.get(view) === JSON.stringify(all)) continue;
      this.filled.set(view, JSON.stringify(all));
      await h2.execute(`DELETE FROM ${view}`);
      await insertAll(h2, view, all);
    }
    await h2.execute('COMMIT');
  }
}

function columnRow(column) {
  const { dataType, length, precision, scale, characters, unit } = parseType(column.domain_name.slice(4));
  const place = column.ordinal_position;
  return [
    ...[
      column.table_schema,
      column.table_name,
      column.column_name,
      dataType,
      length,
      precision,
      scale,
      characters,
      unit,
    ],
    ...[column.is_nullable[0], column.column_default?.length ?? (column.identity_generation && 30)],
    ...[column.is_generated === 'NEVER' ? 'NO' : 'YES', 'YES', place, place, place, unit && 'USING_NLS_COMP'],
    'NO',
    column.identity_generation
      ? `"${column.table_schema}"."ISEQ$$_${column.table_name}".nextval`
      : (column.column_default?.replace(/^NEXT VALUE FOR (.*)/, '$1."NEXTVAL"') ?? null),
  ];
}

export async function insertAll(h2: H2Connection, table: string, rows: unknown[][]): Promise<void> {
  if (rows.length === 0) return;
  const last = (await h2.batch(`INSERT INTO ${table} VALUES (${rows[0].map(() => '?')})`, rows)).at(-1);
  if (last instanceof Error) throw last;
}
