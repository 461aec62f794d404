import sql from 'sql-template-tag';
import { type Problem, problemsWhere } from '../../model/errors.ts';
import { formatTableName, type TableName } from '../../model/table.ts';
import type { OracleDatabase } from './database.ts';
import { qualified } from './dialect.ts';
import { quote } from './quote.ts';

const OLDEST_VERSION = 19;

/** What the connection's user may do, by itself or through its roles. */
export class Privileges {
  private constructor(
    private readonly user: string,
    private readonly held: Set<string>,
  ) {}

  static async read(db: OracleDatabase): Promise<Privileges> {
    const rows = await db.query(sql`
      SELECT privilege AS held FROM session_privs
      UNION ALL SELECT role FROM session_roles
      UNION ALL SELECT privilege || ' ON "' || table_schema || '"."' || table_name || '"' FROM all_tab_privs
       WHERE grantee = ${db.server.user} OR grantee IN (SELECT role FROM session_roles)
          OR (grantee = 'PUBLIC' AND (privilege <> 'EXECUTE' OR table_name LIKE 'DBMS_LO%'))`);
    return new Privileges(db.server.user, new Set(rows.map(({ held }) => held!)));
  }

  /** A system privilege or a role. CREATE ANY TABLE includes CREATE TABLE. */
  has(privilege: string): boolean {
    return this.held.has(privilege) || this.held.has(privilege.replace(/^CREATE (TABLE|SEQUENCE)$/, 'CREATE ANY $1'));
  }

  hasOn(privilege: string, table: TableName): boolean {
    return (
      table.schema === this.user ||
      this.has(`${privilege} ANY TABLE`) ||
      this.has(`${privilege} ON ${qualified(table)}`)
    );
  }

  /** `suffix` ends the GRANT. */
  require(privileges: string[], purpose: string, suffix = ''): Problem[] {
    const lacking = privileges.filter((privilege) => !this.has(privilege));
    return this.refusal(lacking, purpose, suffix);
  }

  requireOn(privileges: string[], table: TableName, purpose: string): Problem[] {
    const lacking = privileges.filter((privilege) => !this.hasOn(privilege, table));
    return this.refusal(lacking, `${purpose} ${formatTableName(table)}`, '', ` ON ${qualified(table)}`);
  }

  /** What every connection needs, at a source and at a target. */
  basicProblems({ server }: OracleDatabase): Problem[] {
    return problemsWhere([
      [server.version < OLDEST_VERSION, `The database is older than Oracle ${OLDEST_VERSION}.`, 'Upgrade it.'],
      [server.isRoot, 'The URL leads to the root container.', "Give it a pluggable database's service."],
    ]);
  }

  private refusal(lacking: string[], purpose: string, suffix: string, object = ''): Problem[] {
    if (lacking.length === 0) return [];
    const user = quote(this.user);
    return [
      {
        problem: `The user ${user} may not ${purpose}.`,
        remedy: `Run: GRANT ${lacking.join(', ')}${object} TO ${user}${suffix};`,
      },
    ];
  }
}
