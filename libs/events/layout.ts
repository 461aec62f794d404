import { createHash } from 'node:crypto';
import type { Announced, PublishedTable } from '../model/publication.ts';
import { UNNAMED } from '../model/shape.ts';
import type { ColumnType, TableName } from '../model/table.ts';

export interface PublishedColumn extends ColumnType {
  name: string;
  /** Its place among the logged columns. */
  index: number;
  isKey: boolean;
}

/** The columns of one table that a publication carries, in the table's order. */
export interface Layout {
  subscription: string;
  table: TableName;
  columns: PublishedColumn[];
  /** Changes whenever a column's name, type or place does. */
  version: string;
}

/** Columns keep the places that they had `earlier`, also where a partition orders them otherwise. New ones go last. */
export function layoutOf(
  subscription: string,
  table: TableName,
  logged: (ColumnType & { name: string })[],
  { key, columns, computed }: PublishedTable,
  earlier: Announced,
): Layout {
  const places = new Map(earlier.map(([name], place) => [name, place]));
  const published = logged
    .map(({ name, type, kind, size, scale, padded }, index) => ({
      name,
      type,
      kind,
      size,
      scale,
      padded,
      index,
      isKey: key.length === 0 || key.includes(name),
    }))
    .filter(({ name }) => name !== UNNAMED && (columns?.includes(name) ?? !computed.includes(name)))
    .sort((a, b) => (places.get(a.name) ?? places.size) - (places.get(b.name) ?? places.size));
  const version = createHash('sha256')
    .update(JSON.stringify([subscription, announcedAs(published)]))
    .digest('hex')
    .slice(0, 8);
  return { subscription, table, columns: published, version };
}

export function announcedAs(columns: PublishedColumn[]): Announced {
  return columns.map(({ name, type }) => [name, type]);
}
