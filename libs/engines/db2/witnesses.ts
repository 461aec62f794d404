import { createHash } from 'node:crypto';
import sql, { join, raw } from 'sql-template-tag';
import type { Position } from '../../model/position.ts';
import type { MarkerTable } from '../common/marker-table.ts';
import { type CaptureProgram, sequence } from './capture-program.ts';
import type { Db2Column } from './catalog.ts';
import type { Db2Connection } from './connection.ts';
import { limit, qualified, quote } from './dialect.ts';
import { keyPlaces } from './lobs.ts';
import { typed } from './parameters.ts';
import type { Layout } from './registrations.ts';
import { selectable, textOf } from './values.ts';

export const WITNESS_GONE =
  "a row has gone with no delete, as it does by TRUNCATE, which Db2's Capture program does not see";

/** What the marker table holds. */
const LONGEST_KEY_BYTES = 400;

type Key = string[];

const nameOf = (tableId: string) => createHash('sha256').update(tableId).digest('hex').slice(0, 32);
const keyColumns = ({ source }: Layout) => keyPlaces(source!, source!.columns).map((at) => source!.columns[at]!);

function hasKey(columns: Db2Column[], key: Key, prefix = '') {
  return join(
    columns.map((column, i) => sql`${raw(quote(prefix + column.name))} = ${typed(column, key[i]!)}`),
    ' AND ',
  );
}

/**
 * Nothing tells of a table that is emptied at once. So one row of each is kept in mind, until its delete is read. If it
 * is gone with no such delete, the table was emptied. If it has been inserted again, that is a conflict at the target.
 */
export class Witnesses {
  private keys?: Map<string, Key>;
  private readonly changed = new Set<string>();

  constructor(
    private readonly connection: Db2Connection,
    private readonly capture: CaptureProgram,
    private readonly markers: MarkerTable,
  ) {}

  /** Finds one for each of these tables that has none. */
  async choose(layouts: Layout[]): Promise<void> {
    const notes = this.keys ? [] : await this.markers.readNotes(this.connection);
    this.keys ??= new Map(notes.map(([name, key]) => [name, JSON.parse(key)]));
    for (const layout of layouts) {
      const [name, columns] = [nameOf(layout.source!.id), keyColumns(layout)];
      if (columns.length === 0 || this.keys.get(name)?.length === columns.length) continue;
      const list = columns.map((column) => selectable(column, quote(column.name))).join(', ');
      const [cells] = await this.connection.cells(raw(`SELECT ${list} FROM ${qualified(layout.source!)} ${limit(1)}`));
      const key = cells && columns.map((column, i) => textOf(column, cells[i])!);
      if (!key || Buffer.byteLength(JSON.stringify(key)) > LONGEST_KEY_BYTES) continue;
      this.keys.set(name, key);
      this.changed.add(name);
    }
  }

  /** Returns a function to call for each change of the table that has an old row. */
  follow(layout: Layout): (before: (string | null | undefined)[], after?: (string | null | undefined)[]) => void {
    const [name, places] = [nameOf(layout.source!.id), keyPlaces(layout.source!, layout.source!.columns)];
    return (before, after) => {
      const key = this.keys!.get(name);
      const holds = (row: typeof before) => places.every((at, i) => row[at] === key![i]);
      if (key && holds(before) && !(after && holds(after))) this.forget(name);
    };
  }

  /** The ids of the tables whose witness has gone unseen. Changes up to `position` have been followed. */
  async findGone(layouts: Layout[], position: Position): Promise<string[]> {
    const { connection } = this;
    const missing = [];
    for (const layout of layouts) {
      const key = this.keys!.get(nameOf(layout.source!.id));
      const query =
        key && sql`SELECT 1 FROM ${raw(qualified(layout.source!))} WHERE ${hasKey(keyColumns(layout), key)}`;
      if (query && (await connection.cells(query)).length === 0) missing.push({ layout, key });
    }
    // Its delete may not have been captured yet.
    if (missing.length > 0) await this.capture.now();
    const gone = [];
    for (const { layout, key } of missing) {
      const [columns, { changes, prefix }] = [keyColumns(layout), layout.registration];
      const removals = await connection.cells(sql`
        SELECT 1 FROM ${raw(qualified(changes))} WHERE IBMSNAP_COMMITSEQ > ${raw(sequence(position))}
          AND ((IBMSNAP_OPERATION = 'D' AND ${hasKey(columns, key)}) OR (IBMSNAP_OPERATION = 'U' AND ${hasKey(columns, key, prefix)}))
        ${raw(limit(1))}`);
      if (removals.length === 0) gone.push(layout.source!.id);
    }
    return gone;
  }

  /** For a table that has been reported. */
  dismiss(tableId: string): void {
    this.forget(nameOf(tableId));
  }

  /** Before any change is released, or a witness could outlast the record of its delete. */
  async store(): Promise<void> {
    for (const name of this.changed)
      await this.markers.storeNote(this.connection, name, JSON.stringify(this.keys!.get(name)));
    this.changed.clear();
  }

  private forget(name: string): void {
    this.keys!.delete(name);
    this.changed.add(name);
  }
}
