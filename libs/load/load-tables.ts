import { type Config, databaseOf, type QueueMapConfig } from '../config/config.ts';
import { Control } from '../control/control.ts';
import type { Trace } from '../control/history.ts';
import { readInstallation } from '../control/installations.ts';
import { MARKERS } from '../control/markers.ts';
import { NotSetUp, requireControlTables } from '../control/migrate.ts';
import { readSendQueues } from '../control/send-queues.ts';
import { changeState } from '../control/targets.ts';
import { type Database, isRefusal } from '../engines/engine.ts';
import { connect, connectWriter } from '../engines/registry.ts';
import type { RowWriter } from '../engines/target.ts';
import { messageOf } from '../model/errors.ts';
import type { Subscription } from '../model/subscription.ts';
import type { Logger } from '../runtime/log.ts';
import { pause, type Scope } from '../runtime/scope.ts';
import { LoadRefused, TableLoad } from './table-load.ts';

export interface LoadContext {
  config: Config;
  map: QueueMapConfig;
  control: Control<Database>;
  lease: string;
  log: Logger;
  trace: Trace;
}

/** Copies the tables from one snapshot, in parallel chunks, then builds their indexes and hands them to the drain. */
export async function loadTables(scope: Scope, context: LoadContext, subscriptions: Subscription[]): Promise<void> {
  const { config, map, control, lease, trace } = context;
  const source = scope.own(await connect(databaseOf(config, map.source).url()));
  const check = () => requireCaptured(new Control(source, config.controlSchema), context, subscriptions);
  // Setup defines a subscription at the target a moment before it does at the source.
  const reader = await check().catch(() => pause(1000, scope.signal).then(check));
  const writers: RowWriter[] = [];
  while (writers.length < map.agents)
    writers.push(scope.own(await connectWriter(databaseOf(config, map.target).url(), { lease })));

  /** A fault of one table stops that table alone. */
  const blaming = async (subscription: Subscription, work: () => Promise<void>): Promise<boolean> => {
    try {
      await work();
      return true;
    } catch (error) {
      if (!isRefusal(error) && !(error instanceof LoadRefused)) throw error;
      const reason = `The load failed: ${messageOf(error)}`;
      await control.transaction((inside) => changeState(inside, map.queue, subscription, 'stopped', reason));
      await trace('error', `${subscription.name} is stopped. ${reason}`);
      return false;
    }
  };

  const sources = await source.describe(subscriptions.map((subscription) => subscription.source));
  const targets = await writers[0]!.describe(subscriptions.map((subscription) => subscription.target));
  const loads: TableLoad[] = [];
  for (const [i, subscription] of subscriptions.entries()) {
    await blaming(subscription, async () => {
      const load = new TableLoad(control, map.queue, subscription, sources[i], targets[i]);
      await rollingBack(writers[0]!, load.claim(writers[0]!));
      loads.push(load);
    });
  }
  if (loads.length === 0) return;

  const snapshot = scope.own(
    await source.source.openSnapshot(
      reader,
      sources.flatMap((table) => table ?? []),
      writers.length,
      scope.signal,
    ),
  );
  // Takes the checkpoint past the snapshot even if the source is idle.
  await source.source.emitMarker(reader, MARKERS.wait);
  await trace('info', `Loading ${loads.length === 1 ? loads[0]!.subscription.name : `${loads.length} tables`}.`);
  const chunks = [];
  for (const load of loads) chunks.push(...(await load.split(snapshot.readers[0]!)).map((chunk) => ({ load, chunk })));
  // A failed COPY spoils both its connections, so the other tables start over in a new session.
  const copied = await inParallel(writers, chunks, ({ load, chunk }, i) =>
    blaming(load.subscription, () => load.copy(chunk, snapshot.readers[i]!, writers[i]!)),
  );
  await snapshot.close();
  if (!copied) return;
  await inParallel(writers, loads, async (load, i) => {
    await blaming(load.subscription, () => rollingBack(writers[i]!, load.finish(writers[i]!, snapshot.position)));
    return true;
  });
}

/** Frees the control rows, so that the failure can be recorded in them. */
function rollingBack(writer: RowWriter, work: Promise<void>): Promise<void> {
  return work.catch(async (error) => {
    await writer.rollback();
    throw error;
  });
}

/** The snapshot must be taken after capture is bound to send the tables' changes. */
async function requireCaptured(source: Control<Database>, { config, map }: LoadContext, subscriptions: Subscription[]) {
  await requireControlTables(source, 'source');
  const installation = await readInstallation(source, config.installation);
  const queue =
    installation && (await readSendQueues(source, installation.id)).find(({ queue }) => queue === map.queue);
  const captured = new Set(queue?.subscriptions.map(({ name }) => name));
  const missing = subscriptions.find(({ name }) => !captured.has(name));
  if (!installation || missing)
    throw new NotSetUp(`The source does not capture ${missing?.name} yet.`, 'Run `qrelay setup`.');
  return installation;
}

/** Gives each worker the next item until all are done, or until one returns false. */
async function inParallel<Item>(
  workers: unknown[],
  items: Item[],
  work: (item: Item, worker: number) => Promise<boolean>,
) {
  const queue = items.values();
  let going = true;
  await Promise.all(
    workers.map(async (_, worker) => {
      for (const item of queue) if (going && !(await work(item, worker))) going = false;
    }),
  );
  return going;
}
