import { databaseOf } from '../config/config.ts';
import { Control } from '../control/control.ts';
import { acquireLease, captureLease } from '../control/leases.ts';
import { holdLease, moveLimit, readLimits, removeLimit, setLimit } from '../control/limits.ts';
import { isApplyRunning } from '../control/lookup.ts';
import { readCheckpoint, readReceiveQueue } from '../control/receive-queues.ts';
import type { Database } from '../engines/engine.ts';
import { MARKERS } from '../engines/markers.ts';
import { connect } from '../engines/registry.ts';
import type { SnapshotReader } from '../engines/snapshot.ts';
import type { LogReaderId } from '../engines/source.ts';
import type { JobContext } from '../jobs/job.ts';
import type { Position } from '../model/position.ts';
import type { Table } from '../model/table.ts';
import { pause, Scope } from '../runtime/scope.ts';
import { NotFlowing } from '../topology/flush.ts';

const POLL_MS = 20;
const TRAIL_MS = 1000;
const FLOW_CHECK_MS = 500;
/** A service that is only reconnecting is back within this. */
const ABSENCE_MS = 2000;
const STALL_MS = 120_000;
const LONGEST_HOLD_MS = 60_000;

/** The source as it was at the very position where apply now stands. */
export interface Moment {
  position: Position;
  source: SnapshotReader;
}

/** Makes apply wait at a snapshot's position, so that both sides can be seen, and the target written, as of one moment. */
export class Holder {
  constructor(
    private readonly context: JobContext,
    private readonly source: Database,
    private readonly installation: LogReaderId,
  ) {}

  /** Apply goes on when `body` ends, or this process does. Writes must commit only if the checkpoint has not moved. */
  async hold(tables: Table[], body: (moment: Moment) => Promise<void>): Promise<void> {
    const { config, map, scope: outer } = this.context;
    await Scope.run(outer.signal, async (scope) => {
      const control = new Control(scope.own(await connect(databaseOf(config, map.target).url())), config.controlSchema);
      await acquireLease(control.session, holdLease(config.controlSchema, map.queue), scope.signal, () => {});
      scope.every(TRAIL_MS, () => readLimits(control, map.queue));
      // Trailing can overshoot the snapshot, so a second try goes without.
      for (let trails = true; ; trails = false) {
        const token = await setLimit(control, map.queue, 'hold', {
          position: await this.source.source.currentPosition(),
        });
        await this.until(scope, async () => (await readLimits(control, map.queue)).hold?.seen === true);
        const snapshot = await this.openSnapshot(scope, control, tables, trails ? token : undefined);
        const { position } = snapshot;
        await moveLimit(control, token, position);
        // Tells apply that nothing up to the position is still to come, even if the source is idle.
        await this.source.source.emitMarker(this.installation, MARKERS.wait);
        await this.until(scope, async (checkpoint) => checkpoint >= position);
        if ((await readCheckpoint(control, map.queue)).position === position) {
          const overdue = new Error(`Looking rows up held apply for ${LONGEST_HOLD_MS / 1000} s, and was given up.`);
          scope.every(LONGEST_HOLD_MS, () => outer.fail(overdue));
          await body({ position, source: snapshot.readers[0]! });
          return void (await removeLimit(control, token));
        }
        await snapshot.close();
      }
    });
    outer.signal.throwIfAborted();
  }

  /** A snapshot may wait long for the source's open transactions. Meanwhile, apply follows a little behind the present. */
  private async openSnapshot(scope: Scope, control: Control, tables: Table[], token: string | undefined) {
    const { source } = this.source;
    const opened = new AbortController();
    const trail = async () => {
      for (let earlier: Position | undefined; token && !opened.signal.aborted; await pause(TRAIL_MS, opened.signal)) {
        if (earlier !== undefined) await moveLimit(control, token, earlier);
        earlier = await source.currentPosition();
      }
    };
    const opening = source.openSnapshot(this.installation, tables, 1, scope.signal).then((one) => scope.own(one));
    return (await Promise.all([opening.finally(() => opened.abort()), trail()]))[0];
  }

  /** Throws NotFlowing if it is waiting in vain. */
  private async until(scope: Scope, isMet: (checkpoint: Position) => Promise<boolean>): Promise<void> {
    const { control, map } = this.context;
    let [checkedAt, flowedAt, movedAt, last] = [Date.now(), Date.now(), Date.now(), -1n];
    for (; ; await pause(POLL_MS, scope.signal)) {
      scope.signal.throwIfAborted();
      const { position } = await readCheckpoint(control, map.queue);
      if (await isMet(position)) return;
      if (position !== last) [movedAt, last] = [Date.now(), position];
      if (Date.now() - movedAt > STALL_MS) throw new NotFlowing(`apply has not moved for ${STALL_MS / 1000} s`);
      if (Date.now() - checkedAt < FLOW_CHECK_MS) continue;
      checkedAt = Date.now();
      const obstacle = await this.obstacle();
      if (!obstacle) flowedAt = checkedAt;
      else if (checkedAt - flowedAt >= ABSENCE_MS) throw new NotFlowing(obstacle);
    }
  }

  private async obstacle(): Promise<string | undefined> {
    const { control, map } = this.context;
    if ((await readReceiveQueue(control, map.queue))?.stop) return `${map.name} is stopped`;
    if (!(await isApplyRunning(control, map.queue))) return 'apply is not running';
    return (await this.source.isLeased(captureLease(this.installation.id))) ? undefined : 'capture is not running';
  }
}
