import { raw } from 'sql-template-tag';
import type { Blueprint, TableName } from '../../model/table.ts';
import type { SqlSession } from '../engine.ts';
import type { TablePlan } from '../target.ts';
import type { MyTable } from './catalog.ts';
import { qualified, quote } from './dialect.ts';

/** SHOW CREATE TABLE, which puts each column, index and constraint on a line of its own. */
export interface MyBlueprint {
  lines: string[];
  options: string;
}

export async function showCreateTable(session: SqlSession, table: TableName): Promise<MyBlueprint> {
  const [row] = await session.query(raw(`SHOW CREATE TABLE ${qualified(table)}`));
  const text = row!['create table']!;
  const start = text.indexOf(' (\n', `CREATE TABLE ${quote(table.name)}`.length) + 3;
  const end = text.indexOf('\n) ENGINE=', start);
  const lines = text
    .slice(start, end)
    .split(/,\n(?= {2})/)
    .map((line) => line.trim());
  return { lines, options: text.slice(end + 3) };
}

export async function readBlueprint(session: SqlSession, table: MyTable): Promise<Blueprint> {
  const native = await showCreateTable(session, table);
  const { engine, nameCase } = session.dialect;
  const indexes = table.indexes.filter(({ plain, unique }) => plain && !unique).map(({ columns }) => columns);
  return { table, engine, nameCase, indexes, native };
}

/** Foreign keys and checks are left out, as the source has enforced them already, and so is what is the server's own. */
export function planTwin({ table, native }: Blueprint, name: TableName): TablePlan {
  const { lines, options } = native as MyBlueprint;
  const counter = (table as MyTable).columns.find(({ autoIncrement }) => autoIncrement);
  const canWait = (line: string) =>
    /^(FULLTEXT |SPATIAL )?KEY /.test(line) && !(counter && line.includes(`(${quote(counter.name)}`));
  const kept = lines
    .filter((line) => !line.startsWith('CONSTRAINT ') && !canWait(line))
    .map((line) => line.replace(/ DEFAULT nextval\(`.*?`\)/, ''));
  const portable = options.replace(/ AUTO_INCREMENT=\d+| (DATA|INDEX) DIRECTORY ?= ?'[^']*'/g, '');
  return {
    create: [`CREATE TABLE ${qualified(name)} (\n  ${kept.join(',\n  ')}\n) ${portable}`],
    indexes: lines.filter(canWait).map((line) => `ALTER TABLE ${qualified(name)} ADD ${line}`),
    notices: [],
  };
}
