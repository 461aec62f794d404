import { changeDefinitions } from '../../libs/control/installations.ts';
import { removeSourceSubscription, type SendQueue } from '../../libs/control/send-queues.ts';
import { forgetVersionsBefore, readTableVersions } from '../../libs/control/table-versions.ts';
import type { Position } from '../../libs/model/position.ts';
import type { Transaction } from '../../libs/wire/records.ts';
import type { CompactEncoder } from './encoder.ts';
import type { Lane } from './lane.ts';
import type { SourceCatalog } from './source-catalog.ts';
import { TableFollower } from './table-follower.ts';

/** Gives the lane a definition, with a follower for each table that it streams to a target. */
export async function defineLane(lane: Lane, definition: SendQueue, catalog: SourceCatalog): Promise<void> {
  const { queue, publication, subscriptions } = definition;
  await lane.equip(definition);
  const streamed = publication ? [] : subscriptions.filter(({ refreshOnly, snapshot }) => !refreshOnly && !snapshot);
  const kept = ({ name, start }: (typeof streamed)[number]) => {
    const follower = lane.followers.get(name);
    return follower?.subscription.start === start ? follower : undefined;
  };
  const stored = streamed.every(kept) ? undefined : await readTableVersions(catalog.control, queue);
  const encoder = lane.encoder as CompactEncoder;
  const followers = new Map<string, TableFollower>();
  for (const subscription of streamed) {
    const versions = stored?.get(subscription.name);
    const send = encoder.alter.bind(encoder);
    const follower =
      kept(subscription) ??
      (versions && new TableFollower(subscription, queue, versions, lane.scanned, catalog, send, lane.scope.signal));
    if (follower) followers.set(subscription.name, Object.assign(follower, { subscription }));
  }
  lane.followers = followers;
  lane.definition = definition;
}

export async function followAtMarker(lane: Lane, transaction: Transaction): Promise<void> {
  for (const follower of lane.followers.values()) {
    if (transaction.position > follower.subscription.start) await follower.atMarker(transaction).catch(lane.scope.fail);
  }
  lane.onLooked();
}

const tidied = new WeakSet<object>();

/** Forgets the versions that the log will not be read under again, and the tables that the target has been told to drop. */
export async function tidyFollowers(lane: Lane, restart: Position, { control, reader }: SourceCatalog): Promise<void> {
  const { queue } = lane.definition;
  for (const { version, subscription } of lane.followers.values()) {
    if (version.ordinal === 0 || version.position > restart || tidied.has(version)) continue;
    await forgetVersionsBefore(control, queue, subscription.name, version);
    if (version.change?.steps.some(({ kind }) => kind === 'drop-table'))
      await changeDefinitions(control, reader, (inside) => removeSourceSubscription(inside, queue, subscription));
    tidied.add(version);
  }
}
