import { randomBytes } from 'node:crypto';
import type pg from 'pg';
import { raw } from 'sql-template-tag';
import { PATIENCE_SECONDS } from '../common/lock-waits.ts';
import { hasState, LOCK_NOT_AVAILABLE } from '../engine.ts';
import type { OpenReader, Snapshot } from '../snapshot.ts';
import { closeClient, openClient, PgSession } from './client.ts';
import type { PgDatabase } from './database.ts';
import { blockedError } from './ddl.ts';
import { positionBefore } from './lsn.ts';
import { PgReader } from './reader.ts';

/** A slot exports a snapshot together with its exact position. The slot is gone once the readers have the snapshot. */
export async function openSnapshot(db: PgDatabase, readers: number, signal: AbortSignal): Promise<Snapshot> {
  const clients: pg.Client[] = [];
  const close = async () => {
    signal.removeEventListener('abort', close);
    await Promise.all(clients.map(closeClient));
  };
  const open = async (replication: boolean) => {
    const client = await openClient(db.url, { replication });
    clients.push(client);
    signal.throwIfAborted();
    return client;
  };
  signal.addEventListener('abort', close);
  try {
    const exporter = await open(true);
    const session = PgSession.of(exporter);
    await session.execute(raw(`SET lock_timeout = '${PATIENCE_SECONDS}s'`));
    const [slot] = await session.query(
      raw(
        `CREATE_REPLICATION_SLOT qrelay_load_${randomBytes(8).toString('hex')} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT`,
      ),
    );
    const opened: PgReader[] = [];
    while (opened.length < readers) opened.push(await PgReader.inSnapshot(await open(false), slot!.snapshot_name!));
    await closeClient(exporter);
    return { position: positionBefore(slot!.consistent_point!), token: opened[0]!.token, readers: opened, close };
  } catch (error) {
    await close();
    throw hasState(error, LOCK_NOT_AVAILABLE) ? await blockedError(db, 'Take a snapshot') : error;
  }
}

/** With no token, it reads the present. */
export async function openReader(url: string, token?: string): Promise<OpenReader> {
  const client = await openClient(url);
  const close = () => closeClient(client);
  try {
    return { reader: await (token ? PgReader.inSnapshot(client, token) : PgReader.ofPresent(client)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
