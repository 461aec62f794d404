import type { Sql } from 'sql-template-tag';
import type { Column, ColumnType } from '../../model/table.ts';
import type { Routines } from '../dialect.ts';
import { isRefusal, type SqlSession } from '../engine.ts';
import { MARK } from '../source.ts';
import { fitterOf } from './exact-values.ts';
import { MarkerTable } from './marker-table.ts';

/** Starts the message by which a block of statements hands a procedure's code back. */
export const CODE_SIGNAL = 'qrelay code ';

export async function codeOfBlock(session: SqlSession, block: Sql): Promise<number> {
  try {
    await session.execute(block);
    return 0;
  } catch (error) {
    const code = isRefusal(error) && new RegExp(`${CODE_SIGNAL}(-?\\d+)`).exec(error.detail)?.[1];
    if (!code) throw error;
    return Number(code);
  }
}

/** For engines that have no truth values, and take times with no zone. */
export function plainValue(type: ColumnType, value: string): string {
  if (type.kind === 'boolean') return value === 't' || value === '1' ? '1' : '0';
  return fitterOf({ ...type, name: 'of a parameter', size: undefined, scale: type.scale ?? 1000 } as Column)(value);
}

export const counts = async (session: SqlSession, query: Sql) =>
  (await session.query(query)).map(({ total }) => Number(total));

/** `session` is SQL for a text that no other open session has, so that writers never wait for each other. */
export const markingByRow =
  (session: string): Routines['marking'] =>
  (dialect, reader, name) => {
    const table = dialect.table(new MarkerTable(dialect, reader).name);
    return [
      `INSERT INTO ${table} (marker_id, body) VALUES (${session}, ${dialect.literal(MARK + name)})`,
      `DELETE FROM ${table} WHERE marker_id = ${session}`,
    ];
  };
