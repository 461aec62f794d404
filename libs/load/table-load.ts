import { randomUUID } from 'node:crypto';
import { raw } from 'sql-template-tag';
import type { Trail } from '../changes/trail.ts';
import { Control, type Fields } from '../control/control.ts';
import { readCheckpoint } from '../control/receive-queues.ts';
import { changeState } from '../control/subscription-states.ts';
import { buildPendingIndexes, TARGETS } from '../control/targets.ts';
import type { TablePair } from '../diff/table-pair.ts';
import type { Chunk, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import { type JobChunk, markDone } from '../jobs/chunks.ts';
import { trailOf } from '../jobs/connect.ts';
import type { JobContext } from '../jobs/job.ts';
import { QrelayError } from '../model/errors.ts';
import { parsePosition } from '../model/position.ts';
import { mergesByVersion, mergesOnLoad, spreads } from '../model/reshaping.ts';
import { STATE_CODES } from '../model/subscription.ts';
import { formatTableName } from '../model/table.ts';
import { hasOwnRows, ownRows } from '../reshape/shared-tables.ts';
import { pause } from '../runtime/scope.ts';
import { flushWayBack } from '../topology/flush.ts';
import { type Handover, handOver } from './handover.ts';
import { ReshapedLoad } from './reshaped-load.ts';

const WAIT_MS = 100;

export interface LoadSpec extends Chunk {
  /** Fences off any earlier attempt at the table that is still running. */
  loadId: string;
  /** The snapshot's. */
  position: string;
  /** The table has been loaded before. */
  isAgain?: boolean;
  handover?: Handover;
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

  /** Its rows are merged or appended, which is right only if a load happens whole or not at all. */
  private get isAtomic(): boolean {
    const { type } = this.pair.subscription.reshaping;
    return type !== undefined && type !== 'adaptive';
  }

  /** Rows in the table are removed only if the user asked for that, or if an earlier attempt put them there. */
  async claim(writer: RowWriter): Promise<Pick<LoadSpec, 'loadId' | 'isAgain'>> {
    const { target, subscription } = this.pair;
    const { reshaping } = subscription;
    const control = new Control(writer, this.context.control.schema);
    const [stored] = await control.select(TARGETS, this.row, { columns: 'load_replaces', lock: true });
    const isAgain = stored?.load_replaces === 'Y';
    const needsEmpty = !mergesOnLoad(reshaping);
    if (!isAgain && needsEmpty && (await this.hasRows(writer)))
      throw new QrelayError(`${formatTableName(target)} already holds rows.`, 'To replace them, use `qrelay refresh`.');
    const loadId = randomUUID();
    const claim = { load_id: loadId, load_replaces: 'Y' };
    // Committed first, since emptying waits for a superseded chunk, and that would wait for this row.
    if (!(await writer.commitIf(control.updateStatement(TARGETS, claim, { ...this.row, state: STATE_CODES.loading }))))
      throw new Error(`${this.pair.name} changed state before its load.`);
    if (isAgain && needsEmpty && !this.isAtomic && (await this.hasRows(writer))) {
      await (await trailOf(this.context, subscription))?.mark(writer);
      const own = ownRows(reshaping, target, writer.dialect);
      await (own
        ? writer.execute(raw(`DELETE FROM ${writer.dialect.table(target)} WHERE ${own}`))
        : writer.empty(target));
    }
    await this.commitIfCurrent(writer, { loadId }, { loaded_rows: 0 });
    // What was written here before must be in the snapshot, since it will not be sent back.
    if (isAgain && reshaping.twoWay && !mergesByVersion(reshaping))
      await flushWayBack(this.context, reshaping.twoWay.maps);
    return { loadId, isAgain };
  }

  async isCurrent({ loadId }: LoadSpec): Promise<boolean> {
    const match = { ...this.row, load_id: loadId };
    return (await this.context.control.select(TARGETS, match, { columns: 'subname' })).length > 0;
  }

  async split(reader: SnapshotReader): Promise<Chunk[]> {
    const { chunks, estimatedRows } = await reader.split(this.pair.source);
    await this.context.control.update(TARGETS, { expected_rows: estimatedRows }, this.row);
    return this.isAtomic ? [{ range: chunks }] : chunks;
  }

  async copy(chunk: JobChunk<LoadSpec>, reader: SnapshotReader, writer: RowWriter): Promise<void> {
    const { target, sourceColumns, targetColumns, reshaped, subscription } = this.pair;
    const trail = await trailOf(this.context, subscription);
    const [from, to] = [sourceColumns, targetColumns].map((columns) => columns.map(({ name }) => name));
    if (!reshaped) await trail?.mark(writer);
    const rows = reshaped
      ? await this.copyReshaped(chunk.spec, reader, writer, trail)
      : await reader.read(chunk.spec, from!, (stream) => writer.bulkInsert(target, to!, stream));
    await markDone(this.context, writer, chunk, rows);
    await this.commitIfCurrent(writer, chunk.spec, { loaded_rows: raw(`loaded_rows + ${rows}`) });
  }

  async finish(writer: RowWriter, spec: Omit<LoadSpec, 'range'>): Promise<void> {
    const control = new Control(writer, this.context.control.schema);
    await buildPendingIndexes(control, this.row.recvq, this.pair.name);
    await changeState(control, this.row.recvq, this.pair.subscription, 'draining');
    await handOver(control, this.pair.subscription, spec.handover ?? {});
    await this.commitIfCurrent(writer, spec, { load_lsn: spec.position, load_replaces: 'N', pending_indexes: null });
  }

  private async copyReshaped(
    spec: LoadSpec,
    reader: SnapshotReader,
    writer: RowWriter,
    trail?: Trail,
  ): Promise<number> {
    const { control, map, scope } = this.context;
    const { reshaping } = this.pair.subscription;
    const position = parsePosition(spec.position);
    // Rows that are added later must not look up older values than these.
    while (spreads(reshaping) && (await readCheckpoint(control, map.queue)).position < position) {
      await pause(WAIT_MS, scope.signal);
      scope.signal.throwIfAborted();
    }
    const load = new ReshapedLoad(this.context, this.pair, writer, position, trail);
    if (this.isAtomic && spec.isAgain && reshaping.type !== 'procedure' && (await this.hasRows(writer)))
      await load.truncate();
    for (const chunk of this.isAtomic ? (spec.range as Chunk[]) : [spec]) await load.copy(chunk, reader);
    return load.rows;
  }

  private hasRows(writer: RowWriter): Promise<boolean> {
    const { target, subscription } = this.pair;
    return subscription.reshaping.origin ? hasOwnRows(writer, target, subscription.reshaping) : writer.hasRows(target);
  }

  private async commitIfCurrent(writer: RowWriter, { loadId }: { loadId: string }, changes: Fields): Promise<void> {
    const statement = this.context.control.updateStatement(TARGETS, changes, { ...this.row, load_id: loadId });
    if (!(await writer.commitIf(statement))) throw new Error(`The load of ${this.pair.name} was superseded.`);
  }
}
