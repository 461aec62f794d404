import sql, { raw } from 'sql-template-tag';
import type { Problem } from '../../model/errors.ts';
import { formatTableName, type TableName } from '../../model/table.ts';
import type { SqlRow, SqlSession } from '../engine.ts';
import { qualified, quote, userOf } from './dialect.ts';

export type Privilege = 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE' | 'ALTER';
export const WRITING: Privilege[] = ['SELECT', 'INSERT', 'UPDATE', 'DELETE'];

const GRANTED_TO_USER = raw(`(GRANTEE IN (SESSION_USER, 'PUBLIC')
  OR GRANTEETYPE = 'G' AND GRANTEE IN (SELECT g."GROUP" FROM TABLE(SYSPROC.AUTH_LIST_GROUPS_FOR_AUTHID(SESSION_USER)) g)
  OR GRANTEETYPE = 'R' AND GRANTEE IN (SELECT ROLENAME FROM TABLE(SYSPROC.AUTH_LIST_ROLES_FOR_AUTHID(SESSION_USER, 'U')) r))`);

const holds = (grants: SqlRow[], ...rights: string[]) =>
  grants.some((grant) => rights.some((right) => /[YG]/.test(grant[`${right.toLowerCase()}auth`] ?? '')));

/** What the connection's user may do, itself or through its groups and roles. */
export class Privileges {
  private constructor(
    private readonly session: SqlSession,
    private readonly onDatabase: SqlRow[],
    private readonly onSchemas: SqlRow[],
  ) {}

  static async read(session: SqlSession): Promise<Privileges> {
    // All columns, since each release has more of them.
    const grants = (view: string) => session.query(sql`SELECT * FROM SYSCAT.${raw(view)} WHERE ${GRANTED_TO_USER}`);
    return new Privileges(session, await grants('DBAUTH'), await grants('SCHEMAAUTH'));
  }

  private get user(): string {
    return userOf(this.session);
  }

  async onTable(table: TableName, needed: Privilege[]): Promise<Problem[]> {
    const schema = this.onSchema(table.schema);
    const open = needed.filter((right) =>
      right === 'ALTER'
        ? !holds(this.onDatabase, 'DBADM') && !holds(schema, 'ALTERIN', 'SCHEMAADM')
        : !holds(this.onDatabase, 'DATAACCESS') && !holds(schema, `${right}IN`, 'DATAACCESS'),
    );
    if (open.length === 0) return [];
    const grants = await this.session.query(
      sql`SELECT * FROM SYSCAT.TABAUTH WHERE TABSCHEMA = ${table.schema} AND TABNAME = ${table.name} AND ${GRANTED_TO_USER}`,
    );
    const missing = open.filter((right) => !holds(grants, right, 'CONTROL')).join(', ');
    if (!missing) return [];
    return [
      {
        problem: `The user ${this.user} lacks ${missing} on ${formatTableName(table)}.`,
        remedy: `Run: GRANT ${missing} ON TABLE ${qualified(table)} TO USER ${this.user};`,
      },
    ];
  }

  toCreateIn(schema: string, exists: boolean): Problem[] {
    if (holds(this.onDatabase, 'DBADM')) return [];
    const { user } = this;
    const hasRoom = exists ? holds(this.onSchema(schema), 'CREATEIN', 'SCHEMAADM') : quote(schema) === user;
    const room = exists
      ? `GRANT CREATEIN ON SCHEMA ${quote(schema)} TO USER`
      : `CREATE SCHEMA ${quote(schema)} AUTHORIZATION`;
    const statements = [
      ...(holds(this.onDatabase, 'CREATETAB') ? [] : [`GRANT CREATETAB ON DATABASE TO USER ${user};`]),
      ...(hasRoom ? [] : [`${room} ${user};`]),
    ];
    const problem = `The user ${user} may not create tables in the schema ${quote(schema)}.`;
    return statements.length === 0 ? [] : [{ problem, remedy: `Run: ${statements.join(' ')}` }];
  }

  private onSchema(schema: string): SqlRow[] {
    return this.onSchemas.filter(({ schemaname }) => schemaname!.trimEnd() === schema);
  }
}
