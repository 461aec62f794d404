import sql, { join, type Sql } from 'sql-template-tag';
import type { Column, Table, TableName } from '../../model/table.ts';
import {
  type Counter,
  type Cutover,
  countIfAllowed,
  type Fittings,
  groupForeignKeys,
  type NamedObject,
  type NewCounter,
  type Place,
  portableDefault,
  type ReferentialAction,
  sequenceOptions,
} from '../cutover.ts';
import type { SqlSession } from '../engine.ts';

/** The server stores such a default in this form, however it was written. */
const NEXTVAL = /"([^"]+)"\."([^"]+)"\."NEXTVAL"/g;

export class OracleCutover implements Cutover {
  /** Rows whose other key columns are equal do clash. */
  readonly distinctNulls = false;
  readonly actions: Cutover['actions'] = { onDelete: ['CASCADE', 'SET NULL'], onUpdate: [] };

  readonly sequences = {
    list: (schema: string) => this.readSequences(sql`sequence_owner = ${schema} AND sequence_name NOT LIKE 'ISEQ$$%'`),
    create: (name: TableName, counter: NewCounter) => {
      return [`CREATE SEQUENCE ${this.name(name)} START WITH ${counter.next} ${sequenceOptions(counter)}`];
    },
    redirect: (expression: string, from: TableName, to: TableName) =>
      expression.replaceAll(`${this.name(from)}.`, () => `${this.name(to)}.`),
  };

  constructor(private readonly db: SqlSession) {}

  async fittings(table: Table): Promise<Fittings> {
    const own = sql`owner = ${table.schema} AND table_name = ${table.name}`;
    const checks = await this.db.query(sql`
      SELECT constraint_name, generated, search_condition FROM all_constraints
       WHERE ${own} AND constraint_type = 'C' AND status = 'ENABLED' ORDER BY constraint_name`);
    return {
      ...(await this.readColumns(own)),
      checks: checks
        .filter((row) => !/^"[^"]+" IS NOT NULL$/.test(row.search_condition!))
        .map((row) => ({
          name: row.generated === 'USER NAME' ? row.constraint_name! : undefined,
          definition: `CHECK (${row.search_condition})`,
        })),
      foreignKeys: await this.readForeignKeys(table),
      attached: await this.db.query<NamedObject>(sql`
        SELECT 'trigger' AS kind, trigger_name AS name FROM all_triggers
         WHERE table_owner = ${table.schema} AND table_name = ${table.name} ORDER BY 2`),
    };
  }

  objects(schema: string): Promise<NamedObject[]> {
    return this.db.query<NamedObject>(sql`
      SELECT LOWER(object_type) AS kind, object_name AS name FROM all_objects WHERE owner = ${schema}
         AND object_type IN ('VIEW', 'MATERIALIZED VIEW', 'FUNCTION', 'PROCEDURE', 'PACKAGE', 'SYNONYM') ORDER BY 1, 2`);
  }

  openWrites(tables: Table[]): Promise<number | undefined> {
    const names = join(tables.map(({ schema, name }) => sql`(${schema}, ${name})`));
    return countIfAllowed(
      this.db,
      sql`SELECT COUNT(DISTINCT l.session_id) AS total FROM v$locked_object l JOIN all_objects o ON o.object_id = l.object_id
           WHERE (o.owner, o.object_name) IN (${names})`,
    );
  }

  canIndex({ type }: Column): boolean {
    return !/LOB|JSON|XML|(?<!LOCAL) TIME ZONE/.test(type);
  }

  now({ kind }: Column): string {
    return kind === 'date' ? 'TRUNC(CURRENT_DATE)' : 'CURRENT_TIMESTAMP';
  }

  setDefault(place: Place, expression: string): string[] {
    return [this.modify(place, `DEFAULT ${expression}`)];
  }

  /** A column cannot become an identity, so it draws on a sequence. */
  async addCounter(place: Place, { next, step }: NewCounter): Promise<string[]> {
    const { table, column } = place;
    const name = { schema: table.schema, name: `${table.name}_${column.name}_SEQ` };
    return [...this.sequences.create(name, { next, step }), ...this.setDefault(place, `${this.name(name)}.NEXTVAL`)];
  }

  advance({ kind, name, options }: Counter, next: bigint, place?: Place): string[] {
    if (kind === 'sequence') return [`ALTER SEQUENCE ${this.name(name)} RESTART START WITH ${next}`];
    return [this.modify(place!, options.replace('(', `(START WITH ${next} `))];
  }

  private name(name: TableName): string {
    return this.db.dialect.table(name);
  }

  private modify({ table, column }: Place, change: string): string {
    return `ALTER TABLE ${this.name(table)} MODIFY (${this.db.dialect.quote(column.name)} ${change})`;
  }

  /** LAST_NUMBER is the first value that no cache holds. */
  private async readSequences(condition: Sql): Promise<Counter[]> {
    const rows = await this.db.query(sql`
      SELECT sequence_owner, sequence_name, min_value, max_value, increment_by, cycle_flag, cache_size, last_number
        FROM all_sequences WHERE ${condition} ORDER BY sequence_name`);
    return rows.map((row) => {
      const [step, cycles] = [BigInt(row.increment_by!), row.cycle_flag === 'Y'];
      const cache = row.cache_size === '0' ? 'NOCACHE' : `CACHE ${row.cache_size}`;
      return {
        kind: 'sequence',
        name: { schema: row.sequence_owner!, name: row.sequence_name! },
        next: BigInt(row.last_number!),
        isCached: row.cache_size !== '0',
        step,
        limit: BigInt(step > 0n ? row.max_value! : row.min_value!),
        cycles,
        isOwned: false,
        options: `INCREMENT BY ${step} MINVALUE ${row.min_value} MAXVALUE ${row.max_value} ${cache}${cycles ? ' CYCLE' : ''}`,
      };
    });
  }

  /** One that this user has no privilege on is not in its catalog at all. */
  private async readSequence(name: TableName): Promise<Counter> {
    const [found] = await this.readSequences(sql`sequence_owner = ${name.schema} AND sequence_name = ${name.name}`);
    const hidden = { next: undefined, step: 1n, limit: 10n ** 28n - 1n, cycles: false, isOwned: false, options: '' };
    return found ?? { kind: 'sequence', name, ...hidden };
  }

  private async readColumns(own: Sql): Promise<Pick<Fittings, 'defaults' | 'counters'>> {
    const found: Pick<Fittings, 'defaults' | 'counters'> = { defaults: [], counters: [] };
    const identities = await this.db.query(
      sql`SELECT column_name, generation_type FROM all_tab_identity_cols WHERE ${own}`,
    );
    const columns = await this.db.query(sql`
      SELECT column_name, default_on_null, data_default FROM all_tab_cols
       WHERE ${own} AND virtual_column = 'NO' AND user_generated = 'YES' ORDER BY internal_column_id`);
    for (const row of columns) {
      const [column, text] = [row.column_name!, row.data_default?.trim() || 'NULL'];
      const onNull = row.default_on_null === 'YES' ? 'ON NULL ' : '';
      const generation = identities.find(({ column_name }) => column_name === column)?.generation_type;
      const expression = text.replace(/"\.nextval$/i, '"."NEXTVAL"');
      if (!generation && text.toUpperCase() !== 'NULL')
        found.defaults.push({ column, expression: onNull + expression, portable: portableDefault(text) });
      for (const [call, schema, name] of expression.matchAll(NEXTVAL)) {
        const counter = await this.readSequence({ schema: schema!, name: name! });
        const options = `GENERATED ${generation} ${onNull}AS IDENTITY (${counter.options})`;
        if (generation) Object.assign(counter, { kind: 'identity', isOwned: true, options });
        found.counters.push({ column, counter, isDirect: call === expression });
      }
    }
    return found;
  }

  private async readForeignKeys({ schema, name }: Table) {
    const rows = await this.db.query(sql`
      SELECT k.constraint_name, k.generated, k.delete_rule, k.deferrable, k.deferred, k.validated, k.status, c.column_name,
             p.owner AS parent_owner, p.table_name AS parent_name, p.column_name AS parent_column
        FROM all_constraints k
        JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
        JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position
       WHERE k.owner = ${schema} AND k.table_name = ${name} AND k.constraint_type = 'R'
       ORDER BY k.constraint_name, c.position`);
    return groupForeignKeys(
      rows.map((row) => {
        const state = [
          ...(row.deferrable === 'DEFERRABLE' ? [`DEFERRABLE INITIALLY ${row.deferred}`] : []),
          ...(row.validated === 'VALIDATED' ? [] : ['ENABLE NOVALIDATE']),
        ].join(' ');
        return {
          id: row.constraint_name!,
          name: row.generated === 'USER NAME' ? row.constraint_name! : undefined,
          column: row.column_name!,
          parent: { schema: row.parent_owner!, name: row.parent_name! },
          parentColumn: row.parent_column!,
          onDelete: row.delete_rule as ReferentialAction,
          onUpdate: 'NO ACTION',
          enable:
            row.status === 'ENABLED'
              ? undefined
              : `ALTER TABLE ${this.name({ schema, name })} ENABLE CONSTRAINT ${this.db.dialect.quote(row.constraint_name!)}`,
          special: state
            ? `${row.delete_rule === 'NO ACTION' ? '' : `ON DELETE ${row.delete_rule} `}${state}`
            : undefined,
        };
      }),
    );
  }
}
