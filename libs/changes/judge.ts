import { isDeepStrictEqual } from 'node:util';
import type { ExceptionStatus, NewException } from '../control/exceptions.ts';
import { type DatabaseError, fault, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { NO_IMAGE } from '../model/batch.ts';
import type { ErrorAction, Subscription } from '../model/subscription.ts';
import { toBatches } from './batches.ts';
import { unreachedOutcome, writeAll } from './cascades.ts';
import type { Change, Unwritable, Write } from './change.ts';
import { conflictOf, type Finding, forcedWrites } from './conflicts.ts';
import { describeChange } from './describe.ts';
import { fold, type Net } from './fold.ts';
import type { Images } from './images.ts';
import type { Route, Router } from './routes.ts';

export type Judged = Change | Unwritable;

export interface Recorded {
  index: number;
  exception: NewException;
}

/** A change whose subscription asks for more than a record of it. */
export class Halt extends Error {
  constructor(
    readonly action: ErrorAction,
    readonly change: Judged,
    readonly exception: NewException,
  ) {
    super(exception.summary);
  }
}

/**
 * Applies changes that may conflict or fail, with the result of applying them one by one. It tests preconditions
 * before it writes, unfolds only the keys that fail, and finds a change that the database refuses by halving.
 */
export class Judge {
  readonly recorded: Recorded[] = [];

  constructor(
    private readonly writer: RowWriter,
    private readonly router: Router,
    private readonly subscriptions: Map<string, Subscription>,
    private readonly images: Images,
  ) {}

  /** Throws a Halt, after which the caller must undo everything that was written. */
  async settle(changes: Judged[]): Promise<void> {
    let error = await this.attempt(changes);
    if (!error) return;
    if (changes.length > 1) {
      const half = changes.length >> 1;
      await this.settle(changes.slice(0, half));
      return this.settle(changes.slice(half));
    }
    // Someone may have changed the row between the test and the write.
    error = await this.attempt(changes);
    if (error) this.refused(changes[0]!, error);
  }

  private async attempt(changes: Judged[]): Promise<DatabaseError | undefined> {
    const unwritable = changes.find((change) => change.kind === 'unwritable');
    if (unwritable) return unwritable.error;
    const recordedBefore = this.recorded.length;
    try {
      await this.writer.attempt(() => this.apply(changes as Change[], true));
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.recorded.length = recordedBefore;
      return error;
    }
  }

  private async apply(changes: Change[], merge: boolean): Promise<void> {
    for (const layer of fold(changes, this.images, merge)) {
      const findings = await this.probe(layer);
      const writes: Write[] = [];
      const unfolded: Change[][] = [];
      for (const net of layer) {
        const finding = findings.get(net);
        if (net.target.cascade?.unreached.length) this.record(net, unreachedOutcome(net.target.cascade), 'open');
        if (!finding) writes.push(net);
        else if (net.folded) unfolded.push(net.folded);
        else writes.push(...this.resolve(net, finding));
      }
      const batches = toBatches(writes, this.images);
      if (batches.length > 0 && !(await writeAll(this.writer, batches, this.images))) {
        throw fault(
          'P0003',
          'the statement did not change exactly one row; look for a trigger or rule that diverts it',
        );
      }
      if (unfolded.length > 0)
        await this.apply(
          unfolded.flat().sort((a, b) => a.index - b.index),
          false,
        );
    }
  }

  private async probe(layer: Net[]): Promise<Map<Net, Finding>> {
    const testable = layer.filter(
      ({ kind, target }) => kind !== 'truncate' && !target.cascade && (kind !== 'insert' || target.key.length > 0),
    );
    const findings = new Map<Net, Finding>();
    for (const [net, found] of await this.misses(testable)) findings.set(net, { found });

    const moves = testable.filter(({ newKey }) => newKey !== NO_IMAGE);
    const lookUp = (net: Net, key: number) => ({
      ...net,
      net,
      kind: 'absent' as const,
      key,
      check: NO_IMAGE,
      values: NO_IMAGE,
      newKey: NO_IMAGE,
    });
    const occupied = await this.misses(moves.map((net) => lookUp(net, net.newKey)));
    const current = new Map(
      (await this.misses(occupied.map(([{ net }]) => lookUp(net, net.key)))).map(([{ net }, row]) => [net, row]),
    );
    for (const [{ net }, occupant] of occupied) {
      // A key that changes only in a way the target ignores, such as letter case, finds its own row in the way.
      if (!isDeepStrictEqual(occupant, current.get(net))) findings.set(net, { ...findings.get(net), occupant });
    }
    return findings;
  }

  private async misses<W extends Write>(writes: W[]) {
    const batches = toBatches(writes, this.images);
    const misses = batches.length === 0 ? [] : await this.writer.probe(batches, this.images);
    return misses.flatMap((own, i) => own.map(({ index, found }) => [batches[i]!.rows[index]!, found] as const));
  }

  private resolve(change: Change, finding: Finding): Write[] {
    const action = change.target.subscription.conflictAction;
    const conflict = conflictOf(change, finding);
    if (action !== 'ignore' && action !== 'force') throw this.halt(action, change, conflict);
    this.record(change, conflict, action === 'force' ? 'forced' : 'open');
    return action === 'force'
      ? forcedWrites(change, finding, this.router.get(change.record.shape) as Route, this.images)
      : [];
  }

  private refused(change: Judged, { sqlState, message, detail }: DatabaseError): void {
    const subscription = this.subscriptions.get(change.record.shape.subscription);
    const failure = { sqlState, summary: message, detail };
    if (subscription?.okSqlStates.includes(sqlState)) this.record(change, { ...failure, reason: 'OKSQLSTATE' }, 'open');
    else throw this.halt(subscription?.errorAction ?? 'stop-queue', change, { ...failure, reason: 'SQLERROR' });
  }

  private record(change: Judged, outcome: Outcome, status: ExceptionStatus): void {
    this.recorded.push({ index: change.index, exception: this.exception(change, outcome, status) });
  }

  private halt(action: ErrorAction, change: Judged, outcome: Outcome): Halt {
    return new Halt(action, change, this.exception(change, outcome, action === 'disable' ? 'open' : 'blocking'));
  }

  private exception(change: Judged, outcome: Outcome, status: ExceptionStatus): NewException {
    const { record } = change;
    const conflictRule = this.subscriptions.get(record.shape.subscription)?.conflictRule;
    const movesKey = change.kind === 'update' && change.newKey !== NO_IMAGE;
    return {
      ...describeChange(record, this.images.bytes),
      ...(movesKey && { operation: 'KEY UPDATE' }),
      conflictRule,
      ...outcome,
      status,
    };
  }
}

type Outcome = Pick<NewException, 'reason' | 'summary' | 'detail' | 'sqlState' | 'found'>;
