import { changeDefinitions } from '../../libs/control/installations.ts';
import { type SourceSubscription, storeSnapshotDone } from '../../libs/control/send-queues.ts';
import type { Database } from '../../libs/engines/engine.ts';
import type { SnapshotReader } from '../../libs/engines/snapshot.ts';
import type { LogReaderId } from '../../libs/engines/source.ts';
import { INSERT } from '../../libs/model/change.ts';
import { QrelayError } from '../../libs/model/errors.ts';
import type { Position } from '../../libs/model/position.ts';
import { selects } from '../../libs/model/reshaping.ts';
import { loggedColumns, type Table } from '../../libs/model/table.ts';
import type { Logger } from '../../libs/runtime/log.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import { SnapshotRows } from '../../libs/wire/snapshot-rows.ts';
import type { Lane } from './lane.ts';
import type { PublicationEncoder } from './publication-encoder.ts';
import type { Readers } from './readers.ts';
import { selectionOf, sinkFor } from './selecting.ts';
import type { SourceCatalog } from './source-catalog.ts';

export interface SnapshotJob {
  db: Database;
  reader: LogReaderId;
  lane: Lane;
  encoder: PublicationEncoder;
  subscriptions: SourceSubscription[];
  /** Publishes the lane's changes up to the position, and no further. */
  catchUpTo(position: Position): Promise<void>;
}

/** Publishes the snapshots that a lane owes. Recording that changes its definition, which opens the next lane. */
export async function sendSnapshot(lane: Lane, { control, reader }: SourceCatalog, readers: Readers, log: Logger) {
  const { queue, name } = lane.definition;
  const subscriptions = lane.definition.subscriptions.filter(({ snapshot }) => snapshot);
  const position = await publishSnapshot({
    db: control.session,
    reader,
    lane,
    encoder: lane.encoder as PublicationEncoder,
    subscriptions,
    catchUpTo: (position) => readers.runUntil(lane, position),
  });
  await changeDefinitions(control, reader, async (inside) => {
    for (const subscription of subscriptions) await storeSnapshotDone(inside, queue, subscription, position);
  });
  log.info(`The snapshot of ${name} is published.`);
}

/** Publishes the tables' rows as one transaction, at the very place in the log where they stood so. Returns that place. */
export async function publishSnapshot({
  db,
  reader,
  lane,
  encoder,
  subscriptions,
  catchUpTo,
}: SnapshotJob): Promise<Position> {
  const { scope } = lane;
  const tables = await db.describe(subscriptions.map(({ source }) => source));
  const snapshot = scope.own(
    await db.source.openSnapshot(
      reader,
      tables.flatMap((table) => table ?? []),
      1,
      scope.signal,
    ),
  );
  const { position } = snapshot;
  await catchUpTo(position);
  const transaction = { position, commitTime: Date.now() * 1000, id: 0n, isSnapshot: true };
  for (const [i, subscription] of subscriptions.entries()) {
    const table = tables[i];
    if (!table)
      throw new QrelayError(`${subscription.name} is not at the source.`, 'To remove it, run `qrelay setup --prune`.');
    await publishTable(snapshot.readers[0]!, table, subscription, transaction, lane, encoder);
  }
  await snapshot.close();
  encoder.commit();
  await lane.settled();
  return position;
}

async function publishTable(
  reader: SnapshotReader,
  table: Table,
  subscription: SourceSubscription,
  transaction: Transaction,
  lane: Lane,
  encoder: PublicationEncoder,
) {
  // A column that is not published is not even read, unless a rule may need it.
  const listed = selects(subscription.reshaping) ? undefined : subscription.published?.columns;
  const columns = loggedColumns(table).filter(({ name }) => listed?.includes(name) ?? true);
  const logged = { ids: [table.id], columns: columns.map((column) => ({ ...column, identity: false })) };
  const relation = { ...logged, columns: selectionOf(lane, subscription, logged)?.columns ?? logged.columns };
  encoder.notice(subscription, relation, transaction, { kind: 'snapshot-start' });
  const sink = sinkFor(lane, subscription, logged);
  await sendRows(reader, table, columns, lane, (image, end) => sink(transaction, INSERT, image, 0, end));
  encoder.notice(subscription, relation, transaction, { kind: 'snapshot-end' });
}

/** Reads the table's rows as images, no faster than the lane's queue takes them. */
export async function sendRows(
  reader: SnapshotReader,
  table: Table,
  columns: { name: string }[],
  lane: Lane,
  send: (image: Buffer, end: number) => void,
): Promise<void> {
  const rows = new SnapshotRows(columns.length, send);
  for (const chunk of (await reader.split(table)).chunks) {
    await reader.read(
      chunk,
      columns.map(({ name }) => name),
      async (stream) => {
        for await (const bytes of stream) {
          rows.push(bytes);
          while (lane.isCongested) await lane.nextProgress();
          lane.scope.signal.throwIfAborted();
        }
      },
    );
  }
}
