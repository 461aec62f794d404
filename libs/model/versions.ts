import type { RowValues } from './change.ts';

// IBM's names for the columns that hold a peer's versions. Letter case counts.
export const VERSION_TIME = 'ibmqrepVERTIME';
export const VERSION_NODE = 'ibmqrepVERNODE';
export const VERSION_COLUMNS = [VERSION_TIME, VERSION_NODE];

/** Starts the name of the table that holds another's tombstones, beside it. */
export const TOMBSTONE_PREFIX = 'qrelay_gone_';

/** Later versions sort higher, and the node's number breaks ties. That of no row is the lowest. */
export function versionOf(row: RowValues | undefined): string {
  if (!row) return '';
  const [whole, fraction = ''] = row[VERSION_TIME]!.split('.');
  return `${whole}.${fraction.padEnd(6, '0')} ${row[VERSION_NODE]!.padStart(5, '0')}`;
}
