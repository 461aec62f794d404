import { createHash } from 'node:crypto';
import sql, { raw } from 'sql-template-tag';
import { QrelayError } from '../../model/errors.ts';
import { DatabaseError, fault, hasState, isRefusal, LEASE_SECONDS } from '../engine.ts';
import { leaseTag, MODULE, type OracleConnection } from './connection.ts';
import { NO_SUCH_TABLE, NOT_COMPILED } from './errors.ts';
import { quote } from './quote.ts';

// DBMS_LOCK's modes, its results, and the numbers that it leaves to users.
const SHARED = 4;
const EXCLUSIVE = 6;
const [GRANTED, TIMED_OUT, DEADLOCK, ALREADY_HELD] = [0, 1, 2, 4];
const LOCK_IDS = 2 ** 30;

const holderTag = (lease: string) => `${leaseTag(lease)} holder`;

/** Named locks that last as long as their session. */
export class Locks {
  constructor(private readonly connection: OracleConnection) {}

  async tryLock(name: string): Promise<boolean> {
    return [GRANTED, ALREADY_HELD].includes(await this.request(name, EXCLUSIVE));
  }

  /** In shared mode, so that two who ask do not take each other for the holder. */
  async isLocked(name: string): Promise<boolean> {
    if ((await this.request(name, SHARED)) !== GRANTED) return true;
    await this.connection.call(sql`DBMS_LOCK.RELEASE(${raw(this.idOf(name))})`);
    return false;
  }

  async tryLease(name: string): Promise<boolean> {
    if (!(await this.tryLock(name))) {
      // Oracle has no idle time-out for a single session, so whoever wants the lease ends a holder that froze.
      await this.endSessions(holderTag(name), LEASE_SECONDS);
      return false;
    }
    await this.connection.tag(holderTag(name));
    await this.endSessions(leaseTag(name));
    return true;
  }

  /** Takes ALTER SYSTEM, which a DBA may withhold: the checkpoint fences an old holder off in any case. */
  private async endSessions(tag: string, idleSeconds?: number): Promise<void> {
    const { connection } = this;
    const idle = raw(idleSeconds ? `AND status = 'INACTIVE' AND last_call_et > ${idleSeconds}` : '');
    const sessions = await connection
      .query(sql`SELECT sid || ',' || serial# || ',@' || inst_id AS id FROM gv$session
        WHERE module = ${MODULE} AND action = ${tag} AND username = ${connection.server.user}
          AND status <> 'KILLED' ${idle}`)
      .catch((error) => (hasState(error, NO_SUCH_TABLE) ? [] : Promise.reject(error)));
    for (const { id } of sessions) {
      await connection.execute(raw(`ALTER SYSTEM KILL SESSION '${id}' IMMEDIATE`)).catch((error) => {
        // ORA-00031 says that the session is marked for killing, and the driver takes it for a lost connection.
        if (!isRefusal(error) && !(error instanceof DatabaseError && error.message.includes('ORA-00031'))) throw error;
      });
    }
  }

  private async request(name: string, mode: number): Promise<number> {
    const { connection } = this;
    const result = await connection
      .call(sql`DBMS_LOCK.REQUEST(${raw(`${this.idOf(name)}, ${mode}, 0`)})`)
      .catch((error) => {
        if (!hasState(error, NOT_COMPILED)) throw error;
        const user = quote(connection.server.user);
        throw new QrelayError(
          `The user ${user} may not take locks.`,
          `Run: GRANT EXECUTE ON SYS.DBMS_LOCK TO ${user};`,
        );
      });
    if ([GRANTED, TIMED_OUT, DEADLOCK, ALREADY_HELD].includes(result)) return result;
    throw fault('HY000', `DBMS_LOCK.REQUEST returned ${result}`);
  }

  /** Not ALLOCATE_UNIQUE, which commits and leaves a row behind. */
  private idOf(name: string): string {
    const hash = createHash('sha256').update(`${this.connection.server.pluggable} ${name}`).digest();
    return String(hash.readUInt32BE() % LOCK_IDS);
  }
}
