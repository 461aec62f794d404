import type { ColumnType } from '../model/table.ts';

const UNLIMITED = Number.POSITIVE_INFINITY;
const DIGITS_PER_BYTE = Math.log10(256);

const sizeOf = ({ size }: ColumnType) => size ?? UNLIMITED;
const scaleOf = ({ scale }: ColumnType) => scale ?? UNLIMITED;

function wholeDigits({ kind, size, scale }: ColumnType): number {
  if (size === undefined) return UNLIMITED;
  return kind === 'integer' ? Math.ceil((size - 1 / 8) * DIGITS_PER_BYTE) : size - (scale ?? 0);
}

/** Whether every value of one type is also a value of the other. */
export function holds(wide: ColumnType, narrow: ColumnType): boolean {
  switch (wide.kind) {
    case 'text':
      if (narrow.kind !== 'text') return wide.size === undefined && narrow.kind !== 'binary';
      return sizeOf(wide) >= sizeOf(narrow) && (!wide.padded || narrow.padded === true);
    case 'decimal':
      if (narrow.kind === 'integer') return wholeDigits(wide) >= wholeDigits(narrow) && scaleOf(wide) >= 0;
      return narrow.kind === 'decimal' && wholeDigits(wide) >= wholeDigits(narrow) && scaleOf(wide) >= scaleOf(narrow);
    case 'timestamp':
      return narrow.kind === 'date' || (narrow.kind === 'timestamp' && scaleOf(wide) >= scaleOf(narrow));
    case 'enum':
      // Where a type is spelt as the list of its labels, a new label makes a wider type.
      return narrow.kind === 'enum' && quotedIn(narrow).length > 0
        ? quotedIn(narrow).every((label) => quotedIn(wide).includes(label))
        : wide.type === narrow.type;
    case 'json':
      return wide.type === narrow.type;
    case 'other':
      return wide.type === narrow.type || listHolds(wide.type, narrow.type);
    default:
      return wide.kind === narrow.kind && sizeOf(wide) >= sizeOf(narrow) && scaleOf(wide) >= scaleOf(narrow);
  }
}

const quotedIn = ({ type }: ColumnType): string[] => type.match(/'(?:[^']|'')*'/g) ?? [];

/** Types that differ only in one length, such as arrays of varchar(10) and of varchar(20). */
function listHolds(wide: string, narrow: string): boolean {
  const length = /\((\d+)\)/;
  const lengthOf = (type: string) => Number(length.exec(type)?.[1] ?? UNLIMITED);
  return wide.replace(length, '') === narrow.replace(length, '') && lengthOf(wide) >= lengthOf(narrow);
}
