import sql, { bulk, empty, join, raw, Sql } from 'sql-template-tag';
import type { Database, SqlRow, SqlSession } from '../engines/engine.ts';

/** A plain value is bound as a parameter, and `Sql` is written into the statement. */
export type Fields = Record<string, string | number | Buffer | null | undefined | Sql>;

export const NOW = raw('CURRENT_TIMESTAMP');
const ROWS_PER_INSERT = 500;

/** The control schema, reached through one session. Its SQL is the standard's, so it serves every engine. */
export class Control<Session extends SqlSession = SqlSession> {
  constructor(
    readonly session: Session,
    readonly schema: string,
  ) {}

  name(table: string): Sql {
    return raw(this.session.dialect.table({ schema: this.schema, name: table }));
  }

  transaction<T>(this: Control<Database>, body: (control: Control) => Promise<T>): Promise<T> {
    return this.session.transaction((session) => body(new Control(session, this.schema)));
  }

  select<Row = SqlRow>(
    table: string,
    match: Fields | Sql,
    { columns = '*', order, limit, lock }: { columns?: string; order?: string; limit?: number; lock?: boolean } = {},
  ): Promise<Row[]> {
    const tail = [order && `ORDER BY ${order}`, limit && this.session.dialect.limit(limit), lock && 'FOR UPDATE'];
    return this.session.query(
      sql`SELECT ${raw(columns)} FROM ${this.name(table)} ${where(match)} ${raw(tail.filter(Boolean).join(' '))}`,
    );
  }

  /** Every row must have the first one's fields. */
  async insert(table: string, rows: Fields[]): Promise<void> {
    const columns = Object.keys(rows[0] ?? {});
    for (let at = 0; at < rows.length; at += ROWS_PER_INSERT) {
      const values = rows.slice(at, at + ROWS_PER_INSERT).map((row) => columns.map((column) => row[column] ?? null));
      await this.session.execute(
        sql`INSERT INTO ${this.name(table)} (${raw(columns.join(', '))}) VALUES ${bulk(values)}`,
      );
    }
  }

  updateStatement(table: string, changes: Fields, match: Fields | Sql): Sql {
    const assignments = defined(changes).map(([column, value]) => sql`${raw(column)} = ${value}`);
    return sql`UPDATE ${this.name(table)} SET ${join(assignments, ', ')} ${where(match)}`;
  }

  update(table: string, changes: Fields, match: Fields | Sql): Promise<number> {
    return this.session.execute(this.updateStatement(table, changes, match));
  }

  delete(table: string, match: Fields | Sql): Promise<number> {
    return this.session.execute(sql`DELETE FROM ${this.name(table)} ${where(match)}`);
  }
}

const defined = (fields: Fields) => Object.entries(fields).filter(([, value]) => value !== undefined);

function where(match: Fields | Sql): Sql {
  if (match instanceof Sql) return sql`WHERE ${match}`;
  const conditions = defined(match).map(([column, value]) =>
    value === null ? raw(`${column} IS NULL`) : sql`${raw(column)} = ${value}`,
  );
  return conditions.length === 0 ? empty : sql`WHERE ${join(conditions, ' AND ')}`;
}

export function stateFields(state: string, info: string | null = null): Fields {
  return { state, state_info: info, state_time: NOW };
}
