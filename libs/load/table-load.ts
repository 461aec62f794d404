import { randomUUID } from 'node:crypto';
import { raw } from 'sql-template-tag';
import { Control, type Fields } from '../control/control.ts';
import { buildPendingIndexes, changeState, TARGETS } from '../control/targets.ts';
import type { TablePair } from '../diff/table-pair.ts';
import type { Chunk, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { type JobChunk, markDone } from '../jobs/chunks.ts';
import type { JobContext } from '../jobs/job.ts';
import { QrelayError } from '../model/errors.ts';
import { STATE_CODES } from '../model/subscription.ts';
import { formatTableName } from '../model/table.ts';

export interface LoadSpec extends Chunk {
  /** Fences off any earlier attempt at the table that is still running. */
  loadId: string;
  /** The snapshot's. */
  position: string;
}

/** The steps of loading one table, each of which commits by itself. */
export class TableLoad {
  private readonly row: { recvq: string; subname: string };

  constructor(
    private readonly context: JobContext,
    readonly pair: TablePair,
  ) {
    this.row = { recvq: context.map.queue, subname: pair.name };
  }

  /**
   * Rows in the table are removed only if the user asked for that, or if an earlier attempt put them there. Returns
   * the id of the new attempt.
   */
  async claim(writer: RowWriter): Promise<string> {
    const { target } = this.pair;
    const control = new Control(writer, this.context.control.schema);
    const [stored] = await control.select(TARGETS, this.row, { columns: 'load_replaces', lock: true });
    if (stored?.load_replaces !== 'Y' && (await writer.hasRows(target)))
      throw new QrelayError(`${formatTableName(target)} already holds rows.`, 'To replace them, use `qrelay refresh`.');
    const loadId = randomUUID();
    const claim = { load_id: loadId, load_replaces: 'Y' };
    // Committed first, since emptying waits for a superseded chunk, and that would wait for this row.
    if (!(await writer.commitIf(control.updateStatement(TARGETS, claim, { ...this.row, state: STATE_CODES.loading }))))
      throw new Error(`${this.pair.name} changed state before its load.`);
    if (stored?.load_replaces === 'Y' && (await writer.hasRows(target))) await writer.empty(target);
    await this.commitIfCurrent(writer, { loadId }, { loaded_rows: 0 });
    return loadId;
  }

  async isCurrent({ loadId }: LoadSpec): Promise<boolean> {
    const match = { ...this.row, load_id: loadId };
    return (await this.context.control.select(TARGETS, match, { columns: 'subname' })).length > 0;
  }

  async split(reader: SnapshotReader): Promise<Chunk[]> {
    const { chunks, estimatedRows } = await reader.split(this.pair.source);
    await this.context.control.update(TARGETS, { expected_rows: estimatedRows }, this.row);
    return chunks;
  }

  async copy(chunk: JobChunk<LoadSpec>, reader: SnapshotReader, writer: RowWriter): Promise<void> {
    const { target, sourceColumns, targetColumns } = this.pair;
    const [from, to] = [sourceColumns, targetColumns].map((columns) => columns.map(({ name }) => name));
    const rows = await reader.read(chunk.spec, from!, (stream) => writer.bulkInsert(target, to!, stream));
    await markDone(this.context, writer, chunk, rows);
    await this.commitIfCurrent(writer, chunk.spec, { loaded_rows: raw(`loaded_rows + ${rows}`) });
  }

  async finish(writer: RowWriter, spec: Omit<LoadSpec, 'range'>): Promise<void> {
    const control = new Control(writer, this.context.control.schema);
    await buildPendingIndexes(control, this.row.recvq, this.pair.name);
    await changeState(control, this.row.recvq, this.pair.subscription, 'draining');
    await this.commitIfCurrent(writer, spec, { load_lsn: spec.position, load_replaces: 'N', pending_indexes: null });
  }

  private async commitIfCurrent(writer: RowWriter, { loadId }: { loadId: string }, changes: Fields): Promise<void> {
    const statement = this.context.control.updateStatement(TARGETS, changes, { ...this.row, load_id: loadId });
    if (!(await writer.commitIf(statement))) throw new Error(`The load of ${this.pair.name} was superseded.`);
  }
}
