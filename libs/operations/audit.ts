import { randomUUID } from 'node:crypto';
import { findQueueMap } from '../config/config.ts';
import { AUDIT_TRAILS } from '../control/admin-layout.ts';
import type { Connections } from '../control/connections.ts';
import { NOW } from '../control/control.ts';
import { requireControlTables } from '../control/migrate.ts';
import { messageOf } from '../model/errors.ts';
import { redact } from '../runtime/redact.ts';
import { type Paging, readJournal } from './journal.ts';

export interface AuditedChange {
  user: string;
  address: string;
  action: string;
  /** The queue map or publication, whose database keeps the record. */
  sender: string;
  /** The part of it that is changed, if not the whole. */
  part?: string;
  /** Never row values. */
  parameters?: object;
}

/**
 * Makes a change, which returns what it did in words. The record is committed first, so that nothing is changed
 * unrecorded. It stays `begun` if the outcome could not be added.
 */
export async function audited<Result extends { message: string }>(
  connections: Connections,
  { user, address, action, sender, part, parameters }: AuditedChange,
  change: () => Promise<Result>,
): Promise<Result> {
  const publication = connections.config.publications.find(({ name }) => name === sender);
  const side = publication ? 'source' : 'target';
  const control = await connections.control(publication?.source ?? findQueueMap(connections.config, sender).target);
  await requireControlTables(control, side);
  const record = { request_id: randomUUID() };
  await control.insert(AUDIT_TRAILS[side], [
    {
      ...record,
      audit_time: NOW,
      user_name: user,
      client_address: address,
      operation: action,
      subject: part === undefined ? sender : `${sender}/${part}`,
      parameters: parameters && Object.keys(parameters).length > 0 ? JSON.stringify(parameters) : null,
      outcome: 'begun',
    },
  ]);
  const close = (outcome: string, text: string) =>
    control.update(AUDIT_TRAILS[side], { outcome, description: redact(text) }, record).catch(() => {});
  try {
    const result = await change();
    await close('done', result.message);
    return result;
  } catch (error) {
    await close('failed', messageOf(error));
    throw error;
  }
}

export function readAuditTrail(connections: Connections, paging: Paging) {
  return readJournal(
    connections,
    {
      tables: AUDIT_TRAILS,
      id: 'audit_id',
      time: 'audit_time',
      columns: 'user_name, client_address, operation, subject, parameters, outcome, description',
      entry: (row) => ({
        user: row.user_name!,
        address: row.client_address ?? null,
        action: row.operation!,
        subject: row.subject!,
        parameters: row.parameters ?? null,
        outcome: row.outcome!,
        text: row.description ?? null,
      }),
    },
    paging,
  );
}
