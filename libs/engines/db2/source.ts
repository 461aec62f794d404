import { START } from '../../model/position.ts';
import type { Table } from '../../model/table.ts';
import { MarkerTable } from '../common/marker-table.ts';
import type { SqlSession } from '../engine.ts';
import type { Alteration, CapturedTable, LogHandler, LogReaderId, ReadOptions, Source } from '../source.ts';
import { planCapture, planRelease } from './capture-plan.ts';
import { CaptureProgram } from './capture-program.ts';
import type { Db2Table } from './catalog.ts';
import { ChangeStream, changesLost, type Subscriber } from './change-stream.ts';
import type { Db2Database } from './database.ts';
import { hasGap, release, retainedLog } from './pruning.ts';
import { claimOf, driftOf, readClaimed, readLayouts } from './registrations.ts';
import { openSnapshot } from './snapshot.ts';
import { readStamps, uncapturedBetween } from './uncaptured.ts';
import { watch } from './watch.ts';
import { Witnesses } from './witnesses.ts';

export class Db2Source implements Source {
  private readonly capture: CaptureProgram;

  constructor(
    private readonly db: Db2Database,
    captureSchema: string,
  ) {
    this.capture = new CaptureProgram(db, captureSchema);
  }

  planCapture(reader: LogReaderId, tables: CapturedTable[]) {
    return planCapture(this.db, this.capture, reader, tables);
  }

  planRelease(reader: LogReaderId, alterations: Alteration[], keep?: string[]) {
    return planRelease(this.db, this.capture, reader, alterations, keep);
  }

  async inspect(reader: LogReaderId, tables: Pick<Table, 'id'>[]) {
    const claimed = await readClaimed(this.capture, reader.id);
    const found = await readLayouts(this.capture, [...new Set(tables.flatMap(({ id }) => claimed.get(id) ?? []))]);
    const layouts = new Map(found.map((layout) => [layout.registration, layout]));
    const stampOf = await readStamps(this.db);
    return tables.map(({ id }) => {
      const layout = claimed.has(id) ? layouts.get(claimed.get(id)!) : undefined;
      const claim = layout && claimOf(layout.registration, reader.id);
      const drift = driftOf(layout, claim, id) ?? uncapturedBetween(claim!.stamp, stampOf(layout!.registration.source));
      return { partitionIds: [], drift };
    });
  }

  retainedLog(reader: LogReaderId) {
    return retainedLog(this.capture, reader);
  }

  currentPosition() {
    return this.capture.now();
  }

  /** A transaction that is still open has no position that Db2 would tell. */
  async emitMarker(reader: LogReaderId, text: string, transaction?: SqlSession) {
    const emit = () => new MarkerTable(this.db.dialect, reader).emit(this.db, text, transaction);
    return transaction ? emit().then(() => START) : this.capture.now(emit);
  }

  async readLog(reader: LogReaderId, { after, aside }: ReadOptions, handler: LogHandler) {
    const connection = await this.db.openAnother();
    const capture = this.capture.through(connection);
    const subscriber: Subscriber = {
      async tables(position) {
        const claimed = await readClaimed(capture, reader.id);
        if (hasGap(claimed, reader.id, position)) throw changesLost();
        return [...claimed.values()].map((registration) => ({
          registration,
          claim: claimOf(registration, reader.id)!,
        }));
      },
      release: async (upTo) => (aside ? upTo : release(capture, reader, upTo)),
    };
    const witnesses = aside ? undefined : new Witnesses(connection, capture, new MarkerTable(this.db.dialect, reader));
    const stream = new ChangeStream(connection, capture, subscriber, handler, after, witnesses);
    await stream.start();
    return stream;
  }

  watch(tables: CapturedTable[], controlSchema: string) {
    return watch(this.db, this.capture, tables, controlSchema);
  }

  openSnapshot(_reader: LogReaderId, _tables: Table[], readers: number, signal: AbortSignal) {
    return openSnapshot(this.db, this.capture, readers, signal);
  }

  async blueprint(table: Table) {
    const { engine, nameCase } = this.db.dialect;
    return { table, engine, nameCase, indexes: (table as Db2Table).indexes, native: undefined };
  }
}
