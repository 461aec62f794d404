import { type QueueMapConfig, upstreamFirst } from '../config/config.ts';
import type { PublicationConfig } from '../config/publication.ts';
import type { Connections } from '../control/connections.ts';
import { DatabaseError } from '../engines/engine.ts';
import { messageOf, QrelayError, UsageError } from '../model/errors.ts';
import { openTransport } from '../transport/open.ts';
import { capturedQueueOf } from './captured-queue.ts';
import { planDepartures } from './departures.ts';
import { Loops } from './loops.ts';
import { planNodes } from './nodes.ts';
import { isRefreshed, type SetupOptions } from './options.ts';
import { planPeerTables, planVersions } from './peers.ts';
import { Plan } from './plan.ts';
import { planPrune } from './prune.ts';
import { planDestination, surveyPublication } from './publications.ts';
import { planHold, planRelease } from './reload.ts';
import { surveyFollowedMap } from './renamed-tables.ts';
import { reshapeTables } from './reshaped-tables.ts';
import { planSourceDefinitions, readBaselines } from './source-definitions.ts';
import { planSourceLog } from './source-log.ts';
import { type MapSurvey, surveySource } from './survey.ts';
import { checkTarget } from './target-checks.ts';
import { planTargetDefinitions } from './target-definitions.ts';
import type { Writers } from './writers.ts';

/**
 * Yields the plans that bring the databases and the broker into line with the configuration. There is one, unless a
 * map reads what another writes: the downstream plan can be made only once the upstream one has run.
 */
export async function* planSetup(connections: Connections, options: SetupOptions): AsyncGenerator<Plan> {
  const { config } = connections;
  const chosen = <Sender extends { name: string }>(all: Sender[]) =>
    all.filter(
      ({ name }) =>
        options.script?.senders.includes(name) ?? name === ((options.refresh ?? options.define)?.map ?? name),
    );
  const publications = options.side === 'target' ? [] : chosen(config.publications);
  let maps = upstreamFirst(chosen(config.queueMaps));
  let plan = new Plan();
  let sources = [...new Set([...maps, ...publications].map(({ source }) => source))];
  // A script holds the locks already.
  if (!options.script)
    await lockDatabases(connections, [
      ...(options.side === 'target' ? [] : sources),
      ...(options.side === 'source' ? [] : maps.map(({ target }) => target)),
    ]);
  const loops = await Loops.survey(connections, plan, maps, options);
  const nextStage = () => {
    const waits = (name: string) => maps.some(({ source, target }) => target === name && source !== name);
    const free = sources.filter((name) => !waits(name));
    // On a loop, one goes first: the one that has its tables.
    const looped = sources.filter((name) => loops.sites.has(name));
    return free.length > 0 ? free : [looped.find((name) => !loops.awaitsTables(name, maps)) ?? sources[0]!];
  };
  const hasPeers = !options.refresh && !options.define && loops.hops.some(({ findings }) => findings.peer);
  await planNodes(connections, plan, loops, hasPeers ? [] : nextStage(), options);
  if (options.prune && !options.side && !options.script) await planDepartures(connections, plan);
  for (const prepare of hasPeers ? [planPeerTables, planVersions] : []) {
    await prepare(plan, loops);
    if (plan.steps.length === 0 && !plan.isRefused) continue;
    yield plan;
    plan = new Plan();
  }
  const writers: Writers = new Map();
  while (sources.length > 0) {
    const stage = nextStage();
    for (const name of stage) {
      const own = <Sender extends { source: string }>(all: Sender[]) => all.filter(({ source }) => source === name);
      await planSource(connections, plan, { name, maps: own(maps), publications: own(publications) }, options, {
        writers,
        loops,
      });
    }
    sources = sources.filter((name) => !stage.includes(name));
    maps = maps.filter(({ source }) => !stage.includes(source));
    yield plan;
    plan = new Plan();
  }
}

/** Two setups at once, as when replicas start together, take turns. Every database out of reach is reported. */
export async function lockDatabases(connections: Connections, names: string[]): Promise<void> {
  const plan = new Plan();
  const byIdentity = new Map<string, string>();
  for (const name of new Set(names)) {
    try {
      byIdentity.set(await (await connections.control(name)).session.identity(), name);
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      plan.refuse(name, { problem: error.message, remedy: '' });
    }
  }
  plan.throwIfRefused();
  for (const identity of [...byIdentity.keys()].sort()) {
    const control = await connections.control(byIdentity.get(identity)!);
    await control.session.lock(`setup ${control.schema}`);
  }
}

/** The order is what makes it safe: the log is kept before anything is defined, and the target is ready before capture sends. */
async function planSource(
  connections: Connections,
  plan: Plan,
  { name, maps, publications }: { name: string; maps: QueueMapConfig[]; publications: PublicationConfig[] },
  options: SetupOptions,
  { writers, loops }: { writers: Writers; loops: Loops },
) {
  const { config } = connections;
  const source = await surveySource(connections, name, options);
  const surveys: MapSurvey[] = [];
  for (const map of maps)
    surveys.push(await surveyFollowedMap(connections, plan, loops.concrete(map), source, options));
  for (const survey of surveys) loops.annotate(survey);
  for (const survey of surveys) await reshapeTables(plan, config, survey);
  if (options.refresh)
    for (const survey of surveys)
      survey.tables = toRefresh(
        survey.map.name,
        survey.tables.filter(({ stored }) => stored),
        options,
      );
  const queues = source ? surveys.map((survey) => capturedQueueOf(survey, options)) : [];
  for (const publication of publications) {
    const queue = await surveyPublication(plan, source!, publication, options, config);
    if (options.refresh) queue.tables = toRefresh(queue.name, queue.tables, options);
    queues.push(queue);
    await planDestination(plan, config, publication);
  }
  if (!options.refresh && !options.define) await planPrune(connections, plan, source, { surveys, queues }, options);

  const captured = queues.flatMap(({ tables }) =>
    tables.flatMap(({ capture, refreshOnly }) => (refreshOnly ? [] : capture)),
  );
  const installation = options.side === 'target' ? undefined : await planSourceLog(plan, config, source!, captured);
  if (installation) loops.nodes.set(name, installation.id);
  // Read before anything of the target's, so that the target's tables are never older than what capture starts from.
  const baselines = installation && (await readBaselines(source!, queues, options));
  const context = { plan, config, options, source, writers };
  for (const survey of surveys) {
    await planQueue(connections, plan, survey.map.queue);
    if (!survey.target) continue;
    await checkTarget(context, survey);
    await planHold(context, survey);
    await planTargetDefinitions(context, survey, (installation ?? source?.installation)?.id);
  }
  if (installation)
    for (const queue of queues) planSourceDefinitions(plan, source!, installation, queue, baselines!, options);
  for (const survey of surveys) if (survey.target) planRelease(context, survey);
}

/** A refresh leaves the rest of the configuration alone. */
function toRefresh<Table extends { name: string }>(sender: string, tables: Table[], options: SetupOptions): Table[] {
  const chosen = tables.filter(({ name }) => isRefreshed(options, sender, name));
  if (chosen.length > 0) return chosen;
  throw new QrelayError(
    `${options.refresh?.subscription ?? sender} is not both in the configuration and at the source.`,
    'To remove it, run `qrelay setup --prune`.',
  );
}

async function planQueue({ config }: Connections, plan: Plan, queue: string): Promise<void> {
  try {
    const transport = await openTransport(config);
    if ((await transport.depth(queue)) === undefined)
      plan.does('broker', `Create the quorum queue ${queue}`, () => transport.declare(queue));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    plan.refuse('broker', { problem: messageOf(error), remedy: '' });
  }
}
