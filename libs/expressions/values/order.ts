import type { ColumnType } from '../../model/table.ts';
import { compareDecimals, compareNumbers } from './decimal.ts';
import { floatOf } from './float.ts';
import { compareIntegers } from './integer.ts';
import { compareMoments } from './moments.ts';
import { compareText, withoutPadding } from './text.ts';

/** Whether `compareValues` gives the database's own order. For the rest it gives that of their text. */
export const isOrdered = ({ kind }: ColumnType) => !['enum', 'json', 'xml', 'other'].includes(kind);

/** The comparison gives -1, 0 or 1. */
export function compareValues(type: ColumnType): (a: string, b: string) => number {
  switch (type.kind) {
    case 'integer':
      return compareIntegers;
    case 'decimal':
      return compareDecimals;
    case 'float':
      return (a, b) => compareNumbers(floatOf(a, type), floatOf(b, type));
    case 'date':
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return (a, b) => compareMoments(a, b, type.kind);
    case 'text':
      return type.padded ? (a, b) => compareText(withoutPadding(a), withoutPadding(b)) : compareText;
    default:
      return compareText;
  }
}
