import Big from 'big.js';
import { Images } from '../changes/images.ts';
import { LookUps } from '../changes/look-ups.ts';
import { exactNumber } from '../changes/merges.ts';
import { type DatabaseError, fault, isRefusal } from '../engines/engine.ts';
import { eachLine, formatLine, parseLine } from '../engines/lines.ts';
import type { RowSelection, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { QrelayError } from '../model/errors.ts';
import { START } from '../model/position.ts';
import { loggedColumns } from '../model/table.ts';
import { Mapper } from '../reshape/mapper.ts';
import { SnapshotRecords } from '../reshape/snapshot-records.ts';
import type { ChangeRecord } from '../wire/record-reader.ts';
import { valueAt } from '../wire/row-images.ts';
import type { Row, TablePair } from './table-pair.ts';

const MOST_GROUPS = 1_000_000;

/**
 * Reads source rows as the target should have them, and returns how many it read. Look-ups give NULL unless there is a
 * `writer` to ask. A row with bad data throws, unless there is a `refuse` to tell.
 */
export async function readExpected(
  pair: TablePair,
  reader: SnapshotReader,
  selection: RowSelection,
  take: (row: Row) => void,
  writer?: RowWriter,
  refuse?: (error: DatabaseError) => void,
): Promise<number> {
  const { reshaped, source, subscription, places } = pair;
  if (!reshaped)
    return reader.select(source, pair.sourceColumns, selection, (lines) =>
      eachLine(lines, (line) => take(parseLine(line))),
    );
  const records = new SnapshotRecords(subscription, reshaped.selection, START);
  const mapper = new Mapper(reshaped.mapping, false);
  const totals = subscription.reshaping.type === 'summary' ? new Totals(pair) : undefined;
  await reader.select(source, loggedColumns(source), selection, async (lines) => {
    for await (const { changes, bytes } of records.read(lines)) {
      const images = new Images(bytes, 0);
      const map = (record: ChangeRecord): Row | DatabaseError | undefined => {
        const { note } = record.shape;
        if (note?.kind === 'refusal') return fault(note.sqlState, note.message);
        let row: Row | undefined;
        try {
          mapper.map(record, images, (_, { after }) => {
            row = places.map((place) => valueAt(images.bytes, after[place]!));
          });
        } catch (error) {
          if (!isRefusal(error)) throw error;
          return error;
        }
        return row;
      };
      for (const row of writer ? await new LookUps(writer).map(changes, () => mapper, map) : changes.map(map)) {
        if (row instanceof Error) {
          if (!refuse) throw row;
          refuse(row);
        } else if (row && totals) totals.add(row);
        else if (row) take(row);
      }
    }
  });
  for (const row of totals?.rows() ?? []) take(row);
  return records.rows;
}

class Totals {
  private readonly groups = new Map<string, (string | null | Big)[]>();

  constructor(private readonly pair: TablePair) {}

  add(row: Row): void {
    const { pair, groups } = this;
    const id = formatLine(pair.keyOf(row));
    const known = groups.get(id);
    const sum = (value: string, i: number) => exactNumber(value, pair.sourceColumns[i]!.name).plus(known?.[i] ?? 0);
    groups.set(
      id,
      row.map((value, i) => (pair.identity.includes(i) ? value : sum(value!, i))),
    );
    if (groups.size > MOST_GROUPS)
      throw new QrelayError(
        'It has over a million groups.',
        'Compare some at a time, with --where and --target-where.',
      );
  }

  *rows(): Generator<Row> {
    for (const row of this.groups.values()) yield row.map((value) => (value instanceof Big ? value.toFixed() : value));
  }
}
