import type { Column, ColumnType, ValueKind } from './table.ts';

/** Kinds that either hold a value of the other kind exactly or refuse it with an error. */
const WIDER_KINDS: Partial<Record<ValueKind, ValueKind[]>> = {
  integer: ['decimal'],
  decimal: ['integer'],
  text: ['enum'],
  date: ['timestamp'],
};

/** Whether a value could be changed on its way into the column with no error to show it. */
export function losesSilently(from: ColumnType & { baseType?: string }, to: Column): boolean {
  if (from.type === to.type) return false;
  // A blank-padded column cannot tell "a" from "a ".
  if (to.kind === 'text') return to.padded === true && !from.padded;
  if (from.kind !== to.kind) return !WIDER_KINDS[from.kind]?.includes(to.kind);
  if (to.kind === 'float') return (to.size ?? 0) < (from.size ?? 0);
  if (to.kind === 'json' || to.kind === 'other') return (from.baseType ?? to.baseType) !== to.baseType;
  return (to.scale ?? Number.POSITIVE_INFINITY) < (from.scale ?? Number.POSITIVE_INFINITY);
}
