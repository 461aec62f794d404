import { type Config, sendersOf } from '../config/config.ts';
import { command } from '../control/advice.ts';
import type { Connections } from '../control/connections.ts';
import { changeDefinitions, forgetAlterations, readAlterations } from '../control/installations.ts';
import { findReceiveQueues } from '../control/receive-queues.ts';
import {
  removeSendQueue,
  removeSourceSubscription,
  type SendQueue,
  type SourceSubscription,
} from '../control/send-queues.ts';
import { removeReceiveQueue, removeSubscriptions } from '../control/target-removal.ts';
import { placeOf } from '../destinations/destinations.ts';
import { FILE_OWNER, SCRIPT_OWNER } from '../model/owners.ts';
import { describeDestination } from '../model/publication.ts';
import type { CapturedQueue } from './captured-queue.ts';
import type { SetupOptions } from './options.ts';
import { planVersionRemoval } from './peers.ts';
import { Plan } from './plan.ts';
import type { MapSurvey, SourceSurvey } from './survey.ts';

const prunedOwner = ({ script }: SetupOptions) => (script ? SCRIPT_OWNER : FILE_OWNER);

/** Plans the removal of what the file, or a script, defined once and no longer does. Without --prune, only mentions it. */
export async function planPrune(
  connections: Connections,
  plan: Plan,
  source: SourceSurvey | undefined,
  { surveys, queues }: { surveys: MapSurvey[]; queues: CapturedQueue[] },
  options: SetupOptions,
) {
  const removals = options.prune ? plan : new Plan();
  if (source?.installation && options.side !== 'target')
    await pruneSource(connections, removals, source, queues, options);
  for (const { map, target, tables, sent } of surveys) {
    const spared = sent?.subscriptions.filter((one) => isInFlux(sent, one)) ?? [];
    const stale = target?.subscriptions.filter((stored) => isStale(stored, [...tables, ...spared], options)) ?? [];
    for (const subscription of stale) {
      removals.does(map.target, `Stop applying ${subscription.name}; its table stays`, () =>
        removeSubscriptions(target!.control, map.queue, [subscription]),
      );
    }
  }
  if (source?.installation && options.prune && options.side !== 'source')
    await pruneTargets(connections, removals, source.installation.id, options);
  if (removals !== plan && removals.steps.length > 0) {
    const list = removals.steps.flatMap(({ summary }) => summary || []).join('. ');
    plan.notices.push(
      `Some definitions are no longer in the configuration. \`${command(connections.config, 'setup', '--prune')}\` would: ${list}.`,
    );
  }
}

/** Capture has yet to send a table that it found by itself, or to learn whether one was dropped or renamed. */
function isInFlux({ publication }: SendQueue, { snapshot, isGone, outOfSync }: SourceSubscription): boolean {
  return !publication && !outOfSync && Boolean(snapshot || isGone);
}

/** A table that was dropped at the source is stale too, though a pattern would still match its name. */
function isStale(
  stored: { name: string; definedBy: string },
  wanted: { name: string }[],
  options: SetupOptions,
): boolean {
  return stored.definedBy === prunedOwner(options) && !wanted.some(({ name }) => name === stored.name);
}

async function pruneSource(
  connections: Connections,
  plan: Plan,
  source: SourceSurvey,
  wanted: CapturedQueue[],
  options: SetupOptions,
) {
  const { config } = connections;
  const { control, name: place } = source;
  const installation = source.installation!;
  const planned = plan.steps.length;
  const keep = wanted.flatMap(({ tables }) =>
    tables.flatMap(({ capture, refreshOnly }) => (refreshOnly ? [] : capture.table.id)),
  );
  for (const sent of source.queues) {
    const { name, queue, definedBy, subscriptions } = sent;
    const survey = wanted.find((candidate) => candidate.queue === queue);
    if (definedBy === prunedOwner(options) && !sendersOf(config).some((sender) => sender.queue === queue)) {
      plan.does(place, `Stop capturing for ${name}`, () =>
        changeDefinitions(control, installation, (inside) => removeSendQueue(inside, queue)),
      );
      if (options.prune) await planQueueRemoval(plan, config, sent);
      continue;
    }
    for (const subscription of subscriptions) {
      if (!survey || !isStale(subscription, survey.tables, options) || isInFlux(sent, subscription))
        keep.push(...(subscription.refreshOnly ? [] : [subscription.tableId]));
      else {
        plan.does(place, `Stop capturing ${subscription.name} for ${name}`, () =>
          changeDefinitions(control, installation, (inside) => removeSourceSubscription(inside, queue, subscription)),
        );
      }
    }
  }
  if (!options.prune && plan.steps.length === planned) return;
  await planTableRelease(plan, source, keep);
  const versioned = new Set(
    wanted.flatMap(({ tables }) =>
      tables.flatMap(({ capture, fields }) => (fields.subtype === 'P' ? capture.table.id : [])),
    ),
  );
  const left = source.queues
    .flatMap(({ subscriptions }) => subscriptions)
    .filter(({ tableId, definedBy }) => definedBy === prunedOwner(options) && !versioned.has(tableId));
  await planVersionRemoval(
    plan,
    place,
    control.session,
    options.script ? left.filter(({ tableId }) => !keep.includes(tableId)) : left,
  );
}

/** Lets go of all the source's tables but those with these ids. */
export async function planTableRelease(
  plan: Plan,
  { control, name: place, installation }: SourceSurvey,
  keep: string[],
) {
  const { steps, restored } = await control.session.source.planRelease(
    installation!,
    await readAlterations(control),
    keep,
  );
  plan.add(place, ...steps);
  if (restored.length > 0) plan.does(place, '', () => forgetAlterations(control, restored));
}

async function pruneTargets(
  connections: Connections,
  plan: Plan,
  installation: string,
  options: SetupOptions,
): Promise<void> {
  const { queueMaps, databases } = connections.config;
  // A database that no map names any more may still hold one that was removed.
  for (const { name: place } of [...databases.values()].filter(({ hasUrl }) => hasUrl)) {
    const control = await connections.control(place);
    for (const { name, queue, definedBy } of await findReceiveQueues(control, { installation })) {
      if (definedBy !== prunedOwner(options) || queueMaps.some((map) => map.queue === queue)) continue;
      plan.does(place, `Remove the queue map ${name}; its tables stay`, () => removeReceiveQueue(control, queue));
    }
  }
}

/** Files and Kafka topics stay: they are their consumers' to remove. */
export async function planQueueRemoval(
  plan: Plan,
  config: Config,
  { name, queue, publication }: Pick<SendQueue, 'name' | 'queue' | 'publication'>,
) {
  if (!config.broker) return;
  const destination = publication?.destination ?? { kind: 'queue', name: queue };
  const place = await placeOf(config, name, destination);
  if (!place.remove || !(await place.exists())) return;
  const waiting = await place.depth?.();
  plan.does(
    'broker',
    `Delete the ${describeDestination(destination)}${waiting ? ` and its ${waiting} messages` : ''}`,
    place.remove,
  );
}
