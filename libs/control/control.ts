import sql, { bulk, empty, join, raw, Sql } from 'sql-template-tag';
import type { Database, SqlRow, SqlSession } from '../engines/engine.ts';
import { inCase } from '../model/names.ts';
import type { TableName } from '../model/table.ts';
import { isoMicros, type Micros } from '../model/time.ts';

/** A value for a `time` column. */
export class Instant {
  /** With no time given, it is the database's own at that moment. */
  constructor(readonly time?: Micros) {}
}

export const NOW = new Instant();

export const instant = (time: Micros | undefined) => (time === undefined ? null : new Instant(time));

/** A plain value is bound as a parameter, and `Sql` is written into the statement. */
export type Fields = Record<string, string | number | Buffer | null | undefined | Instant | Sql>;

/** The control schema, reached through one session. Its SQL is the standard's, so it serves every engine. */
export class Control<Session extends SqlSession = SqlSession> {
  constructor(
    readonly session: Session,
    readonly schema: string,
  ) {}

  /** As the catalog has it. */
  get storedSchema(): string {
    return inCase(this.schema, this.session.dialect.nameCase);
  }

  tableName(table: string): TableName {
    return { schema: this.storedSchema, name: inCase(table, this.session.dialect.nameCase) };
  }

  name(table: string): Sql {
    return raw(this.session.dialect.table(this.tableName(table)));
  }

  /** Quoted, since each engine reserves other words. */
  column(name: string): Sql {
    const { quote, nameCase } = this.session.dialect;
    return raw(quote(inCase(name, nameCase)));
  }

  value(field: Fields[string]): Sql {
    const { now, time } = this.session.dialect;
    if (!(field instanceof Instant)) return sql`${field ?? null}`;
    return field.time === undefined ? raw(now) : time(isoMicros(field.time));
  }

  transaction<T>(this: Control<Database>, body: (control: Control) => Promise<T>): Promise<T> {
    return this.session.transaction((session) => body(new Control(session, this.schema)));
  }

  select<Row = SqlRow>(
    table: string,
    match: Fields | Sql,
    { columns = '*', order, limit, lock }: { columns?: string; order?: string; limit?: number; lock?: boolean } = {},
  ): Promise<Row[]> {
    const { dialect } = this.session;
    const tail = [order && `ORDER BY ${order}`, limit && dialect.limit(limit), lock && dialect.lockRows];
    return this.session.query(
      sql`SELECT ${raw(columns)} FROM ${this.name(table)} ${this.where(match)} ${raw(tail.filter(Boolean).join(' '))}`,
    );
  }

  /** Every row must have the first one's fields. */
  async insert(table: string, rows: Fields[]): Promise<void> {
    const columns = Object.keys(rows[0] ?? {});
    const { rowsPerInsert } = this.session.dialect;
    for (let at = 0; at < rows.length; at += rowsPerInsert) {
      const values = rows.slice(at, at + rowsPerInsert).map((row) => columns.map((column) => this.value(row[column])));
      await this.session.execute(
        sql`INSERT INTO ${this.name(table)} (${join(columns.map((column) => this.column(column)))}) VALUES ${bulk(values)}`,
      );
    }
  }

  updateStatement(table: string, changes: Fields, match: Fields | Sql): Sql {
    const assignments = defined(changes).map(([column, value]) => sql`${this.column(column)} = ${this.value(value)}`);
    return sql`UPDATE ${this.name(table)} SET ${join(assignments, ', ')} ${this.where(match)}`;
  }

  update(table: string, changes: Fields, match: Fields | Sql): Promise<number> {
    return this.session.execute(this.updateStatement(table, changes, match));
  }

  /** For a row that only one session writes. */
  async upsert(table: string, fields: Fields, key: Fields): Promise<void> {
    if ((await this.update(table, fields, key)) === 0) await this.insert(table, [{ ...key, ...fields }]);
  }

  delete(table: string, match: Fields | Sql): Promise<number> {
    return this.session.execute(sql`DELETE FROM ${this.name(table)} ${this.where(match)}`);
  }

  private where(match: Fields | Sql): Sql {
    if (match instanceof Sql) return sql`WHERE ${match}`;
    const conditions = defined(match).map(([column, value]) =>
      value === null ? sql`${this.column(column)} IS NULL` : sql`${this.column(column)} = ${this.value(value)}`,
    );
    return conditions.length === 0 ? empty : sql`WHERE ${join(conditions, ' AND ')}`;
  }
}

const defined = (fields: Fields) => Object.entries(fields).filter(([, value]) => value !== undefined);

export function stateFields(state: string, info: string | null = null): Fields {
  return { state, state_info: info, state_time: NOW };
}
