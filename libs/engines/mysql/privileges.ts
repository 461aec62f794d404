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

/** A database, or with `name` a table. */
interface Scope {
  schema: string;
  name?: string;
}

export interface Account {
  /** As GRANT writes it. */
  name: string;
  /** For privileges that no statement can try out. With no `on`, it must be held on the whole server. */
  holds(privilege: string, on?: Scope): boolean;
}

export async function readAccount(session: SqlSession): Promise<Account> {
  const user = (await session.query(sql`SELECT CURRENT_USER() AS account`))[0]!.account!;
  const at = user.lastIndexOf('@');
  const grants = (await session.query(raw('SHOW GRANTS'))).map((row) => String(Object.values(row)[0]));
  return {
    name: `${literal(user.slice(0, at))}@${literal(user.slice(at + 1))}`,
    holds: (privilege, on) => {
      const lines = grants.filter((line) => concerns(line, privilege, on));
      // MySQL can take one database out of a grant on all.
      const isExcepted = lines.some((line) => line.startsWith('REVOKE '));
      return lines.some((line) => line.startsWith('GRANT ') && !(isExcepted && line.includes(' ON *.* ')));
    },
  };
}

const GRANT = /^\w+ ((?:[^`]|`[^`]*`)*?) ON (?:\*|`((?:[^`]|``)*)`)\.(?:\*|`((?:[^`]|``)*)`) /;

/** Whether a line of SHOW GRANTS is about that privilege there. */
function concerns(line: string, privilege: string, on: Scope | undefined): boolean {
  const [list, schema, table] =
    GRANT.exec(line)
      ?.slice(1)
      .map((part) => part?.replaceAll('``', '`')) ?? [];
  if (list !== 'ALL PRIVILEGES' && !list?.split(', ').includes(privilege)) return false;
  if (schema === undefined) return true;
  if (!on) return false;
  // A server that overlooks the case of names keeps its grants in lower case.
  const some = (name: string, test: (name: string) => boolean) => test(name) || test(name.toLowerCase());
  if (table === undefined) return some(on.schema, (name) => patternOf(schema).test(name));
  return some(on.schema, (name) => name === schema) && some(on.name ?? '', (name) => name === table);
}

/** A grant on a database names it as LIKE does. */
function patternOf(like: string): RegExp {
  const plain = (letter: string) => `\\u{${letter.codePointAt(0)!.toString(16)}}`;
  const source = like.replace(/\\(.)|./gsu, (letter, escaped?: string) =>
    letter === '%' ? '.*' : letter === '_' ? '.' : plain(escaped ?? letter),
  );
  return new RegExp(`^${source}$`, 'su');
}
