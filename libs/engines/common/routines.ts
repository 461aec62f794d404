import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { Column, ColumnType } from '../../model/table.ts';
import type { Routines } from '../dialect.ts';
import { isRefusal, type SqlSession } from '../engine.ts';
import { MARK } from '../source.ts';
import { fitterOf } from './exact-values.ts';
import { MarkerTable } from './marker-table.ts';

/** Starts the message by which a block of statements hands a procedure's code back. */
const CODE_SIGNAL = 'qrelay code ';

/** The parts of a block that calls a procedure, and signals an error that holds the code if that is a new one. */
interface CallBlock {
  /** What the variable `code` starts as. */
  given: Sql;
  /** The procedure and its arguments. */
  call: Sql;
  /** A literal that the error's message starts with. */
  signal: Sql;
}

/** For drivers that are given no OUT parameters. */
export const callingByBlock =
  (parameter: Routines['parameter'], block: (parts: CallBlock) => Sql): Routines['call'] =>
  async (session, procedure, code, values) => {
    const list = join([raw('code'), ...values.map((value) => parameter(...value))]);
    const call = sql`${raw(session.dialect.table(procedure))}(${list})`;
    try {
      await session.execute(block({ given: raw(String(code)), call, signal: raw(`'${CODE_SIGNAL}'`) }));
      return 0;
    } catch (error) {
      const returned = isRefusal(error) && new RegExp(`${CODE_SIGNAL}(-?\\d+)`).exec(error.detail)?.[1];
      if (!returned) throw error;
      return Number(returned);
    }
  };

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
