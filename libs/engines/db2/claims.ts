import { createHash, randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import sql, { raw, type Sql } from 'sql-template-tag';
import { fault, hasState, LEASE_SECONDS, type SqlSession } from '../engine.ts';
import { userOf } from './dialect.ts';
import { NOT_PERMITTED } from './errors.ts';

// Db2 has no advisory locks. Instead a connection writes its claims into its accounting string, which the others see
// in MON_GET_CONNECTION. That needs no table, and a claim ends with its connection.

export const APPLICATION = 'qrelay';

export interface Peer {
  handle: string;
  application: string;
  claims: string[];
  isSelf: boolean;
  isSameUser: boolean;
  /** It has sent no statement for LEASE_SECONDS. */
  isSilent: boolean;
}

const digest = (name: string) => createHash('sha256').update(name).digest('hex').slice(0, 16);
const applicationOf = (lease?: string) => (lease === undefined ? APPLICATION : `${APPLICATION} ${digest(lease)}`);

export async function announce(session: SqlSession, lease: string | undefined, claims: string[]): Promise<void> {
  await session.execute(
    sql`CALL SYSPROC.WLM_SET_CLIENT_INFO(NULL, NULL, ${applicationOf(lease)}, ${[APPLICATION, ...claims].join(' ')}, NULL)`,
  );
}

/** Runs a query on Db2's monitoring functions. */
export function monitor(session: SqlSession, query: Sql) {
  return session.query(query).catch((error) => {
    if (!hasState(error, NOT_PERMITTED)) throw error;
    const user = userOf(session);
    const grant = (name: string) => `GRANT EXECUTE ON FUNCTION SYSPROC.${name} TO USER ${user};`;
    const remedy = `Run: ${grant('MON_GET_CONNECTION')} ${grant('MON_GET_DATABASE')}`;
    throw fault(NOT_PERMITTED, `The user ${user} may not see the database's connections. ${remedy}`);
  });
}

export async function readPeers(session: SqlSession): Promise<Peer[]> {
  const flag = (condition: string) => raw(`CASE WHEN ${condition} THEN 'Y' END`);
  const silent = `WORKLOAD_OCCURRENCE_STATE = 'UOWWAIT'
    AND COALESCE(UOW_STOP_TIME, UOW_START_TIME) < CURRENT TIMESTAMP - ${LEASE_SECONDS} SECONDS`;
  const rows = await monitor(
    session,
    sql`SELECT APPLICATION_HANDLE, CLIENT_APPLNAME, CLIENT_ACCTNG, ${flag(silent)} AS silent,
               ${flag('APPLICATION_HANDLE = SYSPROC.MON_GET_APPLICATION_HANDLE()')} AS is_self,
               ${flag('SESSION_AUTH_ID = SESSION_USER')} AS same_user
          FROM TABLE(SYSPROC.MON_GET_CONNECTION(NULL, -2)) c WHERE CLIENT_APPLNAME LIKE ${`${APPLICATION}%`}`,
  );
  return rows.map((row) => ({
    handle: row.application_handle!,
    application: row.client_applname!.trim(),
    claims: row.client_acctng?.split(' ') ?? [],
    isSelf: row.is_self !== null,
    isSameUser: row.same_user !== null,
    isSilent: row.silent !== null,
  }));
}

/** One connection's locks and leases. */
export class Claims {
  private held: string[] = [];

  constructor(
    private readonly session: SqlSession,
    public lease: string | undefined,
  ) {}

  /** Claims first and looks afterwards, so that of two who try at once, at least one sees the other. */
  async tryLock(name: string): Promise<boolean> {
    if (this.held.includes(digest(name))) return true;
    if ((await this.holders(name)).length > 0) return false;
    await announce(this.session, this.lease, [...this.held, digest(name)]);
    if ((await this.holders(name)).every(({ isSelf }) => isSelf)) {
      this.held.push(digest(name));
      return true;
    }
    await announce(this.session, this.lease, this.held);
    // Both may have stepped back, and must not meet again.
    await setTimeout(randomInt(100));
    return false;
  }

  async tryLease(name: string): Promise<boolean> {
    await this.force((await this.holders(name)).filter(({ isSilent }) => isSilent));
    if (!(await this.tryLock(name))) return false;
    await this.force((await readPeers(this.session)).filter(({ application }) => application === applicationOf(name)));
    this.lease = name;
    await announce(this.session, name, this.held);
    return true;
  }

  async isLeased(name: string): Promise<boolean> {
    return (await this.holders(name)).some(({ isSilent }) => !isSilent);
  }

  private async holders(name: string): Promise<Peer[]> {
    return (await readPeers(this.session)).filter(({ claims }) => claims.includes(digest(name)));
  }

  /** Without the authority for it, a takeover waits until Db2 itself finds the old connections dead. */
  private async force(peers: Peer[]): Promise<void> {
    const handles = peers.filter(({ isSelf, isSameUser }) => isSameUser && !isSelf).map(({ handle }) => handle);
    if (handles.length === 0) return;
    await this.session
      .execute(sql`CALL SYSPROC.ADMIN_CMD(${`FORCE APPLICATION (${handles.join(', ')})`})`)
      .catch((error) => {
        if (!hasState(error, NOT_PERMITTED)) throw error;
      });
  }
}
