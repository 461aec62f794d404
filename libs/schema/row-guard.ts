import { parse as parseArray } from 'postgres-array';
import type { Relation } from '../engines/source.ts';
import type { TableDefinition } from '../model/definition.ts';
import { ImageReader, lengthAt, NULL, textAt } from '../wire/row-images.ts';
import { columnWithId } from './followed.ts';

/** What a row holds that its definition rules out, by column name. */
export interface Surprises {
  nulls: string[];
  labels: Map<string, string[]>;
}

export const noSurprises = (): Surprises => ({ nulls: [], labels: new Map() });

/** Undefined if the row has none. */
export type RowGuard = (bytes: Buffer, start: number, end: number) => Surprises | undefined;

const MOST_DIMENSIONS = 6;

const reader = new ImageReader();

/**
 * A new label and a dropped NOT NULL leave the log's layout as it was, so they show only in the values. Most tables need
 * no guard: NULLs are looked for only while the catalog says that a column has been altered.
 */
export function guardRows(table: TableDefinition, relation: Relation, today?: TableDefinition): RowGuard | undefined {
  const watched = relation.columns.flatMap(({ name }, index) => {
    const column = table.columns.find((candidate) => candidate.name === name)!;
    const now = today && columnWithId(today, column.id);
    const refusesNull = !column.nullable && (!now || now.nullable || now.stamp !== column.stamp);
    const labels = column.labels?.values.map(({ text }) => text);
    if (!refusesNull && !labels) return [];
    const isList = column.kind !== 'enum';
    const spelt = isList ? [] : (labels ?? []).map((text) => Buffer.from(text));
    return [{ name, index, refusesNull, labels, spelt, isList }];
  });
  if (watched.length === 0) return undefined;
  return (bytes, start, end) => {
    reader.read(bytes, start, end, relation);
    let found: Surprises | undefined;
    for (const { name, index, refusesNull, labels, spelt, isList } of watched) {
      const cell = reader.hasAfter ? reader.after[index]! : reader.before[index]!;
      if (cell === NULL && refusesNull) {
        found ??= noSurprises();
        found.nulls.push(name);
      } else if (cell >= 0 && labels && !isAmong(spelt, bytes, cell)) {
        const text = textAt(bytes, cell);
        const unknown = (isList ? itemsOf(text) : [text]).filter((label) => !labels.includes(label));
        if (unknown.length === 0) continue;
        found ??= noSurprises();
        found.labels.set(name, unknown);
      }
    }
    return found;
  };
}

function isAmong(labels: Buffer[], bytes: Buffer, cell: number): boolean {
  const length = lengthAt(bytes, cell);
  for (const label of labels) {
    if (label.length !== length) continue;
    let same = 0;
    while (same < length && label[same] === bytes[cell + 4 + same]) same++;
    if (same === length) return true;
  }
  return false;
}

/** The items of a list as the message format writes it: {a,"b c",NULL}. */
function itemsOf(list: string): string[] {
  return parseArray(list)
    .flat(MOST_DIMENSIONS)
    .filter((item) => item !== null);
}
