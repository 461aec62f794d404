import type { Config, QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { openTarget } from '../control/lookup.ts';
import { readSubscriptions } from '../control/targets.ts';
import { stoppedBy } from '../model/subscription.ts';
import { sameName } from '../model/table.ts';
import { setPublicationRunning } from '../operations/publications.ts';
import { start, stop } from '../operations/run-state.ts';
import { hasGivenName } from '../schema/resolve-tables.ts';
import type { Plan } from '../setup/plan.ts';
import type { StateChange } from './session.ts';

const SUMMARIES = { START: 'Start', STOP: 'Stop', DONE: 'End the external load of' };

const mapsOf = ({ queueMaps }: Config, { name }: StateChange['definition']) =>
  queueMaps.filter((map) => (map.group ?? map).name === name);

export function planStateChanges(connections: Connections, plan: Plan, changes: StateChange[]): void {
  const { config } = connections;
  for (const change of changes) {
    for (const map of mapsOf(config, change.definition))
      plan.does(map.target, `${SUMMARIES[change.verb]} ${change.name}`, () => changeState(connections, map, change));
  }
  for (const publication of config.publications) {
    const verb = changes.findLast(({ definition }) => definition.name === publication.name)?.verb;
    if (verb)
      plan.does(publication.source, `${SUMMARIES[verb]} ${publication.name}`, () =>
        setPublicationRunning(connections, publication, verb === 'START'),
      );
  }
}

async function changeState(connections: Connections, map: QueueMapConfig, { verb, name, source }: StateChange) {
  const stored = await readSubscriptions((await openTarget(connections, map)).control, map.queue);
  // On a group's way back, it is named after the table's copy.
  const subscription =
    stored.find((one) => one.name === name) ??
    stored.find(
      (one) =>
        !hasGivenName(one) &&
        !hasGivenName({ name }) &&
        sameName(source, map.group && map.source !== map.group.nodes[0] ? one.target : one.source),
    );
  // A later statement has dropped it.
  if (!subscription) return;
  if (verb === 'STOP') await stop(connections, { map, subscription }, { reason: stoppedBy('an ASNCLP script') });
  // Starting one that awaits its load would declare it loaded, which only LOAD DONE may.
  else if (subscription.state === (verb === 'DONE' ? 'external-load' : 'stopped'))
    await start(connections, { map, subscription });
}
