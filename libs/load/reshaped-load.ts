import { ChangeSet, type Destination } from '../changes/change-set.ts';
import { givingWay } from '../changes/give-way.ts';
import { Router } from '../changes/routes.ts';
import type { Trail } from '../changes/trail.ts';
import { Control } from '../control/control.ts';
import { recordExceptions } from '../control/exceptions.ts';
import type { TablePair } from '../diff/table-pair.ts';
import { fault } from '../engines/engine.ts';
import type { Chunk, SnapshotReader } from '../engines/snapshot.ts';
import type { RowWriter } from '../engines/target.ts';
import type { JobContext } from '../jobs/job.ts';
import type { Position } from '../model/position.ts';
import { mergesByVersion } from '../model/reshaping.ts';
import { SnapshotRecords } from '../reshape/snapshot-records.ts';
import type { Records } from '../wire/record-reader.ts';

const FAST_PATH_FAILED = new Error('The fast path gave up.');

/** Writes a snapshot's rows as apply writes inserts, for tables that cannot take them as they are. */
export class ReshapedLoad {
  private readonly destination: Destination;
  private readonly records: SnapshotRecords;

  constructor(
    private readonly context: JobContext,
    private readonly pair: TablePair,
    writer: RowWriter,
    position: Position,
    trail: Trail | undefined,
  ) {
    const { subscription } = pair;
    const subscriptions = new Map([
      [subscription.name, { ...subscription, conflictAction: 'stop-queue', errorAction: 'stop-queue' } as const],
    ]);
    this.destination = { writer, router: new Router(writer, context.config), subscriptions, trail };
    this.records = new SnapshotRecords(subscription, pair.reshaped!.selection, position);
  }

  get rows(): number {
    return this.records.rows;
  }

  truncate(): Promise<void> {
    return this.write(this.records.truncate());
  }

  copy(chunk: Chunk, reader: SnapshotReader): Promise<void> {
    const { writer } = this.destination;
    const columns = this.pair.reshaped!.selection.inputs.map(({ name }) => name);
    return reader.read(chunk, columns, async (lines) => {
      for await (const records of this.records.read(lines))
        await (mergesByVersion(this.pair.subscription.reshaping)
          ? givingWay(writer, () => this.write(records))
          : this.write(records));
    });
  }

  private async write(records: Records): Promise<void> {
    const { control, map } = this.context;
    const { writer } = this.destination;
    const { peer } = this.pair.subscription.reshaping;
    const changes = await ChangeSet.of(this.destination, records);
    // Only the judged path lets a tombstone remove its row.
    if (peer?.role === 'tombstones' || !(await this.writeFast(changes))) {
      const { exceptions, stop } = await (await ChangeSet.of(this.destination, records)).writeJudged();
      if (stop) {
        await recordExceptions(control, map.queue, [{ ...stop.exception, operation: 'INSERT(LOAD)', status: 'open' }]);
        throw fault(
          stop.exception.sqlState ?? '23505',
          `${stop.exception.summary}. The row is in the exceptions table.`,
        );
      }
      await recordExceptions(
        new Control(writer, control.schema),
        map.queue,
        exceptions.map((one) => ({ ...one, operation: 'INSERT(LOAD)' })),
      );
    }
    // Applications write to a peer's rows meanwhile, and loading one twice does no harm.
    if (mergesByVersion(this.pair.subscription.reshaping)) await writer.commit();
  }

  private async writeFast(changes: ChangeSet): Promise<boolean> {
    try {
      await this.destination.writer.attempt(async () => {
        if (!(await changes.writeFolded())) throw FAST_PATH_FAILED;
      });
      return true;
    } catch (error) {
      if (error !== FAST_PATH_FAILED) throw error;
      return false;
    }
  }
}
