import { fault } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { type Batch, type BoundTable, NO_IMAGE, type WriteKind } from '../model/batch.ts';
import type { RowValues } from '../model/change.ts';
import { canonicalValue } from '../model/conversion.ts';
import { findByName } from '../model/names.ts';
import type { Table } from '../model/table.ts';
import { allMet } from './batches.ts';
import { Images } from './images.ts';

export const NOT_ONE_ROW = 'P0003';
export const notOneRow = () =>
  fault(NOT_ONE_ROW, 'the statement did not change exactly one row; look for a trigger or rule that diverts it');

/** With no `found` it inserts, and with no `wanted` it deletes. */
export interface Edit {
  found?: RowValues;
  wanted?: RowValues;
}

const ORDER: WriteKind[] = ['delete', 'update', 'insert'];

/** Reads and writes a table's rows by key, for work that must see a row before it can say what to write. */
export class RowStore {
  readonly key: string[];
  private readonly bound: BoundTable;

  constructor(
    private readonly writer: RowWriter,
    table: Table,
    key: string[],
  ) {
    const keyed = key.map((name) => findByName(table.columns, name)!);
    const columns = table.columns.filter((column) => !column.generated || keyed.includes(column));
    this.key = keyed.map(({ name }) => name);
    this.bound = { table, columns, key: keyed.map((column) => columns.indexOf(column)) };
  }

  /** The same for rows with one key, however their values are spelt. */
  identify(row: RowValues): string {
    const { columns, key } = this.bound;
    return JSON.stringify(
      key.map((at) => {
        const [column, value] = [columns[at]!, row[columns[at]!.name] ?? null];
        return value === null ? null : canonicalValue(value, column, column);
      }),
    );
  }

  keyOf(row: RowValues): RowValues {
    return Object.fromEntries(this.key.map((name) => [name, row[name] ?? null]));
  }

  /** For each, a row that has its key. */
  async fetch(keys: RowValues[]): Promise<(RowValues | undefined)[]> {
    const found = keys.map((): RowValues | undefined => undefined);
    if (keys.length === 0) return found;
    const images = new Images(Buffer.alloc(0), 0);
    const rows = keys.map((key) => ({
      key: images.of(this.bound, this.keyOf(key)),
      check: NO_IMAGE,
      values: NO_IMAGE,
    }));
    const [hits] = await this.writer.probe([{ kind: 'absent', target: this.bound, set: [], check: [], rows }], images);
    for (const hit of hits!) found[hit.index] ??= hit.found ?? undefined;
    return found;
  }

  /** Throws unless each row still has what was found in the `guarded` columns. With none, any number of rows may match. */
  async store(edits: Edit[], guarded?: string[]): Promise<void> {
    const { bound } = this;
    const images = new Images(Buffer.alloc(0), 0);
    const batches = new Map<string, Batch>();
    const indexesOf = (names: string[], withKey: boolean) =>
      bound.columns.flatMap(({ name }, i) => (names.includes(name) && (withKey || !bound.key.includes(i)) ? [i] : []));
    for (const { found, wanted } of edits) {
      if (!found && !wanted) continue;
      const kind = !found ? 'insert' : wanted ? 'update' : 'delete';
      // A key may be spelt anew, where the table overlooks letter case.
      const names = Object.keys(wanted ?? {}).filter(
        (name) => !found || !this.isFixed(name) || found[name] !== wanted![name],
      );
      const signature = `${kind} ${names.join('\0')}`;
      if (!batches.has(signature))
        batches.set(signature, {
          kind,
          target: bound,
          set: indexesOf(names, true),
          check: found ? indexesOf(guarded ?? [], false) : [],
          rows: [],
        });
      const batch = batches.get(signature)!;
      const [old, values] = [found, wanted].map((row) => (row ? images.of(bound, row) : NO_IMAGE));
      batch.rows.push({
        key: found ? old! : values!,
        check: batch.check.length > 0 ? old! : NO_IMAGE,
        values: values!,
      });
    }
    const ordered = [...batches.values()].sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
    const counts = ordered.length === 0 ? [] : await this.writer.write(ordered, images);
    if (guarded && !allMet(ordered, counts)) throw notOneRow();
  }

  private isFixed(name: string): boolean {
    return this.key.includes(name) || this.bound.columns.some((column) => column.immutable && column.name === name);
  }
}
