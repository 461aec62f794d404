import sql, { join, raw, type Sql } from 'sql-template-tag';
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
} from '../cutover.ts';
import type { SqlRow, SqlSession } from '../engine.ts';

const ACTIONS: Record<string, ReferentialAction> = { A: 'NO ACTION', C: 'CASCADE', N: 'SET NULL', R: 'RESTRICT' };
const MADE_UP_NAME = /^SQL\d{15}$/;
const NOW: Record<string, string> = { date: 'CURRENT DATE', time: 'CURRENT TIME' };

/** The driver would round such long decimals. */
const exact = (value: string) => raw(`CAST(${value} AS VARCHAR(64))`);

/** Both catalogs of counters have these columns. The last is the first value that no cache holds. */
const COUNTER_COLUMNS = sql`${exact('"INCREMENT"')} AS step, ${exact('"MINVALUE"')} AS least_value,
  ${exact('"MAXVALUE"')} AS most_value, "CYCLE" AS cycles, "CACHE" AS cached,
  ${exact('COALESCE(NEXTCACHEFIRSTVALUE, "START")')} AS next_value`;

function counterOf(kind: Counter['kind'], name: TableName, row: SqlRow): Counter {
  const whole = (column: string) => BigInt(row[column]!.replace(/\.0*$/, ''));
  const [step, min, max, cycles] = [whole('step'), whole('least_value'), whole('most_value'), row.cycles === 'Y'];
  const cache = whole('cached') > 1n ? `CACHE ${row.cached}` : 'NO CACHE';
  return {
    kind,
    name,
    next: whole('next_value'),
    isCached: whole('cached') > 1n,
    step,
    limit: step > 0n ? max : min,
    cycles,
    isOwned: kind === 'identity',
    options: `INCREMENT BY ${step} MINVALUE ${min} MAXVALUE ${max} ${cache}${cycles ? ' CYCLE' : ''}`,
  };
}

const settings = ({ next, step, like }: NewCounter) => `START WITH ${next} ${like?.options ?? `INCREMENT BY ${step}`}`;

export class Db2Cutover implements Cutover {
  readonly distinctNulls = false;
  readonly actions: Cutover['actions'] = { onDelete: ['RESTRICT', 'CASCADE', 'SET NULL'], onUpdate: ['RESTRICT'] };

  readonly sequences = {
    list: async (schema: string) => {
      const rows = await this.db.query(sql`
        SELECT SEQNAME, ${COUNTER_COLUMNS} FROM SYSCAT.SEQUENCES WHERE SEQSCHEMA = ${schema} AND SEQTYPE = 'S' ORDER BY SEQNAME`);
      return rows.map((row) => counterOf('sequence', { schema, name: row.seqname! }, row));
    },
    create: (name: TableName, counter: NewCounter) => [
      `CREATE SEQUENCE ${this.db.dialect.table(name)} AS ${(counter.like?.limit ?? 0n) >= 2n ** 63n ? 'DECIMAL(31)' : 'BIGINT'} ${settings(counter)}`,
    ],
    /** No default of Db2's can draw on a sequence. */
    redirect: (expression: string) => expression,
  };

  constructor(private readonly db: SqlSession) {}

  async fittings(table: Table): Promise<Fittings> {
    const { db } = this;
    const own = sql`TABSCHEMA = ${table.schema} AND TABNAME = ${table.name}`;
    const defaults = await db.query(sql`
      SELECT COLNAME, "DEFAULT" AS expression FROM SYSCAT.COLUMNS WHERE ${own} AND "GENERATED" = ' ' ORDER BY COLNO`);
    const identities = await db.query(
      sql`SELECT COLNAME, ${COUNTER_COLUMNS} FROM SYSCAT.COLIDENTATTRIBUTES WHERE ${own}`,
    );
    const checks = await db.query(
      sql`SELECT CONSTNAME, TEXT FROM SYSCAT.CHECKS WHERE ${own} AND TYPE = 'C' ORDER BY CONSTNAME`,
    );
    const name = { schema: table.schema, name: table.name };
    return {
      defaults: defaults.flatMap(({ colname, expression }) =>
        expression && expression !== 'NULL'
          ? [{ column: colname!, expression, portable: portableDefault(expression) }]
          : [],
      ),
      counters: identities.map((row) => ({
        column: row.colname!,
        counter: counterOf('identity', name, row),
        isDirect: true,
      })),
      checks: checks.map(({ constname, text }) => ({
        name: MADE_UP_NAME.test(constname!) ? undefined : constname!,
        definition: `CHECK (${text!.trim()})`,
      })),
      foreignKeys: await this.readForeignKeys(table),
      attached: await db.query<NamedObject>(sql`
        SELECT 'trigger' AS kind, TRIGNAME AS name FROM SYSCAT.TRIGGERS WHERE ${own} ORDER BY 2`),
    };
  }

  objects(schema: string): Promise<NamedObject[]> {
    return this.db.query<NamedObject>(sql`
      SELECT 'view' AS kind, TABNAME AS name FROM SYSCAT.TABLES WHERE TABSCHEMA = ${schema} AND TYPE IN ('V', 'S')
      UNION SELECT CASE ROUTINETYPE WHEN 'P' THEN 'procedure' ELSE 'function' END, ROUTINENAME FROM SYSCAT.ROUTINES
       WHERE ROUTINESCHEMA = ${schema} AND ORIGIN IN ('E', 'Q', 'U') ORDER BY 1, 2`);
  }

  openWrites(tables: Table[]): Promise<number | undefined> {
    const isOne = ({ schema, name }: Table): Sql => sql`(t.TABSCHEMA = ${schema} AND t.TABNAME = ${name})`;
    return countIfAllowed(
      this.db,
      sql`SELECT COUNT(DISTINCT l.APPLICATION_HANDLE) AS total FROM TABLE(MON_GET_LOCKS(NULL, -2)) l
            JOIN SYSCAT.TABLES t ON t.TBSPACEID = l.TBSP_ID AND t.TABLEID = l.TAB_FILE_ID
           WHERE l.LOCK_OBJECT_TYPE = 'TABLE' AND l.LOCK_MODE IN ('IX', 'SIX', 'X', 'Z') AND (${join(tables.map(isOne), ' OR ')})`,
    );
  }

  canIndex({ type }: Column): boolean {
    return !/LOB|XML/i.test(type);
  }

  now({ kind }: Column): string {
    return NOW[kind] ?? 'CURRENT TIMESTAMP';
  }

  /** A default is a bare constant, with no word before it. */
  setDefault(place: Place, expression: string): string[] {
    return [this.alter(place, `SET DEFAULT ${expression.replace(/^(DATE|TIMESTAMP) (?=')/, '')}`)];
  }

  /** A table has at most one identity. */
  async addCounter(place: Place, counter: NewCounter): Promise<string[] | undefined> {
    if (place.column.nullable || (await this.fittings(place.table)).counters.length > 0) return undefined;
    return [this.alter(place, `SET GENERATED BY DEFAULT AS IDENTITY (${settings(counter)})`)];
  }

  advance({ kind, name }: Counter, next: bigint, place?: Place): string[] {
    if (kind === 'identity') return [this.alter(place!, `RESTART WITH ${next}`)];
    return [`ALTER SEQUENCE ${this.db.dialect.table(name)} RESTART WITH ${next}`];
  }

  private alter({ table, column }: Place, change: string): string {
    const { dialect } = this.db;
    return `ALTER TABLE ${dialect.table(table)} ALTER COLUMN ${dialect.quote(column.name)} ${change}`;
  }

  private async readForeignKeys({ schema, name }: Table) {
    const { table, quote } = this.db.dialect;
    const rows = await this.db.query(sql`
      SELECT r.CONSTNAME, r.DELETERULE, r.UPDATERULE, RTRIM(r.REFTABSCHEMA) AS parent_schema, r.REFTABNAME,
             c.COLNAME, p.COLNAME AS parent_column, k.ENFORCED
        FROM SYSCAT.REFERENCES r
        JOIN SYSCAT.TABCONST k ON k.TABSCHEMA = r.TABSCHEMA AND k.TABNAME = r.TABNAME AND k.CONSTNAME = r.CONSTNAME
        JOIN SYSCAT.KEYCOLUSE c ON c.TABSCHEMA = r.TABSCHEMA AND c.TABNAME = r.TABNAME AND c.CONSTNAME = r.CONSTNAME
        JOIN SYSCAT.KEYCOLUSE p ON p.TABSCHEMA = r.REFTABSCHEMA AND p.TABNAME = r.REFTABNAME AND p.CONSTNAME = r.REFKEYNAME
         AND p.COLSEQ = c.COLSEQ
       WHERE r.TABSCHEMA = ${schema} AND r.TABNAME = ${name} ORDER BY r.CONSTNAME, c.COLSEQ`);
    return groupForeignKeys(
      rows.map((row) => ({
        id: row.constname!,
        name: MADE_UP_NAME.test(row.constname!) ? undefined : row.constname!,
        column: row.colname!,
        parent: { schema: row.parent_schema!, name: row.reftabname! },
        parentColumn: row.parent_column!,
        onDelete: ACTIONS[row.deleterule!]!,
        onUpdate: ACTIONS[row.updaterule!]!,
        enable:
          row.enforced === 'N'
            ? `ALTER TABLE ${table({ schema, name })} ALTER FOREIGN KEY ${quote(row.constname!)} ENFORCED`
            : undefined,
      })),
    );
  }
}
