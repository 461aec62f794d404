import type { Readable } from 'node:stream';
import { raw, type Sql } from 'sql-template-tag';
import type { Batch, BoundTable, RowImages } from '../../model/batch.ts';
import { type Column, formatTableName, type Table, type TableName } from '../../model/table.ts';
import { ImageReader, NULL, textAt } from '../../wire/row-images.ts';
import { SnapshotRows } from '../../wire/snapshot-rows.ts';
import type { Dialect } from '../dialect.ts';
import { DatabaseError, fault, type SqlRow, type SqlSession } from '../engine.ts';
import type { LogReaderId } from '../source.ts';
import type { Miss, RowWriter } from '../target.ts';
import type { SqlConnection } from './connection.ts';
import { type Fitter, fitterOf } from './exact-values.ts';
import { MarkerTable } from './marker-table.ts';
import { type TextBatch, type TextRow, toTextBatch } from './text-batch.ts';

const BULK_BYTES = 256 * 1024;
const PORTION_ROWS = 2000;

/** A RowWriter for engines that take values as text in ordinary statements. */
export abstract class StatementWriter<Connection extends SqlConnection> implements RowWriter {
  readonly dialect: Dialect;
  abstract readonly alterations: RowWriter['alterations'];
  private readonly fitters = new WeakMap<BoundTable, Fitter[]>();
  private open = false;
  private depth = 0;

  constructor(protected readonly connection: Connection) {
    this.dialect = connection.dialect;
  }

  abstract describe(names: TableName[]): Promise<(Table | undefined)[]>;

  /** Runs the batches in order. Returns, for each, how many of its rows met their precondition. */
  protected abstract writeBatches(batches: TextBatch[]): Promise<number[]>;

  /** The rows whose precondition fails. That of an insert is that no row has its key. */
  protected abstract probeBatch(batch: TextBatch): Promise<Miss[]>;

  /** An engine adds its own limits here. */
  protected fitterOf(column: Column): Fitter {
    return fitterOf(column);
  }

  async query<Row = SqlRow>(statement: Sql): Promise<Row[]> {
    await this.begin();
    return this.connection.query<Row>(statement);
  }

  async execute(statement: Sql): Promise<number> {
    await this.begin();
    return this.connection.execute(statement);
  }

  async write(batches: Batch[], images: RowImages): Promise<number[]> {
    await this.begin();
    const at = batches.findIndex(({ kind }) => kind === 'truncate');
    if (at < 0) return this.writeInPortions(batches, images);
    const before = await this.write(batches.slice(0, at), images);
    const { target, partition, rows } = batches[at]!;
    if (partition) {
      throw fault(
        '0A000',
        `the partition ${formatTableName(partition)} was truncated, and the target has none like it; refresh the table`,
      );
    }
    await this.empty(target.table);
    return [...before, rows.length, ...(await this.write(batches.slice(at + 1), images))];
  }

  async probe(batches: Batch[], images: RowImages): Promise<Miss[][]> {
    await this.begin();
    const misses: Miss[][] = [];
    for (const batch of batches) misses.push(await this.probeBatch(this.read(batch, images)));
    return misses;
  }

  mark(reader: LogReaderId, text: string): Promise<void> {
    return new MarkerTable(this.dialect, reader).add(this, text);
  }

  async attempt(body: () => Promise<void>, afterwards?: 'undo'): Promise<void> {
    await this.begin();
    const name = `attempt${this.depth}`;
    const undo = () => this.connection.execute(raw(`ROLLBACK TO SAVEPOINT ${name}`));
    await this.connection.savepoint(name);
    this.depth++;
    try {
      await body();
    } catch (error) {
      // After a deadlock there is no transaction left to go back in.
      if (!(error instanceof DatabaseError && error.transient)) await undo();
      throw error;
    } finally {
      this.depth--;
    }
    if (afterwards === 'undo') await undo();
  }

  async commitIf(statement: Sql): Promise<boolean> {
    const changedOne = (await this.execute(statement)) === 1;
    await (changedOne ? this.commit() : this.rollback());
    return changedOne;
  }

  async commit(): Promise<void> {
    if (this.open) await this.connection.commit();
    this.open = false;
  }

  async rollback(): Promise<void> {
    if (this.open) await this.connection.rollback();
    this.open = false;
  }

  hasRows(table: Table): Promise<boolean> {
    return hasRows(this, table);
  }

  /** TRUNCATE would commit the transaction. */
  async empty(table: Table): Promise<void> {
    await this.execute(raw(`DELETE FROM ${this.dialect.table(table)}`));
  }

  async bulkInsert(table: Table, names: string[], lines: Readable): Promise<number> {
    // The source may fail while this waits, and its stream must not be left with no listener.
    lines.on('error', () => {});
    const set = names.map((name) => table.columns.find((column) => column.name === name)!);
    const fitters = set.map((column) => this.fitterOf(column));
    const shape = { columns: set.map((column) => ({ ...column, identity: false })) };
    const reader = new ImageReader();
    let rows: TextRow[] = [];
    let [bytes, total] = [0, 0];
    const parser = new SnapshotRows(set.length, (image, end) => {
      reader.read(image, 0, end, shape);
      const values = fitters.map((fit, i) => (reader.after[i] === NULL ? null : fit(textAt(image, reader.after[i]!))));
      rows.push({ key: [], check: [], set: values });
      bytes += end;
    });
    const flush = async () => {
      await this.begin();
      if (rows.length > 0)
        total += (await this.writeBatches([{ kind: 'insert', table, key: [], check: [], set, rows }]))[0]!;
      [rows, bytes] = [[], 0];
    };
    for await (const chunk of lines as AsyncIterable<Buffer>) {
      for (let at = 0; at < chunk.length; at += BULK_BYTES) {
        parser.push(chunk.subarray(at, at + BULK_BYTES));
        if (bytes >= BULK_BYTES) await flush();
      }
    }
    await flush();
    return total;
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  /** A portion's text is sent and dropped before the next is made, or it would all have to outlive many collections. */
  private async writeInPortions(batches: Batch[], images: RowImages): Promise<number[]> {
    const counts = batches.map(() => 0);
    let portion: [index: number, batch: TextBatch][] = [];
    let room = PORTION_ROWS;
    const send = async () => {
      const indexes = portion.map(([index]) => index);
      const sending = this.writeBatches(portion.map(([, batch]) => batch));
      [portion, room] = [[], PORTION_ROWS];
      for (const [i, count] of (await sending).entries()) counts[indexes[i]!]! += count;
    };
    for (const [index, batch] of batches.entries()) {
      for (let at = 0; at < batch.rows.length; ) {
        const rows = batch.rows.slice(at, at + room);
        portion.push([index, this.read({ ...batch, rows }, images)]);
        at += rows.length;
        room -= rows.length;
        if (room === 0) await send();
      }
    }
    if (portion.length > 0) await send();
    return counts;
  }

  private async begin(): Promise<void> {
    if (!this.open) await this.connection.begin();
    this.open = true;
  }

  private read(batch: Batch, images: RowImages): TextBatch {
    const fitters = this.fitters.get(batch.target) ?? batch.target.columns.map((column) => this.fitterOf(column));
    this.fitters.set(batch.target, fitters);
    return toTextBatch(batch, images, fitters);
  }
}

export async function hasRows(session: SqlSession, table: TableName): Promise<boolean> {
  const { dialect } = session;
  return (await session.query(raw(`SELECT 1 AS found FROM ${dialect.table(table)} ${dialect.limit(1)}`))).length > 0;
}
