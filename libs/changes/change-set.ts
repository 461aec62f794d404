import type { NewException } from '../control/exceptions.ts';
import { isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import type { Batch } from '../model/batch.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Footprint } from '../scheduling/footprint.ts';
import type { ChangeRecord, Records } from '../wire/record-reader.ts';
import type { Transaction } from '../wire/records.ts';
import { toBatches, tombstoneChecks } from './batches.ts';
import { writeAll } from './cascades.ts';
import type { Change } from './change.ts';
import { fold, type Layers } from './fold.ts';
import { footprintOf, splitAround } from './footprint.ts';
import { Images } from './images.ts';
import { Halt, Judge } from './judge.ts';
import type { Router } from './routes.ts';
import { runsOf } from './runs.ts';
import type { Trail } from './trail.ts';
import { changesOf, toWork, type Work } from './work.ts';

export interface Destination {
  writer: RowWriter;
  router: Router;
  subscriptions: Map<string, Subscription>;
  /** Set where the target's own log is read. */
  trail?: Trail;
}

export interface Contest {
  keys: Int32Array;
  /** Resolves to true once the older groups have committed, or to false if this one must give way. */
  isOver(): Promise<boolean>;
}

export interface Verdict {
  /** In source order, those of the halts included. */
  exceptions: NewException[];
  disabled: Halt[];
  /** The changes that followed one which disabled their subscription. */
  diverted: ChangeRecord[];
  /** Nothing of this change's transaction or any later one was written. */
  stop?: Halt;
}

/** Consecutive changes to active tables, ready to be written by either path. Neither commits. */
export class ChangeSet {
  private readonly images: Images;
  private readonly changes: Work[];
  private isLate = false;
  /** Each record is one write, as it is unless a rule maps it. */
  private isPlain = true;
  private runs?: { transaction: Transaction; layers: Layers }[];

  private constructor(
    private readonly destination: Destination,
    bytes: Buffer,
    records: ChangeRecord[],
  ) {
    this.images = new Images(
      bytes,
      records.reduce((cells, { shape }) => cells + shape.columns.length, 0),
    );
    this.changes = records.map((record, index) => {
      const work = toWork(record, index, destination.router.get(record.shape), this.images);
      const { kind } = work;
      if (kind === 'late') this.isLate = true;
      if (kind === 'several' || kind === 'unwritable') this.isPlain = false;
      return work;
    });
  }

  static async of(
    destination: Destination,
    { bytes, changes: records, shapes }: Pick<Records, 'bytes' | 'changes' | 'shapes'>,
  ): Promise<ChangeSet> {
    await destination.router.bind(shapes, destination.subscriptions);
    return new ChangeSet(destination, bytes, records);
  }

  footprint(): Footprint {
    const runs = this.fold();
    const footprint = footprintOf(runs[0]?.layers ?? [], this.images);
    return { ...footprint, alone: footprint.alone || runs.length > 1 || this.isLate };
  }

  /**
   * The fast path, in one round trip. Given `contest`, it takes two: the rows that older groups are writing too are
   * left until those have committed. After false, what it wrote must be rolled back.
   */
  async writeFolded(contest?: Contest): Promise<boolean> {
    const { writer, router, trail } = this.destination;
    const write = async (batches: Batch[]) => batches.length === 0 || writeAll(writer, batches, this.images);
    const batchesOf = (layers: Layers) => {
      const batches = layers.flatMap((layer) => toBatches(layer, this.images));
      // Last, so that they see the tombstone of a delete that an insert had to wait for.
      return [...batches, ...tombstoneChecks(batches)];
    };
    try {
      const unwritable = this.isPlain ? undefined : this.changes.find((change) => change.kind === 'unwritable');
      if (unwritable) throw unwritable.error;
      if (this.isLate || this.changes.some((change) => (change as Change).target.cascade?.unreached.length))
        return false;
      for (const { transaction, layers } of this.fold()) {
        await trail?.mark(writer, transaction);
        if (!contest?.keys.length) {
          if (!(await write(batchesOf(layers)))) return false;
          continue;
        }
        const [free, held] = splitAround(contest.keys, layers, this.images).map(batchesOf);
        if (!((await write(free!)) && (await contest.isOver()) && (await write(held!)))) return false;
      }
      return true;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      // The table may have been altered since it was described.
      router.forget();
      return false;
    }
  }

  /** Judges every conflict and error. `rowByRow` does so one change at a time, which is what defines the result. */
  async writeJudged(rowByRow = false): Promise<Verdict> {
    const { writer } = this.destination;
    let halts: Halt[] = [];
    for (;;) {
      const { kept, doomed, ...verdict } = applyHalts(this.changes, halts);
      const newJudge = () => new Judge(this.destination, this.images);
      const settle = async (judge: Judge, all: Work[]) => {
        for (const changes of rowByRow ? all.map((change) => [change]) : [all]) await judge.settle(changes);
      };
      const judge = newJudge();
      try {
        await writer.attempt(async () => {
          await settle(judge, kept);
          // Makes sure that the stop is blamed on its transaction's first failure.
          if (doomed.length > 0) await writer.attempt(() => settle(newJudge(), doomed), 'undo');
        });
      } catch (halt) {
        if (!(halt instanceof Halt)) throw halt;
        // Changes are judged out of order, so halts found later in the stream may not stand once this one does.
        halts = [...halts.filter(({ change }) => change.index < halt.change.index), halt];
        continue;
      }
      const halted = [...verdict.disabled, ...(verdict.stop ? [verdict.stop] : [])];
      const recorded = [
        ...judge.recorded,
        ...halted.map(({ change, exception }) => ({ index: change.index, exception })),
      ];
      return { ...verdict, exceptions: recorded.sort((a, b) => a.index - b.index).map(({ exception }) => exception) };
    }
  }

  private fold() {
    const { changes, images } = this;
    const { trail } = this.destination;
    this.runs ??= (changes.length === 0 || this.isLate ? [] : trail ? runsOf(changes, trail) : [changes]).map(
      (run) => ({
        transaction: run[0]!.record.transaction,
        layers: fold(this.isPlain ? (run as Change[]) : changesOf(run), images, true),
      }),
    );
    return this.runs;
  }
}

function applyHalts(changes: Work[], halts: Halt[]) {
  const stop = halts.find(({ action }) => action !== 'disable');
  const commits = ({ record }: Work) => !stop || record.transaction.position < stop.change.record.transaction.position;
  const disables = halts.filter((halt) => halt !== stop);
  const disabledAt = new Map(disables.map(({ change }) => [change.record.shape.subscription, change.index]));
  const kept: Work[] = [];
  /** What the stopping transaction does before it fails. */
  const doomed: Work[] = [];
  const diverted: ChangeRecord[] = [];
  for (const change of changes.slice(0, stop?.change.index)) {
    const cut = disabledAt.get(change.record.shape.subscription) ?? Number.POSITIVE_INFINITY;
    if (change.index < cut) (commits(change) ? kept : doomed).push(change);
    else if (change.index > cut && commits(change)) diverted.push(change.record);
  }
  return { kept, doomed, diverted, disabled: disables.filter(({ change }) => commits(change)), stop };
}
