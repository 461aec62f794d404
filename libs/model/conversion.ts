import type { Column, ColumnType, ValueKind } from './table.ts';

/** Kinds that either hold a value of the other kind exactly or refuse it with an error. */
const WIDER_KINDS: Partial<Record<ValueKind, ValueKind[]>> = {
  integer: ['decimal', 'boolean'],
  decimal: ['integer', 'boolean'],
  text: ['enum'],
  date: ['timestamp'],
};

/** The same where every value is checked on its way in. Truth values become 1 and 0, and zoned times are in UTC. */
const CHECKED_KINDS: Partial<Record<ValueKind, ValueKind[]>> = {
  boolean: ['integer', 'decimal'],
  timestamptz: ['timestamp'],
};

/** Whether a value could be changed on its way into the column with no error to show it. */
export function losesSilently(from: ColumnType & { baseType?: string }, to: Column): boolean {
  if (from.type === to.type && from.kind === to.kind && to.kind !== 'float') return false;
  // A blank-padded column cannot tell "a" from "a ".
  if (to.kind === 'text') return to.padded === true && !from.padded && from.kind !== 'uuid';
  if (from.kind !== to.kind)
    return ![WIDER_KINDS, to.checked ? CHECKED_KINDS : {}].some((kinds) => kinds[from.kind]?.includes(to.kind));
  if (to.kind === 'float') return (to.size ?? 0) < (from.size ?? 0);
  // Binary JSON drops blanks and repeated keys.
  if (to.kind === 'json' && to.baseType !== 'jsonb') return false;
  if (to.kind === 'json' || to.kind === 'other') return (from.baseType ?? to.baseType) !== to.baseType;
  return !to.checked && (to.scale ?? Number.POSITIVE_INFINITY) < (from.scale ?? Number.POSITIVE_INFINITY);
}

const withoutTrailingZeros = (text: string) => text.replace(/(\.\d*?)0+(?!\d)/, '$1').replace(/\.(?!\d)/, '');

/** One spelling for each value, so that a source's column and the target's that it fills can be compared as text. */
export function canonicalValue(text: string, source: ColumnType, target: ColumnType): string {
  switch (source.kind) {
    case 'boolean':
    case 'integer':
    case 'decimal':
      return text === 't' ? '1' : text === 'f' ? '0' : withoutTrailingZeros(text);
    case 'float':
      // Exact for floats, which are the one kind of value that a JavaScript number is.
      return String(source.size === 4 && target.size !== 8 ? Math.fround(Number(text)) : Number(text));
    case 'date':
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return withoutTrailingZeros(text).replace('+00', '').replace(' 00:00:00', '');
    default:
      return source.padded || target.padded ? text.replace(/(?<! ) +$/, '') : text;
  }
}
