import type { QueueMapConfig } from '../config/config.ts';
import type { Connections } from '../control/connections.ts';
import { planDepartures } from './departures.ts';
import { Loops } from './loops.ts';
import { planNodes } from './nodes.ts';
import { planSource, type Senders } from './one-source.ts';
import type { SetupOptions } from './options.ts';
import { planPeerTables, planVersions } from './peers.ts';
import { Plan } from './plan.ts';
import type { Writers } from './writers.ts';

export const sourcesOf = ({ maps, publications }: Senders) => [
  ...new Set([...maps, ...publications].map(({ source }) => source)),
];

/** Whether a map that has yet to be set up writes to the database from another. */
export const isFed = (database: string, maps: QueueMapConfig[]) =>
  maps.some(({ source, target }) => target === database && source !== database);

/** Each plan is made from the databases as the one before it has left them. */
export async function* planStages(
  connections: Connections,
  senders: Senders,
  options: SetupOptions,
  { isRehearsal = false } = {},
): AsyncGenerator<Plan> {
  let { maps } = senders;
  let sources = sourcesOf(senders);
  let plan = new Plan();
  const loops = await Loops.survey(connections, plan, maps, options);
  const peerHops = options.refresh || options.define ? [] : loops.hops.filter(({ findings }) => findings.peer);
  const firstStage = peerHops.length > 0 ? [] : nextStage(sources, maps, loops);
  // A rehearsal stores no installation, so a node that got one now would get a second in its own stage.
  await planNodes(connections, plan, loops, isRehearsal ? sources : firstStage, options);
  if (options.prune && !options.side && !options.script) await planDepartures(connections, plan);
  for (const prepare of peerHops.length > 0 ? [planPeerTables, planVersions] : []) {
    await prepare(plan, loops);
    yield plan;
    plan = new Plan();
    // That has been refused, and all that follows takes versions for granted.
    if (peerHops.some(({ map }) => !loops.sites.get(map.source)!.db.target.versioning)) return;
  }
  const writers: Writers = new Map();
  while (sources.length > 0) {
    const stage = nextStage(sources, maps, loops);
    for (const name of stage) {
      const isOwn = ({ source }: { source: string }) => source === name;
      const own = { name, maps: maps.filter(isOwn), publications: senders.publications.filter(isOwn) };
      await planSource(connections, plan, own, options, { writers, loops });
    }
    sources = sources.filter((name) => !stage.includes(name));
    maps = maps.filter(({ source }) => !stage.includes(source));
    yield plan;
    plan = new Plan();
  }
}

function nextStage(sources: string[], maps: QueueMapConfig[], loops: Loops): string[] {
  const free = sources.filter((name) => !isFed(name, maps));
  if (free.length > 0) return free;
  // On a loop, one goes first: the one that has its tables.
  return [sources.find((name) => loops.sites.has(name) && !loops.awaitsTables(name, maps)) ?? sources[0]!];
}
