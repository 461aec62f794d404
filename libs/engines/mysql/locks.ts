import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import sql, { raw } from 'sql-template-tag';
import type { SqlSession } from '../engine.ts';

/** Each connection that works under a lease holds one of its numbered locks, which is how it can be found. */
const MOST_MEMBERS = 300;

const lockName = (name: string) => `qrelay ${createHash('sha256').update(name).digest('hex').slice(0, 32)}`;

function memberLocks(lease: string): string[] {
  const name = lockName(lease);
  return Array.from({ length: MOST_MEMBERS }, (_, n) => `'${name} ${n}'`);
}

export async function tryLock(session: SqlSession, name: string): Promise<boolean> {
  return (await session.query(sql`SELECT GET_LOCK(${lockName(name)}, 0) AS got`))[0]!.got === '1';
}

export async function isLocked(session: SqlSession, name: string): Promise<boolean> {
  return (await session.query(sql`SELECT IS_FREE_LOCK(${lockName(name)}) AS vacant`))[0]!.vacant === '0';
}

export async function joinLease(session: SqlSession, lease: string | undefined): Promise<void> {
  if (lease === undefined) return;
  await session.execute(
    raw(
      `DO CASE ${memberLocks(lease)
        .map((lock) => `WHEN GET_LOCK(${lock}, 0) THEN 1`)
        .join(' ')} END`,
    ),
  );
}

/** Returns once they are gone, or after five seconds: a rollback can take long, and its row locks then do the waiting. */
export async function endMembers(session: SqlSession, lease: string): Promise<void> {
  const holders = raw(`SELECT CONCAT_WS(' ', ${memberLocks(lease).map((lock) => `IS_USED_LOCK(${lock})`)}) AS ids`);
  for (let tries = 0; tries < 50; tries++, await setTimeout(100)) {
    const ids = String((await session.query(holders))[0]!.ids).match(/\d+/g);
    if (!ids) return;
    // It may have ended by itself.
    for (const id of ids) await session.execute(raw(`KILL ${id}`)).catch(() => {});
  }
}
