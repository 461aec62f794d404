import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { Column, Equality, Table, TableName } from '../../model/table.ts';
import { groupRows } from '../common/group-rows.ts';
import type { ListedTable, SqlRow, SqlSession } from '../engine.ts';
import { qualified } from './dialect.ts';
import { type CatalogType, columnType, type Db2Type, isLob } from './types.ts';

const NAMES_PER_QUERY = 200;
const KEY_RULES = ['P', 'U'];

export interface Db2Column extends Column, Db2Type {}

export interface Db2Table extends Table {
  columns: Db2Column[];
  /** The columns of each index that is not unique. */
  indexes: string[][];
  logsChanges: boolean;
  byColumn: boolean;
  /** Row permissions or column masks are in force. */
  hidesValues: boolean;
  triggers: { name: TableName; text: string }[];
  /** Those that are enforced, from this table or to it. */
  foreignKeys: { table: TableName; name: string }[];
}

/** The time of creation, since Db2 gives a dropped table's numbers to the next one. */
export const tableId = (alias: string) => raw(`CAST(${alias}.CREATE_TIME AS VARCHAR(32))`);

export async function listTables(session: SqlSession): Promise<ListedTable[]> {
  const rows = await session.query(sql`
    SELECT RTRIM(TABSCHEMA) AS tabschema, TABNAME, TABLEORG FROM SYSCAT.TABLES t
     WHERE TYPE = 'T' AND TABSCHEMA NOT LIKE 'SYS%' AND TABNAME NOT LIKE 'IBMSNAP!_%' ESCAPE '!'
       AND TABNAME NOT LIKE 'IBMQREP!_%' ESCAPE '!' AND NOT EXISTS (
         SELECT 1 FROM SYSCAT.COLUMNS c
          WHERE c.TABSCHEMA = t.TABSCHEMA AND c.TABNAME = t.TABNAME AND c.COLNAME = 'IBMSNAP_INTENTSEQ')
     ORDER BY 1, 2`);
  return rows.map(({ tabschema, tabname, tableorg }) => ({
    schema: tabschema!,
    name: tabname!,
    ...(tableorg === 'C' && { unlisted: 'it is organized by column' }),
  }));
}

export async function describeTables(session: SqlSession, names: TableName[]): Promise<(Db2Table | undefined)[]> {
  const tables: (Db2Table | undefined)[] = [];
  for (let at = 0; at < names.length; at += NAMES_PER_QUERY)
    tables.push(...(await describeSome(session, names.slice(at, at + NAMES_PER_QUERY))));
  return tables;
}

async function describeSome(session: SqlSession, names: TableName[]): Promise<(Db2Table | undefined)[]> {
  /** Gives the rows of each table. The catalog fills schema names up to eight characters. */
  const read = async (columns: Sql, from: string, order = '1', [schema, name] = ['t.TABSCHEMA', 't.TABNAME']) => {
    const rows = await session.query(sql`
      SELECT RTRIM(${raw(schema!)}) AS of_schema, ${raw(name!)} AS of_name, ${columns} FROM ${raw(from)}
       WHERE ${raw(schema!)} IN (${join([...new Set(names.map((one) => one.schema))])})
         AND ${raw(name!)} IN (${join(names.map((one) => one.name))}) ORDER BY ${raw(order)}`);
    const grouped = groupRows(rows, (row) => qualified({ schema: row.of_schema!, name: row.of_name! }));
    return (table: TableName) => grouped.get(qualified(table)) ?? [];
  };
  const tables = await read(sql`${tableId('t')} AS id, TYPE, DATACAPTURE, TABLEORG, CONTROL`, 'SYSCAT.TABLES t');
  if (names.every((name) => tables(name).length === 0)) return names.map(() => undefined);
  const columns = await read(
    sql`COLNAME, RTRIM(TYPESCHEMA) AS typeschema, TYPENAME, LENGTH, SCALE, CODEPAGE, TYPESTRINGUNITS, STRINGUNITSLENGTH,
        t."NULLS", t."IDENTITY", t."GENERATED", CASE WHEN t."DEFAULT" IS NULL THEN 'N' ELSE 'Y' END AS has_default`,
    'SYSCAT.COLUMNS t',
    'COLNO',
  );
  const indexes = await read(
    sql`t.IID, t.UNIQUERULE, c.COLNAME`,
    `SYSCAT.INDEXES t JOIN SYSCAT.INDEXCOLUSE c
       ON c.INDSCHEMA = t.INDSCHEMA AND c.INDNAME = t.INDNAME AND c.COLORDER <> 'I' AND t.INDEXTYPE IN ('REG', 'CLUS')`,
    't.IID, c.COLSEQ',
  );
  const triggers = await read(sql`RTRIM(TRIGSCHEMA) AS trigschema, TRIGNAME, TEXT`, 'SYSCAT.TRIGGERS t');
  const references = (side?: [string, string]) =>
    read(
      sql`RTRIM(t.TABSCHEMA) AS tabschema, t.TABNAME, t.CONSTNAME`,
      `SYSCAT.REFERENCES t JOIN SYSCAT.TABCONST c
         ON c.TABSCHEMA = t.TABSCHEMA AND c.TABNAME = t.TABNAME AND c.CONSTNAME = t.CONSTNAME AND c.ENFORCED = 'Y'`,
      '1',
      side,
    );
  const [toParents, fromChildren] = [await references(), await references(['t.REFTABSCHEMA', 't.REFTABNAME'])];

  return names.map(({ schema, name }) => {
    const self = { schema, name };
    const [row] = tables(self);
    if (row?.type !== 'T') return undefined;
    const own = columns(self).map(toColumn);
    const foreignKeys = [...toParents(self), ...fromChildren(self)].map((key) => ({
      table: { schema: key.tabschema!, name: key.tabname! },
      name: key.constname!,
    }));
    return {
      ...self,
      id: row.id!,
      partitionIds: [],
      columns: own,
      ...keysAndIndexes(indexes(self), own),
      logsChanges: row.datacapture !== 'N',
      byColumn: row.tableorg === 'C',
      hidesValues: row.control!.trim() !== '',
      triggers: triggers(self).map((one) => ({
        name: { schema: one.trigschema!, name: one.trigname! },
        text: one.text!,
      })),
      foreignKeys,
      hasSideEffects: triggers(self).length + foreignKeys.length > 0,
    };
  });
}

function toColumn(row: SqlRow): Db2Column {
  const type = columnType(row as unknown as CatalogType);
  const isIdentity = row.identity === 'Y';
  const generated = row.generated === 'A' && !isIdentity;
  return {
    ...type,
    name: row.colname!,
    baseType: type.type,
    nullable: row.nulls === 'Y',
    hasDefault: row.has_default === 'Y' || row.generated!.trim() !== '',
    generated,
    alsoLogged: generated,
    immutable: row.generated === 'A' && isIdentity,
    checked: true,
    large: isLob(type),
    equality: equalityOf(type),
  };
}

/** Db2 ignores trailing blanks when it compares text, and bit data too. */
function equalityOf({ kind, family }: Db2Type): Equality {
  if (kind === 'decimal') return 'number';
  return /CHAR|GRAPHIC/.test(family) || kind === 'float' ? 'opaque' : 'bytes';
}

function keysAndIndexes(rows: SqlRow[], columns: Db2Column[]): Pick<Db2Table, 'uniqueKeys' | 'indexes'> {
  const all = [...groupRows(rows, 'iid').values()].map((parts) => {
    const found = parts.map((part) => columns.find(({ name }) => name === part.colname));
    return {
      rank: KEY_RULES.indexOf(parts[0]!.uniquerule!),
      // An expression has a name that is no column's.
      columns: found.every(Boolean) ? parts.map((part) => part.colname!) : [],
      identifies: found.every((column) => column && !column.nullable && !column.generated),
    };
  });
  return {
    uniqueKeys: all
      .filter(({ rank }) => rank >= 0)
      .sort((a, b) => a.rank - b.rank || a.columns.length - b.columns.length)
      .map(({ rank, ...key }) => key),
    indexes: all.filter((index) => index.rank < 0 && index.columns.length > 0).map((index) => index.columns),
  };
}

/** Going by the last RUNSTATS, and by the declared sizes before the first. */
export async function estimateSize(session: SqlSession, table: Db2Table): Promise<{ rows: number; rowBytes: number }> {
  const [row] = await session.query(
    sql`SELECT CARD, AVGROWSIZE FROM SYSCAT.TABLES WHERE TABSCHEMA = ${table.schema} AND TABNAME = ${table.name}`,
  );
  const declared = table.columns.reduce((sum, { bytes }) => sum + Math.min(bytes, 1000), 0);
  const measured = Number(row?.avgrowsize ?? -1);
  return { rows: Math.max(Number(row?.card ?? 0), 0), rowBytes: measured > 0 ? measured : declared };
}
