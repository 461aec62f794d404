import sql, { join } from 'sql-template-tag';
import type { AlterationHints } from '../../../model/definition.ts';
import { formatTableName, type TableName } from '../../../model/table.ts';
import type { SqlSession } from '../../engine.ts';
import { readAlterTable, readRenames } from './alter-table.ts';
import type { Cascades } from './cascades.ts';
import { type Token, tableAt } from './statement.ts';

/** What a statement that was logged as text did to the rows of the tables that are captured. */
export type Effect =
  | { kind: 'truncate'; table: TableName }
  | { kind: 'unlogged'; ids: string[]; reason: string }
  | { kind: 'altered'; tables: [id: string, hints: AlterationHints][] };

const WRITES = new Set(['INSERT', 'REPLACE', 'UPDATE', 'DELETE', 'LOAD', 'WITH', 'SELECT', 'DO', 'CALL']);
/** ALTER TABLE with one of these moves or removes rows. */
const MOVES_ROWS =
  / (DROP|TRUNCATE|EXCHANGE|CONVERT) PARTITION | CONVERT TABLE | (DISCARD|IMPORT) (PARTITION .*)?TABLESPACE |^ ALTER (ONLINE )?IGNORE /;
const AS_STATEMENT = 'a change was logged as a statement and not as rows: set binlog_format to ROW in every session';

export async function effectOf(
  session: SqlSession,
  tokens: Token[],
  schema: string,
  captured: ReadonlySet<string>,
  cascades: Pick<Cascades, 'reachedFrom'>,
): Promise<Effect | undefined> {
  const [verb = '', object = ''] = tokens.map(({ word }) => word);
  const [server] = await session.query(sql`SELECT @@lower_case_table_names AS folds`);
  const stored = ({ schema, name }: TableName) =>
    server!.folds === '1' ? { schema: schema.toLowerCase(), name: name.toLowerCase() } : { schema, name };
  if (verb === 'TRUNCATE') {
    const table = stored(tableAt(tokens, object === 'TABLE' ? 2 : 1, schema));
    return captured.has(formatTableName(table)) ? { kind: 'truncate', table } : undefined;
  }
  const named = tokens.flatMap((_, at) => (tokens[at - 1]?.word === '.' ? [] : [stored(tableAt(tokens, at, schema))]));
  const among = (names: TableName[]) => [...new Set(names.map(formatTableName))].filter((id) => captured.has(id));
  const unlogged = (ids: string[], reason: string): Effect | undefined =>
    ids.length > 0 ? { kind: 'unlogged', ids, reason } : undefined;
  const altered = (all: [string, AlterationHints][]): Effect | undefined => {
    const tables = all.filter(([id]) => captured.has(id));
    return tables.length > 0 ? { kind: 'altered', tables } : undefined;
  };
  const dropped = (ids: string[]) => altered(ids.map((id) => [id, { dropped: true }]));
  const idOf = (name: TableName) => formatTableName(stored(name));
  const renamedTo = (name: TableName) => ({ ...stored(name), id: idOf(name) });
  const outline = ` ${tokens.map(({ word }) => word || '_').join(' ')} `;
  if (WRITES.has(verb)) {
    // An insert only reads the other tables that it names.
    const into = /^ (INSERT|REPLACE) /.test(outline) ? tokens.findIndex(({ word }) => word === 'INTO') : -1;
    const written = into > 0 && into < 4 ? [stored(tableAt(tokens, into + 1, schema))] : named;
    return unlogged(
      (await reachesFurther(session, named))
        ? [...captured]
        : [...new Set(written.flatMap((name) => cascades.reachedFrom(formatTableName(name))))].filter((id) =>
            captured.has(id),
          ),
      AS_STATEMENT,
    );
  }
  if (/^ (DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) /.test(outline)) {
    const prefixes = named.map(({ name }) => formatTableName({ schema: name, name: 't' }).slice(0, -1));
    return dropped([...captured].filter((id) => prefixes.slice(2).some((prefix) => id.startsWith(prefix))));
  }
  if (/^ DROP TABLES? /.test(outline)) return dropped(among(named));
  if (outline.startsWith(' CREATE OR REPLACE TABLE '))
    return unlogged(among(named.slice(4, 5)), 'the source table was replaced');
  if (/^ RENAME TABLES? /.test(outline))
    return altered(readRenames(tokens, schema).map(([from, to]) => [idOf(from), { renamedTo: renamedTo(to) }]));
  if (verb === 'ALTER' && MOVES_ROWS.test(outline))
    return unlogged(among(named), 'an ALTER TABLE moved rows without logging them');
  if (/^ ALTER (ONLINE )?TABLE /.test(outline)) {
    const { table, newName, hints } = readAlterTable(tokens, schema);
    return altered([[idOf(table), { ...hints, renamedTo: newName && renamedTo(newName) }]]);
  }
  const on = outline.startsWith(' DROP INDEX ') ? tokens.findIndex(({ word }) => word === 'ON') : -1;
  return on > 0 ? altered([[idOf(tableAt(tokens, on + 1, schema)), {}]]) : undefined;
}

/** Whether any is a view, a stored function or a table with triggers, through which a statement can change any table. */
async function reachesFurther(session: SqlSession, names: TableName[]): Promise<boolean> {
  const schemas = join([...new Set(names.map(({ schema }) => schema))].slice(0, 100));
  const found = await session.query<TableName>(sql`
    SELECT table_schema AS 'schema', table_name AS name FROM information_schema.views WHERE table_schema IN (${schemas})
    UNION ALL SELECT routine_schema, routine_name FROM information_schema.routines WHERE routine_schema IN (${schemas})
    UNION ALL SELECT event_object_schema, event_object_table FROM information_schema.triggers WHERE event_object_schema IN (${schemas})`);
  const indirect = new Set(found.map((name) => formatTableName(name).toLowerCase()));
  return names.some((name) => indirect.has(formatTableName(name).toLowerCase()));
}
