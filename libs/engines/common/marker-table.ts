import { randomUUID } from 'node:crypto';
import sql, { raw } from 'sql-template-tag';
import { inCase } from '../../model/names.ts';
import type { TableName } from '../../model/table.ts';
import { runDefinitions } from '../definitions.ts';
import type { Dialect } from '../dialect.ts';
import type { Database, SqlSession, Step } from '../engine.ts';
import type { LogReaderId } from '../source.ts';

const STATE_ROW = 'state';
const NOTE = 'note ';

/**
 * One reader's table, for logs that hold nothing but rows. A marker is a row that is inserted and deleted again, so
 * writers never wait for each other. One row stays, with whatever the engine must remember: the table stands in for a
 * replication slot.
 */
export class MarkerTable {
  readonly name: TableName;
  private readonly table;

  constructor(
    private readonly dialect: Dialect,
    { id, controlSchema }: LogReaderId,
  ) {
    this.name = { schema: controlSchema, name: inCase(`qrelay_m_${id}`, dialect.nameCase) };
    this.table = raw(dialect.table(this.name));
  }

  /** The marker that an inserted row stands for, given its two values. Updates and deletes stand for none. */
  static markerOf(id: string | null | undefined, body: string | null | undefined): string | undefined {
    return id === STATE_ROW || id?.startsWith(NOTE) ? undefined : (body ?? undefined);
  }

  /** `then` is further DDL, such as what makes the table's changes readable. */
  create(
    db: Database,
    firstState: () => Promise<string>,
    { bodyType = this.dialect.types.name, then = [] as string[] } = {},
  ): Step {
    const columns = `marker_id ${this.dialect.types.code} NOT NULL, body ${bodyType}, PRIMARY KEY (marker_id)`;
    const statements = [this.dialect.createTable(this.name, columns), ...then];
    return {
      summary: `Create the marker table ${this.name.name}`,
      sql: statements,
      run: async () => {
        await runDefinitions(db, statements);
        await db.execute(sql`INSERT INTO ${this.table} (marker_id, body) VALUES (${STATE_ROW}, ${await firstState()})`);
      },
    };
  }

  drop(db: Database): Step {
    const statement = `DROP TABLE ${this.table.sql}`;
    return {
      summary: `Drop the marker table ${this.name.name}`,
      sql: [statement],
      run: () => runDefinitions(db, [statement]),
    };
  }

  async exists(db: Database): Promise<boolean> {
    return (await db.describe([this.name]))[0] !== undefined;
  }

  /** Undefined until the step that creates the table has run to its end. */
  async readState(db: Database): Promise<string | undefined> {
    if (!(await this.exists(db))) return undefined;
    const [row] = await db.query(sql`SELECT body FROM ${this.table} WHERE marker_id = ${STATE_ROW}`);
    return row?.body ?? undefined;
  }

  async storeState(session: SqlSession, state: string): Promise<void> {
    await session.execute(sql`UPDATE ${this.table} SET body = ${state} WHERE marker_id = ${STATE_ROW}`);
  }

  /** Further things to remember, by name. */
  async readNotes(session: SqlSession): Promise<[name: string, note: string][]> {
    const rows = await session.query(sql`SELECT marker_id, body FROM ${this.table} WHERE marker_id LIKE ${`${NOTE}%`}`);
    return rows.map((row) => [row.marker_id!.slice(NOTE.length), row.body!]);
  }

  async storeNote(session: SqlSession, name: string, note: string | undefined): Promise<void> {
    await session.execute(sql`DELETE FROM ${this.table} WHERE marker_id = ${NOTE + name}`);
    if (note !== undefined)
      await session.execute(sql`INSERT INTO ${this.table} (marker_id, body) VALUES (${NOTE + name}, ${note})`);
  }

  /** In a transaction of its own, unless one is given. */
  emit(db: Database, text: string, transaction?: SqlSession): Promise<void> {
    return transaction ? this.add(transaction, text) : db.transaction((session) => this.add(session, text));
  }

  async add(transaction: SqlSession, text: string): Promise<void> {
    const id = randomUUID();
    await transaction.execute(sql`INSERT INTO ${this.table} (marker_id, body) VALUES (${id}, ${text})`);
    await transaction.execute(sql`DELETE FROM ${this.table} WHERE marker_id = ${id}`);
  }
}
