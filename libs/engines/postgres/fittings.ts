import sql, { raw, type Sql } from 'sql-template-tag';
import type { Table } from '../../model/table.ts';
import {
  type Check,
  type ColumnDefault,
  type Counter,
  type CounterUse,
  type Fittings,
  type ForeignKey,
  type NamedObject,
  portableDefault,
} from '../cutover.ts';
import { indexColumns } from './catalog.ts';
import type { PgSession } from './client.ts';
import { qualified } from './dialect.ts';

/** The catalog row whose dependencies a default or check has. */
export interface Needs {
  catalog: string;
  id: string;
}

const CAST = /::[\w ."]+(\([\d,]+\))?[\w ]*$/;

const columnNames = (table: string, numbers: string) =>
  raw(`ARRAY(SELECT attname FROM unnest(${numbers}) WITH ORDINALITY u(number, n)
               JOIN pg_attribute ON attrelid = ${table} AND attnum = number ORDER BY n)`);

const action = (code: string) =>
  raw(`CASE ${code} WHEN 'a' THEN 'NO ACTION' WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE'
                    WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END`);

/** `condition` is on the sequence's row of pg_class, `c`. */
export async function readCounters(session: PgSession, condition: Sql): Promise<Counter[]> {
  const rows = await session.query(sql`
    SELECT nspname, relname, seqincrement, seqcycle, deptype, has_sequence_privilege(c.oid, 'SELECT') AS readable,
           CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END AS last,
           concat(CASE WHEN deptype IS DISTINCT FROM 'i' THEN format('AS %s ', seqtypid::regtype) END,
                  format('INCREMENT BY %s MINVALUE %s MAXVALUE %s START WITH %s CACHE %s', seqincrement, seqmin, seqmax, seqstart, seqcache),
                  CASE WHEN seqcycle THEN ' CYCLE' END) AS options,
           CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END AS generated,
           attidentity = 'd' AND (seqincrement, seqmin, seqstart, seqcache, seqcycle) = (1, 1, 1, 1, false)
             AND seqmax IN (32767, 2147483647, 9223372036854775807) AS plain
      FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
      LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i', 'e')
      LEFT JOIN pg_attribute ON deptype = 'i' AND attrelid = refobjid AND attnum = refobjsubid
     WHERE ${condition} ORDER BY relname`);
  const counters: Counter[] = [];
  for (const row of rows) {
    const name = { schema: row.nspname!, name: row.relname! };
    const step = BigInt(row.seqincrement!);
    const [state] = row.readable === 't' ? await session.query(raw(`SELECT * FROM ${qualified(name)}`)) : [];
    counters.push({
      kind: row.generated ? 'identity' : 'sequence',
      name,
      next: state && BigInt(state.last_value!) + (state.is_called === 't' ? step : 0n),
      step,
      limit: BigInt(row.last!),
      cycles: row.seqcycle === 't',
      isOwned: row.deptype !== null,
      isPlain: row.plain === 't',
      options: row.generated ? `GENERATED ${row.generated} AS IDENTITY (${row.options})` : row.options!,
    });
  }
  return counters;
}

async function readColumns(session: PgSession, table: Table): Promise<Pick<Fittings, 'defaults' | 'counters'>> {
  // A domain's default stands in for the column's, since setup creates domains without theirs.
  const columns = await session.json<{ column: string; expression: string | null; needs: Needs; ids: string[] }>(sql`
    SELECT json_build_object('column', attname, 'needs', json_build_object('catalog', catalog, 'id', id),
        'expression', coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)),
        'ids', ARRAY(
          SELECT seqrelid FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
           WHERE classid = catalog AND objid = id AND refclassid = 'pg_class'::regclass
          UNION SELECT seqrelid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
           WHERE classid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum AND d.oid IS NULL))
      FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum,
           LATERAL (SELECT coalesce(d.tableoid, t.tableoid)::regclass AS catalog, coalesce(d.oid, t.oid) AS id) origin
     WHERE attrelid = ${table.id} AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`);
  const defaults: ColumnDefault[] = [];
  const counters: CounterUse[] = [];
  for (const { column, expression, needs, ids } of columns) {
    if (expression !== null && !/^NULL(::|$)/.test(expression))
      defaults.push({ column, expression, needs, portable: portableDefault(expression.replace(CAST, '')) });
    const isDirect = expression === null || /^\(?nextval\('([^']|'')*'::regclass\)(\)::\w+)?$/.test(expression);
    for (const id of ids)
      for (const counter of await readCounters(session, sql`c.oid = ${id}`))
        counters.push({ column, counter, isDirect });
  }
  return { defaults, counters };
}

export async function readFittings(session: PgSession, table: Table): Promise<Fittings> {
  // What a partition has from its parent comes with the parent's.
  const own = sql`conrelid = ${table.id} AND conparentid = 0
    AND (conislocal OR NOT (SELECT relispartition FROM pg_class WHERE oid = conrelid))`;
  const checks = await session.json<Check>(sql`
    SELECT json_build_object('name', conname, 'definition', pg_get_constraintdef(oid),
                             'needs', json_build_object('catalog', 'pg_constraint', 'id', oid))
      FROM pg_constraint WHERE contype = 'c' AND ${own} ORDER BY conname`);
  const foreignKeys = await session.json<ForeignKey>(sql`
    SELECT json_strip_nulls(json_build_object('name', conname, 'columns', ${columnNames('conrelid', 'conkey')},
        'parent', json_build_object('schema', nspname, 'name', relname), 'parentColumns', ${columnNames('confrelid', 'confkey')},
        'onDelete', ${action('confdeltype')}, 'onUpdate', ${action('confupdtype')},
        'special', CASE WHEN rest ~ 'MATCH|DEFERRABLE|NOT |[(]' THEN rest END))
      FROM pg_constraint k JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace,
           substring(pg_get_constraintdef(k.oid) FROM '^FOREIGN KEY (?:"[^"]*"|[^")])*[)] REFERENCES (?:"[^"]*"|[^")])*[)] (.*)$') rest
     WHERE contype = 'f' AND ${own} ORDER BY conname`);
  const uniqueKeys = await session.json<string[]>(sql`
    SELECT to_json(${indexColumns('i')}) FROM pg_index i
     WHERE indrelid = ${table.id} AND indisunique AND indisvalid AND indimmediate AND indexprs IS NULL AND indpred IS NULL`);
  const attached = await session.query<NamedObject>(sql`
    SELECT 'trigger' AS kind, tgname AS name FROM pg_trigger WHERE tgrelid = ${table.id} AND NOT tgisinternal AND tgparentid = 0
    UNION ALL SELECT 'rule', rulename FROM pg_rewrite WHERE ev_class = ${table.id}
    UNION ALL SELECT 'row security policy', polname FROM pg_policy WHERE polrelid = ${table.id} ORDER BY 1, 2`);
  return { ...(await readColumns(session, table)), checks, uniqueKeys, foreignKeys, attached };
}
