import type { Position } from '../../model/position.ts';

// A transaction's position is where its commit record starts. An LSN that PostgreSQL reports is where the next
// record will start, so the last position that it covers is one less.

export function parseLsn(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

export function positionBefore(lsn: string): Position {
  return parseLsn(lsn) - 1n;
}

export function lsnAfter(position: Position): string {
  const lsn = position + 1n;
  return `${(lsn >> 32n).toString(16)}/${BigInt.asUintN(32, lsn).toString(16)}`;
}
