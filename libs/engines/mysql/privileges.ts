import sql, { raw } from 'sql-template-tag';
import { hasState, isRefusal, type SqlSession } from '../engine.ts';
import { literal } from './dialect.ts';
import { DENIED } from './errors.ts';

/** Roles and wildcards make grants hard to read, so the server is asked to prepare the statement. Nothing is run. */
export async function mayRun(session: SqlSession, statement: string): Promise<boolean> {
  try {
    await session.execute(sql`PREPARE trial FROM ${statement}`);
    return true;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return !hasState(error, DENIED);
  }
}

export interface Account {
  /** As GRANT writes it. */
  name: string;
  /** For privileges that no statement can try out. */
  holds(privilege: string): boolean;
}

export async function readAccount(session: SqlSession): Promise<Account> {
  const user = (await session.query(sql`SELECT CURRENT_USER() AS account`))[0]!.account!;
  const at = user.lastIndexOf('@');
  const grants = (await session.query(raw('SHOW GRANTS'))).map((row) => String(Object.values(row)[0]));
  return {
    name: `${literal(user.slice(0, at))}@${literal(user.slice(at + 1))}`,
    holds: (privilege) =>
      grants.some((grant) => {
        const [, list = '', scope] = /^GRANT (.*?) ON (\S+)/.exec(grant) ?? [];
        return (
          list.includes(privilege) ||
          (list === 'ALL PRIVILEGES' && (scope === '*.*' || !privilege.startsWith('REPLICATION')))
        );
      }),
  };
}
