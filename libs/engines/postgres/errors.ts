import pg from 'pg';
import { messageOf } from '../../model/errors.ts';
import { DatabaseError } from '../engine.ts';

/** Lost connections, deadlocks, exhausted resources, shutdowns, I/O faults, and a server that became a standby. */
const TRANSIENT_STATES = /^(08|40|53|57|58|55P03|55006|25006|25P03)/;

export const QUERY_CANCELED = '57014';

export function translate(error: unknown): DatabaseError {
  if (error instanceof DatabaseError) return error;
  // Whatever the server did not send comes from the connection.
  if (!(error instanceof pg.DatabaseError)) return new DatabaseError(messageOf(error), '08006', true);
  const state = error.code ?? 'XX000';
  const detail = [error.message, error.detail].filter(Boolean).join(': ');
  // A data exception quotes the offending value.
  const message = state.startsWith('22') ? error.message.replace(/".*"/s, '"…"') : error.message;
  return new DatabaseError(message, state, TRANSIENT_STATES.test(state), detail);
}

export function rethrow(error: unknown): never {
  throw translate(error);
}
