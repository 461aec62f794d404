import sql, { raw } from 'sql-template-tag';
import { NOT_ONE_ROW, RowStore } from '../changes/row-store.ts';
import type { Trail } from '../changes/trail.ts';
import type { Control } from '../control/control.ts';
import { type Database, hasState } from '../engines/engine.ts';
import { eachLine, parseLine } from '../engines/lines.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import type { RowValues } from '../model/change.ts';
import { findByName } from '../model/names.ts';
import type { Subscription } from '../model/subscription.ts';
import { isoMicros } from '../model/time.ts';
import { VERSION_COLUMNS, VERSION_TIME } from '../model/versions.ts';

/**
 * Deletes the rows of a peer's table that are older than their tombstones. One arises when a row and its tombstone are
 * written at the same moment, by an application and by apply, since neither can lock a key that is not there.
 */
export async function sweep(
  writer: RowWriter,
  reader: SnapshotReader,
  { target, key, reshaping }: Subscription,
  trail?: Trail,
): Promise<void> {
  const [table, tombstones] = await writer.describe([target, reshaping.peer!.twin]);
  if (!table || !tombstones) return;
  const { quote, table: named } = writer.dialect;
  const columns = [...key, ...VERSION_COLUMNS].map((name) => findByName(table.columns, name)!);
  const [time, node] = VERSION_COLUMNS.map(quote);
  const own = named(table);
  const sameKey = columns.slice(0, key.length).map(({ name }) => `g.${quote(name)} = ${own}.${quote(name)}`);
  const isLater = `(g.${time} > ${own}.${time} OR (g.${time} = ${own}.${time} AND g.${node} > ${own}.${node}))`;
  const condition = `EXISTS (SELECT 1 FROM ${named(tombstones)} g WHERE ${[...sameKey, isLater].join(' AND ')})`;
  const stale: RowValues[] = [];
  const take = (line: string) =>
    stale.push(Object.fromEntries(parseLine(line).map((value, i) => [columns[i]!.name, value])));
  await reader.select(table, columns, { condition }, (lines) => eachLine(lines, take));
  for (const found of stale) {
    await trail?.mark(writer);
    try {
      await new RowStore(writer, table, key).store([{ found }], VERSION_COLUMNS);
      await writer.commit();
    } catch (error) {
      await writer.rollback();
      if (!hasState(error, NOT_ONE_ROW)) throw error;
    }
  }
}

/** A tombstone is needed for as long as an older change can still arrive. `before` is in microseconds. */
export async function pruneTombstones(
  control: Control<Database>,
  { reshaping }: Subscription,
  before: number,
): Promise<void> {
  const { dialect } = control.session;
  const limit = dialect.routines.parameter(
    { type: 'timestamp', kind: 'timestamp', scale: 6 },
    isoMicros(before).replace('T', ' ').slice(0, -1),
  );
  await control.session.execute(
    sql`DELETE FROM ${raw(dialect.table(reshaping.peer!.twin))} WHERE ${raw(dialect.quote(VERSION_TIME))} < ${limit}`,
  );
}
