import { type QueueMapConfig, upstreamFirst } from '../config/config.ts';
import { DatabaseError } from '../engines/engine.ts';
import { messageOf, QrelayError, UsageError } from '../model/errors.ts';
import type { Connections } from '../operations/connections.ts';
import { openTransport } from '../transport/open.ts';
import { isRefreshed, type SetupOptions } from './options.ts';
import { Plan } from './plan.ts';
import { planPrune } from './prune.ts';
import { planSourceDefinitions } from './source-definitions.ts';
import { planSourceLog, toCapture } from './source-log.ts';
import { type MapSurvey, surveyMap, surveySource } from './survey.ts';
import { checkTarget } from './target-checks.ts';
import { planTargetDefinitions } from './target-definitions.ts';

/**
 * Yields the plans that bring the databases and the broker into line with the configuration. There is one, unless a
 * map reads what another writes: the downstream plan can be made only once the upstream one has run.
 */
export async function* planSetup(connections: Connections, options: SetupOptions): AsyncGenerator<Plan> {
  const { queueMaps } = connections.config;
  let remaining = upstreamFirst(
    options.refresh ? queueMaps.filter(({ name }) => name === options.refresh?.map) : queueMaps,
  );
  await lockDatabases(connections, remaining, options);
  const writers = new Map<string, string>();
  while (remaining.length > 0) {
    const stage = remaining.filter(
      ({ source }) => !remaining.some((other) => other.target === source && other.source !== source),
    );
    remaining = remaining.filter((map) => !stage.includes(map));
    const plan = new Plan();
    for (const source of new Set(stage.map((map) => map.source))) {
      await planSource(
        connections,
        plan,
        stage.filter((map) => map.source === source),
        options,
        writers,
      );
    }
    yield plan;
  }
}

/** Two setups at once, as when replicas start together, take turns. Every database out of reach is reported. */
async function lockDatabases(connections: Connections, maps: QueueMapConfig[], { side }: SetupOptions): Promise<void> {
  const names = new Set(maps.flatMap((map) => (side ? [map[side]] : [map.source, map.target])));
  const plan = new Plan();
  const byIdentity = new Map<string, string>();
  for (const name of names) {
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
  maps: QueueMapConfig[],
  options: SetupOptions,
  writers: Map<string, string>,
) {
  const { config } = connections;
  const source = await surveySource(connections, maps[0]!.source, options);
  const surveys: MapSurvey[] = [];
  for (const map of maps) surveys.push(await surveyMap(connections, plan, map, source, options));
  if (options.refresh) narrowToRefresh(surveys[0]!, options);
  else await planPrune(connections, plan, source, surveys, options);

  const captured = surveys.flatMap(({ tables }) => tables);
  const installation =
    options.side === 'target' ? undefined : await planSourceLog(plan, config, source!, captured.map(toCapture));
  for (const survey of surveys) {
    await planQueue(connections, plan, survey.map.queue);
    if (!survey.target) continue;
    const context = { plan, config, options, source, writers };
    await checkTarget(context, survey);
    await planTargetDefinitions(context, survey, (installation ?? source?.installation)?.id);
  }
  if (installation) for (const survey of surveys) planSourceDefinitions(plan, source!, installation, survey, options);
}

/** A refresh leaves the rest of the configuration alone. */
function narrowToRefresh(survey: MapSurvey, options: SetupOptions): void {
  survey.tables = survey.tables.filter(({ name, stored }) => stored && isRefreshed(options, survey.map.name, name));
  if (survey.tables.length > 0) return;
  throw new QrelayError(
    `${options.refresh?.subscription ?? survey.map.name} is not both in the configuration and at the source.`,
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
