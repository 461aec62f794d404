import { type Config, databaseOf, loopingMaps } from '../../libs/config/config.ts';
import { Connections } from '../../libs/control/connections.ts';
import { PRUNE_INTERVAL_MS } from '../../libs/control/history.ts';
import { acquireLease } from '../../libs/control/leases.ts';
import { readCheckpoint } from '../../libs/control/receive-queues.ts';
import { Reconciler } from '../../libs/diff/reconcile.ts';
import { pause, type Scope } from '../../libs/runtime/scope.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { supervise } from '../../libs/runtime/supervise.ts';
import { NotFlowing } from '../../libs/topology/flush.ts';
import { pruneTombstones } from '../../libs/topology/sweep.ts';

const LOOK_MS = 2000;
/** Looking for rows that are older than their tombstones takes no more than this share of the time. */
const SWEEP_SHARE = 0.01;

/** Looks after the tables that are written at several nodes. One process does so at a time, among those that reach them all. */
export async function runReconciling(config: Config, { signal, log }: ServiceContext): Promise<void> {
  const maps = loopingMaps(config.queueMaps);
  if (maps.length === 0) return;
  const missing = maps.find(({ target }) => !databaseOf(config, target).hasUrl);
  if (missing)
    return log.info(
      `Rows that were in conflict are compared by a process that has the URL of ${missing.target} too, such as \`qrelay jobs\`.`,
    );
  const session = async (scope: Scope) => {
    const connections = scope.own(new Connections(config));
    const { session: db } = await connections.control(maps[0]!.target);
    await acquireLease(db, `reconcile ${config.controlSchema} ${maps[0]!.queue}`, scope.signal, () => {});
    scope.every(LOOK_MS, () => db.isLeased(''));
    const reconciler = new Reconciler(connections, scope);
    for (let [sweepAt, pruneAt] = [0, 0]; !scope.signal.aborted; await pause(LOOK_MS, scope.signal)) {
      await reconciler.reconcile().catch((error) => {
        if (!(error instanceof NotFlowing)) throw error;
      });
      if (Date.now() < sweepAt) continue;
      const startedAt = Date.now();
      await reconciler.sweepAll();
      sweepAt = startedAt + (Date.now() - startedAt) / SWEEP_SHARE;
      if (startedAt < pruneAt) continue;
      pruneAt = startedAt + PRUNE_INTERVAL_MS;
      await pruneAll(connections, reconciler);
    }
  };
  await supervise(signal, log.child({ service: 'jobs' }), session);
}

/** Counted from the queue map that is furthest behind, since its changes are the oldest that can still come. */
async function pruneAll(connections: Connections, reconciler: Reconciler): Promise<void> {
  const peers = (await reconciler.members()).filter(({ subscription }) => subscription.reshaping.peer?.role === 'rows');
  const times = [];
  for (const { map, subscription } of peers) {
    const { commitTime = 0 } = await readCheckpoint(await connections.control(map.target), map.queue);
    times.push(subscription.state === 'active' ? commitTime : 0);
  }
  const before = Math.min(...times) - connections.config.keepDays * 86_400e6;
  for (const { map, subscription } of before > 0 ? peers : [])
    await pruneTombstones(await connections.control(map.target), subscription, before);
}
