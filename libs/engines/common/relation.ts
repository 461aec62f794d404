import type { Column } from '../../model/table.ts';
import type { Relation } from '../source.ts';

/** For logs whose old rows hold every column but the large ones. */
export function relationOf(tableId: string, columns: Column[]): Relation {
  return {
    ids: [tableId],
    columns: columns.map(({ name, type, kind, size, scale, padded, large }) => ({
      ...{ name, type, kind, size, scale, padded },
      identity: !large,
    })),
  };
}
