import type { QueryError } from 'mysql2';
import { messageOf } from '../../model/errors.ts';
import { ALREADY_EXISTS, DatabaseError, LOCK_NOT_AVAILABLE } from '../engine.ts';

export const DENIED = '42501';

const SYNTAX_ERROR = 1064;
const NO_PARTITION = 1526;

/** The server's own SQLSTATEs are too coarse: 23000 stands for every constraint, and HY000 for much else. */
const STATES: [state: string, numbers: number[]][] = [
  ['23505', [1062, 1586, 1761, 1762]],
  ['23503', [1216, 1217, 1451, 1452]],
  ['23502', [1048, 1364]],
  ['23514', [NO_PARTITION, 3819, 4025]],
  ['22000', [1265, 1267, 1292, 1300, 1366, 1411, 1525, 1977, 3140, 3854, 3988]],
  ['42P01', [1146]],
  ['42703', [1054]],
  [ALREADY_EXISTS, [1007, 1050, 1060, 1061]],
  [DENIED, [1044, 1142, 1143, 1227]],
  ['40P01', [1213]],
  ['40001', [1020, 1412]],
  [LOCK_NOT_AVAILABLE, [1205]],
  // Out of disk or memory, shutting down, killed, or now read-only.
  ['53000', [1021, 1037, 1038, 1040, 1041, 1114]],
  ['57P01', [1053, 1317, 1927, 4031]],
  ['25006', [1290, 1792, 1836]],
];
const TRANSIENT_STATES = /^(08|40|53|55P03|57|25006)/;
/** Where the servers' messages have a value. Names stay, since they say where to look. */
const QUOTED_VALUE = new RegExp(
  [
    /'.*'(?= for (key|column) | at line| value found during)/,
    /(?<=: )['"].*['"]/,
    /(?<=, record )'.*'(?= would lead)/,
    /(?<=^Cannot convert string |is out of range in )'.*'/,
    /(?<= character )0x\w+|(?<=no partition for value ).*/,
  ]
    .map(({ source }) => source)
    .join('|'),
  's',
);

export function translate(error: unknown): DatabaseError {
  if (error instanceof DatabaseError) return error;
  const { errno = 0, sqlState, fatal, message } = error as QueryError;
  if (sqlState === undefined || fatal) return new DatabaseError(messageOf(error), '08006', true);
  const state = STATES.find(([, numbers]) => numbers.includes(errno))?.[0] ?? (sqlState || 'HY000');
  // These quote the offending value, and a syntax error quotes the statement.
  const quotesValues = /^(22|23505)/.test(state) || errno === NO_PARTITION || errno === SYNTAX_ERROR;
  const safe = quotesValues ? message.replace(QUOTED_VALUE, "'…'") : message;
  return new DatabaseError(safe, state, TRANSIENT_STATES.test(state), message);
}

export function rethrow(error: unknown): never {
  throw translate(error);
}
