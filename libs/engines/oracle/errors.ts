import { messageOf } from '../../model/errors.ts';
import { tlsRemedy } from '../../runtime/tls.ts';
import { ALREADY_EXISTS, DatabaseError, LOCK_NOT_AVAILABLE } from '../engine.ts';

export const NO_SUCH_TABLE = '42P01';
export const NO_SUCH_COLUMN = '42703';
/** PL/SQL says this of a package that the user may not execute. */
export const NOT_COMPILED = '42883';
export const LOG_UNAVAILABLE = '58P01';
/** Undo no longer reaches back to the SCN. */
export const SNAPSHOT_TOO_OLD = '72000';
/** The table was altered since the SCN, or in the few seconds before it. */
export const DEFINITION_CHANGED = '72001';

const STATES: [sqlState: string, errorNumbers: number[]][] = [
  ['23505', [1]],
  ['23502', [1400, 1407]],
  ['23503', [2291, 2292]],
  ['23514', [2290, 14400]],
  ['23000', [2091]],
  ['22001', [1401, 1461, 1704, 12899]],
  ['22003', [1426, 1438]],
  ['22P02', [1465, 1722]],
  ['22008', [1830, 1839, 1840, 1841, 1843, 1847, 1850, 1858, 1861, 1867, 1873]],
  ['28P01', [1017, 1045, 28000, 28001]],
  ['42501', [1031, 1950, 41900]],
  [NO_SUCH_TABLE, [942]],
  [NO_SUCH_COLUMN, [904]],
  [NOT_COMPILED, [6550]],
  [ALREADY_EXISTS, [955, 1408, 1430, 1920, 2260, 32588]],
  [SNAPSHOT_TOO_OLD, [1555, 8180, 8181, 22924]],
  [DEFINITION_CHANGED, [1466]],
];

const TRANSIENT_STATES: typeof STATES = [
  ['40P01', [60, 4020]],
  ['40001', [8177]],
  [LOCK_NOT_AVAILABLE, [54, 2049, 4021, 30006]],
  ['53000', [18, 20, 257, 1536, 1652, 1653, 1654, 1688, 1691, 4030, 4031, 4036, 30036]],
  ['57014', [1013]],
  ['57P03', [1033, 1034, 1035, 1090, 1109, 16000, 12514, 12516, 12520, 12528]],
  [LOG_UNAVAILABLE, [308, 310, 334, 1281, 1284, 1285, 1287, 1289, 1291, 1292, 1323, 1368]],
];

/** The driver's codes for a connection that is closed, lost or never made. */
const LOST = /^NJS-(003|123|5\d\d)$/;

export function translate(error: unknown): DatabaseError {
  if (error instanceof DatabaseError) return error;
  const { errorNum, code = '' } = error as { errorNum?: number; code?: string };
  const detail = messageOf(error).replace(/\nHelp: .*/s, '');
  if (LOST.test(code) || !(errorNum || code.startsWith('NJS-')))
    return new DatabaseError([detail.replaceAll('\n', ' '), tlsRemedy(error)].join(' ').trim(), '08006', true);
  const stateIn = (states: typeof STATES) => states.find(([, numbers]) => numbers.includes(errorNum!))?.[0];
  const transient = stateIn(TRANSIENT_STATES);
  const state = transient ?? stateIn(STATES) ?? 'HY000';
  // Recent versions quote the offending values, in further lines or after a colon.
  const [line = ''] = detail.split('\n');
  const isOfValue = state === '22P02' || state === '22008';
  return new DatabaseError(
    isOfValue ? `${code}: a value is not valid for its column` : line,
    state,
    !!transient,
    detail,
  );
}

export function rethrow(error: unknown): never {
  throw translate(error);
}
