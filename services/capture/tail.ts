import { type Config, databaseOf } from '../../libs/config/config.ts';
import type { PublicationConfig } from '../../libs/config/publication.ts';
import type { SendQueue } from '../../libs/control/send-queues.ts';
import type { Database } from '../../libs/engines/engine.ts';
import { connect } from '../../libs/engines/registry.ts';
import type { Watch } from '../../libs/engines/source.ts';
import { QrelayError } from '../../libs/model/errors.ts';
import { START } from '../../libs/model/position.ts';
import { Scope } from '../../libs/runtime/scope.ts';
import { listUserTables } from '../../libs/schema/resolve-tables.ts';
import { Plan } from '../../libs/setup/plan.ts';
import { publishedTables, type WantedPublishedTable } from '../../libs/setup/published-tables.ts';
import { EmbeddedTransport } from '../../libs/transport/embedded.ts';
import { LogReader } from './log-reader.ts';
import { noCounts, openLane } from './open-lane.ts';
import type { PublicationEncoder } from './publication-encoder.ts';
import { publishSnapshot } from './snapshot.ts';

const RELEASE_MS = 500;

interface Tail {
  config: Config;
  db: Database;
  watch: Watch;
  note(text: string): void;
}

/** Runs the configuration's one publication from now on, storing nothing and altering no table. */
export async function tail(config: Config, signal: AbortSignal, note: Tail['note']): Promise<void> {
  const publication = config.publications[0]!;
  const db = await connect(databaseOf(config, publication.source).url());
  try {
    const plan = new Plan();
    const tables = await publishedTables(plan, db, publication, await listUserTables(db, config.controlSchema), []);
    plan.throwIfRefused();
    const watch = await db.source.watch(
      tables.map(({ capture }) => capture),
      config.controlSchema,
    );
    try {
      for (const notice of [...plan.notices, ...watch.notices]) note(notice);
      const watched = tables.filter(({ capture }) => watch.tableIds.includes(capture.table.id));
      await Scope.run(signal, (scope) =>
        follow(scope, unstoredQueue(publication, watched), { config, db, watch, note }),
      );
    } finally {
      await watch.close();
    }
  } finally {
    await db.close();
  }
}

/** What the control tables would hold if the publication had just been set up. */
function unstoredQueue(publication: PublicationConfig, tables: WantedPublishedTable[]): SendQueue {
  const subscriptions = tables.map(({ name, sourceName, capture, published, layout }) => ({
    name,
    source: sourceName,
    tableId: capture.table.id,
    partitionIds: [],
    start: START,
    outOfSync: null,
    definedBy: '',
    snapshot: null,
    refreshOnly: false,
    dropColumns: false,
    dropTables: false,
    reshaping: {},
    echoNodes: [],
    published,
    layout,
  }));
  return {
    ...publication,
    publication: publication.settings,
    subscriptions,
    rules: [],
    leftOut: {},
    stopped: false,
    stateInfo: null,
    pack: 1,
    confirmed: START,
    restart: START,
    definedBy: '',
  };
}

async function follow(scope: Scope, queue: SendQueue, { config, db, watch, note }: Tail): Promise<void> {
  const publication = config.publications[0]!;
  const { subscriptions } = queue;
  const { reader: id } = watch;
  const options = {
    config,
    database: publication.source,
    transport: new EmbeddedTransport(),
    installation: id.id,
    counts: noCounts(),
  };
  const lane = await openLane(scope, { ...options, queue, from: queue, beginEpoch: async () => 1 });
  const reader = new LogReader(
    START,
    {
      marker: async () => {},
      parked: () => {},
      between: () => {},
      awaited: () => {},
      lost: async (_lane, { name }, reason) =>
        scope.fail(new QrelayError(`${name} cannot be watched any more: ${reason}.`)),
    },
    scope.signal,
  );
  // The log is kept from before the snapshot, and read only after it.
  const stream = scope.own(await watch.keepLog(reader));
  if (publication.snapshot) {
    lane.scanned = await publishSnapshot({
      db,
      reader: id,
      lane,
      subscriptions,
      encoder: lane.encoder as PublicationEncoder,
      catchUpTo: async () => {},
    });
  }
  reader.attach(lane);
  await stream.start();
  note(`Watching ${subscriptions.length === 1 ? subscriptions[0]!.name : `${subscriptions.length} tables`}.`);
  scope.every(RELEASE_MS, () => stream.release(lane.progress().restart));
  await stream.finished;
}
