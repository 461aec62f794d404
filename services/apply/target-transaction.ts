import { ChangeSet, type Contest, type Destination, type Verdict } from '../../libs/changes/change-set.ts';
import { describeChange, previewTransactions, type TransactionPreview } from '../../libs/changes/describe.ts';
import type { Halt } from '../../libs/changes/judge.ts';
import type { Control } from '../../libs/control/control.ts';
import { type NewException, recordExceptions } from '../../libs/control/exceptions.ts';
import { readReceiveQueue, stopQueue } from '../../libs/control/receive-queues.ts';
import { type SpillKey, storeSpill } from '../../libs/control/spill.ts';
import { changeState } from '../../libs/control/subscription-states.ts';
import { readSubscription } from '../../libs/control/targets.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { type Position, START } from '../../libs/model/position.ts';
import type { Shape } from '../../libs/model/shape.ts';
import { type ErrorAction, OUT_OF_SYNC } from '../../libs/model/subscription.ts';
import type { ChangeRecord, Records } from '../../libs/wire/record-reader.ts';
import { joinBySubscription, rewriteAlter, rewriteBySubscription } from '../../libs/wire/rewrite.ts';
import { withoutEchoes } from './echoes.ts';
import { type Fate, type Sorted, sortChanges } from './fates.ts';
import type { Outcome } from './protocol.ts';
import { SchemaChanges } from './schema-changes.ts';
import { Tally } from './tally.ts';

export interface Context extends Destination {
  control: Control;
  queue: string;
  revision: number;
  retired: Set<string>;
  skip?: Position;
  /** Opens another connection to the target, for schema changes. */
  connect?(): Promise<Database>;
}

/** Changes from one buffer, sorted by what becomes of them. */
export interface Piece extends Sorted {
  bytes: Buffer;
  changes: ChangeSet;
  /** Set where schema changes follow these rows. What comes after one cannot be prepared before it is made. */
  rest?: { records: Records; after: Position; destination: Destination };
}

type Spilt = { subscription: string; body: Buffer }[];

interface PendingStop {
  action: ErrorAction;
  position: Position;
  exception: NewException;
  head: TransactionPreview[];
}

const CLEAN: Verdict = { exceptions: [], disabled: [], diverted: [] };
const HEAD_TRANSACTIONS = 10;

/** Everything that one job writes before it commits: rows, spill, exceptions and changes of state. */
export class TargetTransaction {
  stop?: PendingStop;
  tally = new Tally();
  private schema?: SchemaChanges;
  private hasWritten = false;

  constructor(
    readonly context: Context,
    private readonly path: 'fast' | 'judged',
    private readonly contest?: Contest,
  ) {}

  /** Changes up to `after` are repeats. */
  async prepare(records: Records, after: Position, destination: Destination = this.context): Promise<Piece> {
    const [alter] = records.alters;
    if (!alter) return this.sort(records, after, this.schema?.destination ?? destination);
    const piece = await this.prepare(between(records, 0, alter.index), after, destination);
    return { ...piece, rest: { records, after, destination } };
  }

  private async sort(all: Records, after: Position, destination: Destination): Promise<Piece> {
    const records = await withoutEchoes(all, this.context);
    const { retired, skip } = this.context;
    const fateOf = ({ subscription: name }: Shape): Fate => {
      const subscription = destination.subscriptions.get(name);
      if ((!subscription && retired.has(name)) || this.schema?.echoing.has(name)) return { spills: false };
      const loaded = subscription?.loadPosition ?? START;
      const spills =
        subscription !== undefined && (subscription.state !== 'active' || this.tally.disabled.includes(name));
      return { from: loaded > after ? loaded : after, spills };
    };
    const { shapes, ...sorted } = sortChanges(records, fateOf, skip);
    const { bytes } = records;
    return { ...sorted, bytes, changes: await ChangeSet.of(destination, { bytes, changes: sorted.applied, shapes }) };
  }

  /** False if the fast path gave up. `quiet` leaves out forced conflicts, where those are expected. */
  async write(piece: Piece, spillKey: SpillKey, quiet = false): Promise<boolean> {
    const spilt: Spilt = [];
    if (!(await this.writeRows(piece, spilt, quiet))) return false;
    if (piece.rest && !(await this.writeRest(piece.rest, spilt, spillKey, quiet))) return false;
    // Sorts before the stopping transaction, which will spill under its own position when it is tried again.
    const stopAt = this.stop?.position;
    const key = stopAt !== undefined && stopAt <= spillKey.position ? { ...spillKey, position: stopAt - 1n } : spillKey;
    const bodies = piece.rest ? joinBySubscription(spilt) : spilt;
    await storeSpill(
      this.context.control,
      this.context.queue,
      bodies.map((body) => ({ ...body, ...key })),
    );
    return true;
  }

  private async writeRest(
    { records, after, destination }: Required<Piece>['rest'],
    spilt: Spilt,
    key: SpillKey,
    quiet: boolean,
  ) {
    this.schema ??= new SchemaChanges(this.context, destination);
    for (const [i, alter] of records.alters.entries()) {
      if (this.stop) break;
      const { subscription } = alter.change;
      const { spilled, leavesDrain } = await this.schema.follow(alter, records, key, this.hasWritten);
      if (spilled) spilt.push({ subscription, body: rewriteAlter(alter) });
      this.hasWritten ||= spilled;
      if (leavesDrain && !this.tally.disabled.includes(subscription)) this.tally.disabled.push(subscription);
      const piece = await this.prepare(between(records, alter.index, records.alters[i + 1]?.index), after);
      if (!(await this.writeRows(piece, spilt, quiet))) return false;
    }
    return true;
  }

  private async writeRows(piece: Piece, spilt: Spilt, quiet: boolean): Promise<boolean> {
    this.hasWritten ||= piece.applied.length + piece.spilled.length + piece.skipped.length > 0;
    if (this.path === 'fast' && !(await piece.changes.writeFolded(this.contest))) return false;
    if (this.path === 'judged') await this.requireCurrentDefinitions(piece);
    const verdict = this.path === 'fast' ? CLEAN : await piece.changes.writeJudged();
    const { control, queue } = this.context;
    const { bytes } = piece;
    const stopAt = verdict.stop?.change.record.transaction.position;
    const committed = (records: ChangeRecord[]) =>
      stopAt === undefined ? records : records.filter(({ transaction }) => transaction.position < stopAt);

    const spilled = [...committed(piece.spilled), ...verdict.diverted];
    spilt.push(...rewriteBySubscription(spilled, bytes));
    const exceptions = [
      ...verdict.exceptions.filter(
        ({ status, subscription }) =>
          status !== 'blocking' && !(quiet && status === 'forced') && !this.schema?.checking.has(subscription!),
      ),
      ...committed(piece.skipped).map(
        (record): NewException => ({
          ...describeChange(record, bytes),
          reason: 'SKIPPED',
          summary: 'an operator skipped the transaction',
          status: 'open',
        }),
      ),
    ];
    await recordExceptions(control, queue, exceptions);
    for (const halt of verdict.disabled) await this.disable(halt);
    this.tally.count(committed(piece.applied), spilled.length, exceptions);

    if (verdict.stop && stopAt !== undefined) {
      const next = piece.applied.filter(({ transaction }) => transaction.position >= stopAt);
      const { action, exception } = verdict.stop;
      this.stop = { action, exception, position: stopAt, head: previewTransactions(next, bytes, HEAD_TRANSACTIONS) };
    }
    return true;
  }

  async keepOnlyTheStop(): Promise<void> {
    await this.context.writer.rollback();
    this.tally = new Tally();
  }

  async recordStop(): Promise<void> {
    if (!this.stop) return;
    const { control, queue } = this.context;
    const { exception, position, head } = this.stop;
    await recordExceptions(control, queue, [exception]);
    await stopQueue(control, queue, { cause: 'transaction', reason: reasonOf(exception), position }, { head });
    this.tally.count([], 0, [exception]);
  }

  outcome(commitMs: number): Outcome {
    const stop = this.stop && { action: this.stop.action, reason: reasonOf(this.stop.exception) };
    return { ...this.tally.summary(commitMs), stop };
  }

  /** A change to an unknown table is an error only if the table has not just been added. */
  private async requireCurrentDefinitions({ applied }: Piece): Promise<void> {
    const { control, queue, revision } = this.context;
    const { subscriptions } = this.schema?.destination ?? this.context;
    if (applied.every(({ shape }) => subscriptions.has(shape.subscription))) return;
    if ((await readReceiveQueue(control, queue))?.revision !== revision)
      throw new Error('The subscriptions have changed.');
  }

  private async disable({ exception }: Halt): Promise<void> {
    const { control, queue } = this.context;
    const name = exception.subscription!;
    const reason = this.schema?.checking.has(name)
      ? `${OUT_OF_SYNC}the values of its key were rewritten, which logs no updates.`
      : `Disabled. ${reasonOf(exception)}`;
    await changeState(control, queue, (await readSubscription(control, queue, name))!, 'stopped', reason);
    this.tally.disabled.push(name);
  }
}

function between(records: Records, from: number, to: number | undefined): Records {
  const changes = records.changes.slice(from, to);
  return { ...records, changes, alters: [], shapes: new Set(changes.map(({ shape }) => shape)) };
}

function reasonOf({ operation, subscription, summary, reason }: NewException): string {
  return `${operation} of ${subscription} failed with ${reason}: ${summary}.`;
}
