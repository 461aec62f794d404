import { ALREADY_EXISTS, DatabaseError, LOCK_NOT_AVAILABLE } from '../engine.ts';

/** What the driver throws. With no state, it did not come from Db2. */
export interface Failure {
  message: string;
  sqlcode?: number;
  sqlstate?: string;
}

export const NOT_PERMITTED = '42501';

const BY_CODE: Record<number, string> = {
  [-30082]: '28P01',
  [-30061]: '3D000',
  [-1224]: '57P01',
  [-1776]: '25006',
  [-1092]: NOT_PERMITTED,
};
const BY_STATE: Record<string, string> = {
  '01004': '22001',
  '23001': '23503',
  '23504': '23503',
  '23513': '23514',
  '23515': '23505',
  '42502': NOT_PERMITTED,
  '42704': '42P01',
  '42710': ALREADY_EXISTS,
  S1000: '08003',
};
/** Lost connections, rollbacks, resources that are not available, system faults, and a server that is a standby. */
const TRANSIENT_STATES = /^(08|40|57|58|55P03|25006)/;
const LOCK_CODES = [-911, -913];

export function translate({ message, sqlcode = 0, sqlstate }: Failure): DatabaseError {
  const detail = message
    .replace(/^(\[[^\]]*\])+\s*/, '')
    .replace(/\s+/g, ' ')
    .trim();
  const lockState = /"68"/.test(detail) ? LOCK_NOT_AVAILABLE : '40P01';
  const state = LOCK_CODES.includes(sqlcode)
    ? lockState
    : (BY_CODE[sqlcode] ?? BY_STATE[sqlstate ?? ''] ?? (sqlstate || '08006'));
  // Data exceptions may quote a value, and so may whatever a trigger signals.
  const mayQuoteValues = state.startsWith('22') || sqlcode === -438 || sqlcode === -723;
  const safe = mayQuoteValues ? detail.replace(/".*"/, '"…"') : detail;
  return new DatabaseError(safe, state, TRANSIENT_STATES.test(state), detail);
}
