import type { ExceptionStatus, NewException } from '../control/exceptions.ts';
import { type DatabaseError, isRefusal } from '../engines/engine.ts';
import type { RowWriter } from '../engines/target.ts';
import { NO_IMAGE } from '../model/batch.ts';
import type { ErrorAction } from '../model/subscription.ts';
import { valueAt } from '../wire/row-images.ts';
import { applyRun, type Outcomes, runUserStatement } from './apply-run.ts';
import { toBatches } from './batches.ts';
import { unreachedOutcome, writeAll } from './cascades.ts';
import type { Change, Write } from './change.ts';
import type { Destination } from './change-set.ts';
import { type Conflict, conflictOf, type Finding, forcedWrites } from './conflicts.ts';
import { describeChange } from './describe.ts';
import { fold } from './fold.ts';
import type { Images } from './images.ts';
import { isAdaptive } from './mapped-route.ts';
import { probe } from './probe.ts';
import { resolve } from './resolutions.ts';
import type { Route } from './routes.ts';
import { lockRows } from './row-locks.ts';
import { NOT_ONE_ROW, notOneRow } from './row-store.ts';
import { runsOf } from './runs.ts';
import type { Work } from './work.ts';

/** How often a write may lose the race for a row that others insert and delete, which no lock can prevent. */
const RACES = 50;
const RACE_STATES = [NOT_ONE_ROW, '23505'];

export interface Recorded {
  index: number;
  exception: NewException;
}

/** A change whose subscription asks for more than a record of it. */
export class Halt extends Error {
  constructor(
    readonly action: ErrorAction,
    readonly change: Work,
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

  private readonly writer: RowWriter;

  constructor(
    private readonly destination: Destination,
    private readonly images: Images,
  ) {
    this.writer = destination.writer;
  }

  /** Throws a Halt, after which the caller must undo everything that was written. */
  async settle(changes: Work[]): Promise<void> {
    let error = await this.attempt(changes);
    if (!error) return;
    // Someone may have changed a row between the test and the write. Unless it is locked, a busy one always will be.
    const isRaced = RACE_STATES.includes(error.sqlState) && changes.some(hasOtherWriters);
    const isAlone = changes.length === 1;
    for (let left = retriesFor(isRaced, isAlone); error && left > 0; left--)
      error = await this.attempt(changes, isRaced);
    if (!error) return;
    if (isAlone) return this.refused(changes[0]!, error);
    const half = changes.length >> 1;
    await this.settle(changes.slice(0, half));
    await this.settle(changes.slice(half));
  }

  private async attempt(changes: Work[], locks = false): Promise<DatabaseError | undefined> {
    const unwritable = changes.find((change) => change.kind === 'unwritable');
    if (unwritable) return unwritable.error;
    const recordedBefore = this.recorded.length;
    try {
      await this.writer.attempt(() => this.applyInRuns(changes, locks));
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.recorded.length = recordedBefore;
      return error;
    }
  }

  private async applyInRuns(all: Work[], locks: boolean): Promise<void> {
    const { writer, images } = this;
    const { trail } = this.destination;
    const outcomes: Outcomes = {
      secure: (changes) => lockRows(writer, locks ? changes.filter(hasOtherWriters) : [], images),
      routeOf: (change) => this.routeOf(change),
      report: (change, conflict, status, unsettled) => this.record(change, { ...conflict, unsettled }, status),
      overrides: (change, conflict) => this.overrides(change, conflict),
    };
    for (const run of runsOf(all, trail)) {
      if (run[0]) await trail?.mark(writer, run[0].record.transaction);
      const recordedBefore = this.recorded.length;
      await applyRun(writer, run, images, outcomes, (changes) => this.apply(changes, true));
      const isApplied = this.recorded.slice(recordedBefore).every(({ exception }) => exception.status === 'forced');
      if (run[0]?.kind === 'late' && isApplied) await runUserStatement(writer, run[0], images.bytes);
    }
  }

  private async apply(changes: Change[], merge: boolean): Promise<void> {
    for (const layer of fold(changes, this.images, merge)) {
      const findings = await probe(this.writer, layer, this.images);
      const writes: Write[] = [];
      const unfolded: Change[][] = [];
      for (const net of layer) {
        const finding = findings.get(net);
        if (net.target.cascade?.unreached.length) this.record(net, unreachedOutcome(net.target.cascade), 'open');
        if (!finding) writes.push(net);
        else if (net.folded) unfolded.push(net.folded);
        else writes.push(...(await this.resolve(net, finding)));
      }
      const batches = toBatches(writes, this.images);
      if (batches.length > 0 && !(await writeAll(this.writer, batches, this.images))) {
        throw notOneRow();
      }
      if (unfolded.length > 0)
        await this.apply(
          unfolded.flat().sort((a, b) => a.index - b.index),
          false,
        );
    }
  }

  private routeOf({ record }: Change): Route {
    return this.destination.router.get(record.shape) as Route;
  }

  private async resolve(change: Change, finding: Finding): Promise<Write[]> {
    const { images } = this;
    const { target } = change;
    const { subscription } = target;
    const { resolve: rule, delta, twoWay } = subscription.reshaping;
    const route = this.routeOf(change);
    const conflict = conflictOf(change, finding);
    if (isAdaptive(subscription)) return forcedWrites(change, finding, route, images);
    if (!rule && !delta && !twoWay)
      return this.overrides(change, conflict) ? forcedWrites(change, finding, route, images) : [];
    const tools = typeof rule === 'object' ? await this.destination.router.toolbox() : undefined;
    const resolution = resolve(change, finding, route, images, tools);
    if (!resolution) throw this.halt(subscription.conflictAction as ErrorAction, change, conflict);
    const keyOf = (image: number) =>
      Object.fromEntries(
        target.key.map((i) => [target.columns[i]!.name, valueAt(images.bytes, images.cells[image + i]!)]),
      );
    const unsettled = twoWay?.settles
      ? [change.key, change.newKey].filter((image) => image !== NO_IMAGE).map(keyOf)
      : undefined;
    if (resolution.status) this.record(change, { ...conflict, unsettled }, resolution.status);
    return resolution.writes;
  }

  /** Records the conflict, and says whether the change is to be forced. */
  private overrides(change: Change, conflict: Conflict): boolean {
    const action = change.target.subscription.conflictAction;
    if (action !== 'ignore' && action !== 'force') throw this.halt(action, change, conflict);
    this.record(change, conflict, action === 'force' ? 'forced' : 'open');
    return action === 'force';
  }

  private refused(change: Work, { sqlState, message, detail }: DatabaseError): void {
    const subscription = this.destination.subscriptions.get(change.record.shape.subscription);
    const failure = { sqlState, summary: message, detail };
    if (subscription?.okSqlStates.includes(sqlState)) this.record(change, { ...failure, reason: 'OKSQLSTATE' }, 'open');
    else throw this.halt(subscription?.errorAction ?? 'stop-queue', change, { ...failure, reason: 'SQLERROR' });
  }

  private record(change: Work, outcome: Outcome, status: ExceptionStatus): void {
    this.recorded.push({ index: change.index, exception: this.exception(change, outcome, status) });
  }

  private halt(action: ErrorAction, change: Work, outcome: Outcome): Halt {
    return new Halt(action, change, this.exception(change, outcome, action === 'disable' ? 'open' : 'blocking'));
  }

  private exception(change: Work, outcome: Outcome, status: ExceptionStatus): NewException {
    const { record } = change;
    const conflictRule = this.destination.subscriptions.get(record.shape.subscription)?.conflictRule;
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

type Outcome = Pick<NewException, 'reason' | 'summary' | 'detail' | 'sqlState' | 'found' | 'unsettled'>;

/** Several changes that met no race are halved at once. A single one is tried again before it is blamed. */
function retriesFor(isRaced: boolean, isAlone: boolean): number {
  if (isRaced) return isAlone ? RACES : 1;
  return isAlone ? 1 : 0;
}

function hasOtherWriters(work: Work): boolean {
  if (work.kind === 'unwritable') return false;
  const { twoWay, peer, resolve, delta, type } = work.target.subscription.reshaping;
  return Boolean(twoWay ?? peer ?? resolve ?? delta ?? type === 'consolidate');
}
