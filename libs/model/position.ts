import { UsageError } from './errors.ts';

/** A committed transaction's place in its source log: 128 bits, ordered as the commits are. */
export type Position = bigint;

/** Precedes every transaction. */
export const START: Position = 0n;

/** Fixed width, so that SQL sorts stored positions as text. */
export function formatPosition(position: Position): string {
  return position.toString(16).padStart(32, '0');
}

export function parsePosition(text: string): Position {
  if (!/^[0-9a-f]{1,32}$/i.test(text)) {
    throw new UsageError(`"${text}" is not a position.`, 'Give the hexadecimal position that `qrelay status` prints.');
  }
  return BigInt(`0x${text}`);
}

export function earliest(positions: Position[]): Position {
  return positions.reduce((least, position) => (position < least ? position : least));
}
